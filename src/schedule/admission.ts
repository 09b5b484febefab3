// Which ready unit starts next, within the slots, the memory and the locks.
import type { Jobs, Unit } from './jobs';
import type { Policy } from './model';
import { compareRank, compareUnits, type Pool, Queue } from './queue';
import { isService, Services } from './services';

/** Fractions of a slot do not add up exactly. */
const ROUNDING = 1e-9;

export class Admission {
  private readonly ready = new Queue();
  /** Units that take no slot. They have a queue of their own, to pass one that waits for a slot. */
  private readonly light = new Queue();
  private readonly behindServices = new Queue();
  /** Made ready by the event in hand: they win ties, so that a chain goes straight on. */
  private successors: Unit[] = [];
  private readonly services: Services;
  private running = 0;
  private slots = 0;
  private seats = 0;
  private memory = 0;

  constructor(
    jobs: Jobs,
    private readonly policy: Policy,
  ) {
    this.services = new Services(jobs);
  }

  add(unit: Unit): void {
    this.enqueue(unit);
    this.successors.push(unit);
  }

  /** Takes out a unit that will not run after all. */
  remove(unit: Unit): void {
    unit.queue = undefined;
    this.standAside(unit);
    if (unit.pools.length > 0) this.reopen(this.behindServices);
  }

  /** Admits the next unit that may start now. */
  next(): Unit | undefined {
    const [first, second] = this.heads();
    if (!first) return undefined;
    if (this.fits(first)) return this.admit(first);
    // The first is passed only by a unit that cannot delay it, so a heavy task is never starved.
    const harmless =
      second?.priority === first.priority && this.memory + first.memory + second.memory <= this.policy.memory;
    return harmless && this.fits(second) ? this.admit(second) : undefined;
  }

  /** For when nothing else will ever happen: admits a unit that only caution about services holds back. */
  force(): Unit | undefined {
    const units = this.behindServices.drain();
    for (const unit of units) this.behindServices.add(unit);
    const unit = units.find(({ pools }) => pools.every(({ free }) => free > 0));
    return unit && this.admit(unit);
  }

  /** A service that is ready keeps only its memory and its locks. */
  serve(unit: Unit): void {
    this.vacate(unit);
    this.services.serving.add(unit);
    for (const pool of unit.pools) {
      if (pool.lock === undefined) this.giveBack(pool);
      else {
        pool.heldByService = true;
        this.reopen(pool.waiting);
      }
    }
  }

  release(unit: Unit): void {
    const served = this.services.serving.delete(unit);
    if (!served) this.vacate(unit);
    unit.admitted = false;
    this.memory -= unit.memory;
    for (const pool of unit.pools) if (!served || pool.lock !== undefined) this.giveBack(pool);
    if (this.services.live.delete(unit) || unit.pools.length > 0) this.reopen(this.behindServices);
  }

  /** A slot for one more batch of a stream, if no task is waiting for it. */
  borrow(): boolean {
    if (this.ready.first() || this.slots + 1 > this.policy.slots + ROUNDING) return false;
    this.slots++;
    return true;
  }

  repay(): void {
    this.slots--;
  }

  endEvent(): void {
    this.successors = [];
  }

  private heads(): Unit[] {
    // Setting one head aside may wake a better unit in the other queue, so both are looked at again.
    for (;;) {
      const heads = [this.head(this.ready), this.head(this.light)].filter((unit) => unit !== undefined);
      if (!heads.some((unit) => this.setAside(unit))) return heads.sort(compareUnits);
    }
  }

  private head(queue: Queue): Unit | undefined {
    const first = queue.first();
    // Slots that a heavy task is waiting for are not for a successor to take.
    if (!first || !this.fits(first)) return first;
    let successor: Unit | undefined;
    for (const unit of this.successors) {
      if (unit.queue !== queue || compareRank(unit, first) > 0 || !this.fits(unit)) continue;
      if (!successor || unit.position < successor.position) successor = unit;
    }
    return successor ?? first;
  }

  /** Parks a unit that waits for something other than a slot, so that it holds nobody back. */
  private setAside(unit: Unit): boolean {
    const serviceLock = unit.pools.find((pool) => pool.heldByService);
    if (
      serviceLock ||
      this.services.holdMemoryFrom(unit, this.policy.memory) ||
      this.services.wouldDeadlock(unit)
    ) {
      (serviceLock?.waiting ?? this.behindServices).add(unit);
      this.standAside(unit);
      return true;
    }
    const bar = unit.pools.find((pool) => pool.bars(unit));
    if (!bar) return false;
    bar.waiting.add(unit);
    for (const pool of unit.pools) {
      if (pool.lock !== undefined && (!pool.claimant || compareUnits(unit, pool.claimant) < 0))
        pool.claimant = unit;
      this.wake(pool);
    }
    return true;
  }

  private fits({ slots, memory }: Unit): boolean {
    // What is too large for the machine runs alone.
    if (this.running === 0) return true;
    const room =
      slots === 0 ? this.seats < this.policy.seats : this.slots + slots <= this.policy.slots + ROUNDING;
    return room && this.memory + memory <= this.policy.memory;
  }

  private admit(unit: Unit): Unit {
    unit.queue = undefined;
    unit.admitted = true;
    this.successors = [];
    this.running++;
    this.slots += unit.slots;
    if (unit.slots === 0) this.seats++;
    this.memory += unit.memory;
    if (isService(unit)) this.services.live.add(unit);
    for (const pool of unit.pools) pool.free--;
    this.standAside(unit);
    return unit;
  }

  private vacate(unit: Unit): void {
    this.running--;
    this.slots -= unit.slots;
    if (unit.slots === 0) this.seats--;
  }

  private enqueue(unit: Unit): void {
    (unit.slots === 0 ? this.light : this.ready).add(unit);
  }

  private reopen(queue: Queue): void {
    for (const unit of queue.drain()) this.enqueue(unit);
  }

  private giveBack(pool: Pool): void {
    pool.free++;
    pool.heldByService = false;
    this.wake(pool);
  }

  /** Drops the unit's claims, and passes on a wake-up that it may have used up. */
  private standAside(unit: Unit): void {
    for (const pool of unit.pools) {
      if (pool.claimant === unit) pool.claimant = undefined;
      this.wake(pool);
    }
  }

  /** One waiter at a time, so that a lock with thousands of them stays cheap. */
  private wake(pool: Pool): void {
    const waiter = pool.waiting.first();
    if (waiter && !pool.bars(waiter)) this.enqueue(waiter);
  }
}
