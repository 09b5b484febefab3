// The work that each limited thing has to get through: the slots, the memory, a lock. Whatever the order, a
// run takes about as long as the busiest of them needs.
import type { Task } from '../../graph/model';
import type { Capacity } from '../capacity';

export class Workload {
  constructor(
    private readonly capacity: Capacity,
    private readonly busyMs = new Map<string, number>(),
  ) {}

  get longestMs(): number {
    let longest = 0;
    for (const ms of this.busyMs.values()) longest = Math.max(longest, ms);
    return longest;
  }

  copy(): Workload {
    return new Workload(this.capacity, new Map(this.busyMs));
  }

  /** Adds that much of the task's time. A negative amount takes it away. */
  add(task: Task, ms: number): void {
    const { capacity, busyMs } = this;
    const use = (name: string, atOnce: number): void => {
      busyMs.set(name, (busyMs.get(name) ?? 0) + ms / Math.max(1, atOnce));
    };
    const { slots, memory } = capacity.demand(task);
    if (slots === 0) use('seats', capacity.seats);
    else use('slots', Math.floor(capacity.slots / slots));
    if (memory > 0) use('memory', Math.floor(capacity.memory / memory));
    for (const name of task.locks) use(`lock ${name}`, 1);
    for (const { name, size } of task.limits) use(`limit ${name}`, size);
  }
}
