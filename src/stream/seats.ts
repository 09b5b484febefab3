// Where a group's batches run: in the group's own slot, and in slots that the scheduler can spare.

export interface SlotLender {
  borrowSlot(): boolean;
  returnSlot(): void;
}

export class Seats {
  /** A batch never waits for a reader, so one seat is always enough for the group to move on. */
  private seated = 0;
  private readonly waiting: (() => void)[] = [];

  constructor(private readonly lender: SlotLender) {}

  /** Gives false, and no seat, if the signal comes first. */
  take(signal: AbortSignal): Promise<boolean> {
    return new Promise((resolve) => {
      if (signal.aborted) return resolve(false);
      const giveUp = (): void => {
        this.waiting.splice(this.waiting.indexOf(sit), 1);
        resolve(false);
      };
      const sit = (): void => {
        signal.removeEventListener('abort', giveUp);
        resolve(true);
      };
      signal.addEventListener('abort', giveUp);
      this.waiting.push(sit);
      this.offer();
    });
  }

  leave(): void {
    if (--this.seated > 0) this.lender.returnSlot();
    this.offer();
  }

  /** Called whenever a slot may have become free. */
  offer(): void {
    while (this.waiting.length > 0 && (this.seated === 0 || this.lender.borrowSlot())) {
      this.seated++;
      this.waiting.shift()?.();
    }
  }
}
