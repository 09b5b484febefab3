// How much longer a run will take: the longest path still ahead, or the work left for its busiest resource.
import type { Listener, TimedEvent } from '../../report/events';
import type { Task } from '../../graph/model';
import type { Policy } from '../model';
import type { InformedPolicy } from '../policy';

export class TimeLeft implements Listener {
  /** Steps that are neither under way nor over. */
  private readonly pending: Set<Task>;
  /** Every step, with the longest path last. Those that are no longer pending are dropped lazily. */
  private readonly byPath: Task[];
  /** When each step that is running or delayed began, or will. */
  private readonly startMs = new Map<Task, number>();
  private readonly pendingWork: Workload;

  constructor(private readonly policy: InformedPolicy) {
    const { forecast } = policy;
    const steps = forecast.measured ? forecast.steps.tasks : [];
    this.pending = new Set(steps);
    this.byPath = steps.toSorted((a, b) => forecast.aheadMs(a) - forecast.aheadMs(b));
    this.pendingWork = new Workload(policy);
    for (const step of steps) this.pendingWork.add(step, forecast.stepMs(step));
  }

  onEvent(event: TimedEvent): void {
    const { forecast } = this.policy;
    if (!forecast.measured || !('id' in event)) return;
    const step = forecast.steps.get(forecast.stepId(event.id));
    if (this.pending.delete(step)) this.pendingWork.add(step, -forecast.stepMs(step));
    if (event.type === 'task-started') this.startMs.set(step, event.atMs);
    else if (event.type === 'task-delayed' && forecast.willRun(step)) this.startMs.set(step, event.untilMs);
    else if (event.id === step.id) this.startMs.delete(step);
  }

  /** Undefined without timings, and once the run has outlasted them. */
  at(nowMs: number): number | undefined {
    const { forecast } = this.policy;
    const work = this.pendingWork.copy();
    let pathMs = this.longestPendingPathMs();
    for (const [step, startMs] of this.startMs) {
      const doneMs = Math.min(nowMs - startMs, forecast.stepMs(step));
      pathMs = Math.max(pathMs, forecast.pathMs(step) - doneMs);
      work.add(step, forecast.stepMs(step) - Math.max(0, doneMs));
    }
    return Math.round(Math.max(pathMs, work.longestMs)) || undefined;
  }

  private longestPendingPathMs(): number {
    for (let step = this.byPath.at(-1); step; step = this.byPath.at(-1)) {
      if (this.pending.has(step)) return this.policy.forecast.aheadMs(step);
      this.byPath.pop();
    }
    return 0;
  }
}

/** The work waiting for each limited resource: the slots, the memory, a lock. A run lasts as long as the busiest. */
class Workload {
  constructor(
    private readonly policy: Policy,
    private readonly busyMs = new Map<string, number>(),
  ) {}

  get longestMs(): number {
    let longest = 0;
    for (const ms of this.busyMs.values()) longest = Math.max(longest, ms);
    return longest;
  }

  copy(): Workload {
    return new Workload(this.policy, new Map(this.busyMs));
  }

  /** Adds that much of the task's time. A negative amount takes it away. */
  add(task: Task, ms: number): void {
    const { policy, busyMs } = this;
    const use = (name: string, atOnce: number): void => {
      busyMs.set(name, (busyMs.get(name) ?? 0) + ms / Math.max(1, atOnce));
    };
    const { slots, memory } = policy.demand(task);
    if (slots === 0) use('slotless', policy.maxSlotless);
    else use('slots', Math.floor(policy.slots / slots));
    if (memory > 0) use('memory', Math.floor(policy.memory / memory));
    for (const name of task.locks) use(`lock ${name}`, 1);
    for (const { name, size } of task.limits) use(`limit ${name}`, size);
  }
}
