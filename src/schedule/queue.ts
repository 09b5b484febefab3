import TinyQueue from 'tinyqueue';
import type { Unit } from './jobs';

/** Negative if `a` goes first, leaving file order aside. */
export function compareRank(a: Unit, b: Unit): number {
  return b.priority - a.priority || b.urgency - a.urgency;
}

export function compareUnits(a: Unit, b: Unit): number {
  return compareRank(a, b) || a.position - b.position;
}

/** A priority queue. A unit stands in one at a time, and leaves by having its `queue` changed. */
export class Queue {
  private readonly heap = new TinyQueue<Unit>([], compareUnits);

  add(unit: Unit): void {
    unit.queue = this;
    this.heap.push(unit);
  }

  first(): Unit | undefined {
    while (this.heap.length > 0 && this.heap.peek()?.queue !== this) this.heap.pop();
    return this.heap.peek();
  }

  drain(): Unit[] {
    const units: Unit[] = [];
    for (let unit = this.first(); unit; unit = this.first()) {
      unit.queue = undefined;
      units.push(unit);
    }
    return units;
  }
}

/** A lock, or a `max-parallel`. */
export class Pool {
  readonly waiting = new Queue();
  /** A unit that waits for another pool keeps this lock from lesser ones, or it could wait for ever. */
  claimant?: Unit;
  heldByService = false;

  constructor(
    public free: number,
    readonly lock?: string,
  ) {}

  bars(unit: Unit): boolean {
    return this.free === 0 || (this.claimant !== undefined && compareUnits(this.claimant, unit) < 0);
  }
}
