// The slots in which a stream group's batches run: the group's own, and those that the scheduler can spare.

export interface SlotLender {
  borrowSlot(): boolean;
  returnSlot(): void;
}

export class BatchSlots {
  /** The first is the group's own, and the rest are borrowed. One avoids deadlock, since batch output is buffered. */
  private inUse = 0;
  private readonly waiting: (() => void)[] = [];

  constructor(private readonly lender: SlotLender) {}

  /** Resolves to false, and takes no slot, if the signal is aborted first. */
  acquire(signal: AbortSignal): Promise<boolean> {
    return new Promise((resolve) => {
      if (signal.aborted) return resolve(false);
      const giveUp = (): void => {
        this.waiting.splice(this.waiting.indexOf(grant), 1);
        resolve(false);
      };
      const grant = (): void => {
        signal.removeEventListener('abort', giveUp);
        resolve(true);
      };
      signal.addEventListener('abort', giveUp);
      this.waiting.push(grant);
      this.offer();
    });
  }

  release(): void {
    if (--this.inUse > 0) this.lender.returnSlot();
    this.offer();
  }

  /** Called whenever a slot may have become free. */
  offer(): void {
    while (this.waiting.length > 0 && (this.inUse === 0 || this.lender.borrowSlot())) {
      this.inUse++;
      this.waiting.shift()?.();
    }
  }
}
