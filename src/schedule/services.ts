// A service keeps its locks and memory until its last descendant ends. These rules stop it from
// blocking the tasks that have to run before it can end.
import { parentsOf } from '../graph/model';
import type { Jobs, Unit } from './jobs';

export function isService(unit: Unit): boolean {
  return unit.jobs[0]?.task.service !== undefined;
}

export class ServiceGuard {
  /** Those that have started and not ended. */
  readonly live = new Set<Unit>();
  readonly serving = new Set<Unit>();
  private readonly work = new Map<Unit, ReadonlySet<Unit>>();

  constructor(private readonly jobs: Jobs) {}

  /** Whether the unit should wait for memory held by a service that can end without it. */
  blockOnMemory(unit: Unit, total: number): boolean {
    if (unit.memory === 0) return false;
    const holders = [...this.serving].filter(({ memory }) => memory > 0);
    const held = holders.reduce((sum, { memory }) => sum + memory, 0);
    return unit.memory + held > total && holders.some((service) => !this.workOf(service).has(unit));
  }

  /** Whether starting this service would close a loop of services that wait for each other's locks. */
  wouldDeadlock(service: Unit): boolean {
    if (!isService(service) || service.pools.length === 0) return false;
    const holders = [service, ...this.live];
    const reached = new Set([service]);
    for (const waiter of reached) {
      for (const holder of holders.filter((other) => this.waitsForLock(waiter, other))) {
        if (holder === service) return true;
        reached.add(holder);
      }
    }
    return false;
  }

  private waitsForLock(waiter: Unit, holder: Unit): boolean {
    const locks = holder.pools.filter(({ lock }) => lock !== undefined);
    return [...this.workOf(waiter)].some(
      (unit) =>
        unit !== holder &&
        unit.pools.some((pool) => locks.includes(pool)) &&
        unit.jobs.some(({ state }) => state !== 'done'),
    );
  }

  /** All that must run before the service can end. */
  private workOf(service: Unit): ReadonlySet<Unit> {
    const known = this.work.get(service);
    if (known) return known;
    const work = new Set(service.jobs.flatMap((job) => job.descendants.map(({ unit }) => unit)));
    for (const unit of work) {
      for (const { task } of unit.jobs) for (const id of parentsOf(task)) work.add(this.jobs.get(id).unit);
    }
    this.work.set(service, work);
    return work;
  }
}
