// Which ready unit starts next, within the slots, the memory and the locks.
import { compareRank, compareUnits, type Jobs, type Pool, Queue, type Unit } from './jobs';
import type { Policy } from './model';
import { isService, ServiceGuard } from './services';

/** Fractions of a slot do not add up exactly. */
const ROUNDING = 1e-9;

export class Admission {
  private readonly ready = new Queue();
  /** Units that take no slot. They have a queue of their own, so that they can pass a unit that waits for a slot. */
  private readonly slotless = new Queue();
  private readonly blockedByServices = new Queue();
  /** Units that the latest event made ready. They win ties, so that a chain of tasks runs without a break. */
  private successors: Unit[] = [];
  private readonly services: ServiceGuard;
  private running = 0;
  private slots = 0;
  private slotlessRunning = 0;
  private memory = 0;

  constructor(
    jobs: Jobs,
    private readonly policy: Policy,
  ) {
    this.services = new ServiceGuard(jobs);
  }

  add(unit: Unit): void {
    this.enqueue(unit);
    this.successors.push(unit);
  }

  /** Takes out a unit that will not run after all. */
  remove(unit: Unit): void {
    unit.queue = undefined;
    this.dropReservations(unit);
    if (unit.pools.length > 0) this.requeue(this.blockedByServices);
  }

  /** Admits the next unit that may start now. */
  next(): Unit | undefined {
    const [first, second] = this.candidates();
    if (!first) return undefined;
    if (this.fits(first)) return this.admit(first);
    // The first is passed only by a unit that cannot delay it, so a heavy task is never starved.
    const harmless =
      second?.priority === first.priority && this.memory + first.memory + second.memory <= this.policy.memory;
    return harmless && this.fits(second) ? this.admit(second) : undefined;
  }

  /** The last resort when nothing is running: admits a unit that was held back only in case of a deadlock. */
  admitDespiteServices(): Unit | undefined {
    const units = this.blockedByServices.drain();
    for (const unit of units) this.blockedByServices.add(unit);
    const unit = units.find(({ pools }) => pools.every(({ free }) => free > 0));
    return unit && this.admit(unit);
  }

  /** A service that is ready keeps only its memory and its locks. */
  serviceReady(unit: Unit): void {
    this.freeSlots(unit);
    this.services.serving.add(unit);
    for (const pool of unit.pools) {
      if (pool.lock === undefined) this.releasePool(pool);
      else {
        pool.heldByService = true;
        this.requeue(pool.waiting);
      }
    }
  }

  release(unit: Unit): void {
    const served = this.services.serving.delete(unit);
    if (!served) this.freeSlots(unit);
    unit.admitted = false;
    this.memory -= unit.memory;
    for (const pool of unit.pools) if (!served || pool.lock !== undefined) this.releasePool(pool);
    if (this.services.live.delete(unit) || unit.pools.length > 0) this.requeue(this.blockedByServices);
  }

  /** A slot for one more batch of a stream, if no task is waiting for it. */
  borrowSlot(): boolean {
    if (this.ready.first() || this.slots + 1 > this.policy.slots + ROUNDING) return false;
    this.slots++;
    return true;
  }

  returnSlot(): void {
    this.slots--;
  }

  clearSuccessors(): void {
    this.successors = [];
  }

  private candidates(): Unit[] {
    // Parking one candidate may wake a better unit in the other queue, so both are looked at again.
    for (;;) {
      const candidates = [this.candidate(this.ready), this.candidate(this.slotless)].filter(
        (unit) => unit !== undefined,
      );
      if (!candidates.some((unit) => this.parkIfBlocked(unit))) return candidates.sort(compareUnits);
    }
  }

  private candidate(queue: Queue): Unit | undefined {
    const first = queue.first();
    // A successor must not take the slots that a heavier task is waiting for.
    if (!first || !this.fits(first)) return first;
    let successor: Unit | undefined;
    for (const unit of this.successors) {
      if (unit.queue !== queue || compareRank(unit, first) > 0 || !this.fits(unit)) continue;
      if (!successor || unit.position < successor.position) successor = unit;
    }
    return successor ?? first;
  }

  /** Parks a unit that waits for something other than a slot, so that it holds nobody back. */
  private parkIfBlocked(unit: Unit): boolean {
    const serviceLock = unit.pools.find((pool) => pool.heldByService);
    if (
      serviceLock ||
      this.services.blockOnMemory(unit, this.policy.memory) ||
      this.services.wouldDeadlock(unit)
    ) {
      (serviceLock?.waiting ?? this.blockedByServices).add(unit);
      this.dropReservations(unit);
      return true;
    }
    const blocker = unit.pools.find((pool) => pool.blocks(unit));
    if (!blocker) return false;
    blocker.waiting.add(unit);
    for (const pool of unit.pools) {
      if (pool.lock !== undefined && (!pool.reservedFor || compareUnits(unit, pool.reservedFor) < 0))
        pool.reservedFor = unit;
      this.wake(pool);
    }
    return true;
  }

  private fits({ slots, memory }: Unit): boolean {
    // What is too large for the machine runs alone.
    if (this.running === 0) return true;
    const room =
      slots === 0
        ? this.slotlessRunning < this.policy.maxSlotless
        : this.slots + slots <= this.policy.slots + ROUNDING;
    return room && this.memory + memory <= this.policy.memory;
  }

  private admit(unit: Unit): Unit {
    unit.queue = undefined;
    unit.admitted = true;
    this.successors = [];
    this.running++;
    this.slots += unit.slots;
    if (unit.slots === 0) this.slotlessRunning++;
    this.memory += unit.memory;
    if (isService(unit)) this.services.live.add(unit);
    for (const pool of unit.pools) pool.free--;
    this.dropReservations(unit);
    return unit;
  }

  private freeSlots(unit: Unit): void {
    this.running--;
    this.slots -= unit.slots;
    if (unit.slots === 0) this.slotlessRunning--;
  }

  private enqueue(unit: Unit): void {
    (unit.slots === 0 ? this.slotless : this.ready).add(unit);
  }

  private requeue(queue: Queue): void {
    for (const unit of queue.drain()) this.enqueue(unit);
  }

  private releasePool(pool: Pool): void {
    pool.free++;
    pool.heldByService = false;
    this.wake(pool);
  }

  /** The unit may have been woken in place of another waiter, so the next one is woken too. */
  private dropReservations(unit: Unit): void {
    for (const pool of unit.pools) {
      if (pool.reservedFor === unit) pool.reservedFor = undefined;
      this.wake(pool);
    }
  }

  /** Wakes one waiter at a time, so that a lock with thousands of them stays cheap. */
  private wake(pool: Pool): void {
    const waiter = pool.waiting.first();
    if (waiter && !pool.blocks(waiter)) this.enqueue(waiter);
  }
}
