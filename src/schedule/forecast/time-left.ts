// How much longer a run will take: the longest path still ahead, or the work left for its busiest resource.
import type { Task } from '../../graph/model';
import type { Listener, TimedEvent } from '../../report/events';
import type { InformedPolicy } from '../policy';

export class TimeLeft implements Listener {
  /** The steps that are not over, with when each began or will. That is unknown while it waits for others. */
  private readonly open: Map<Task, number | undefined>;

  constructor(private readonly policy: InformedPolicy) {
    const { measured, steps } = policy.forecast;
    this.open = new Map(measured ? steps.tasks.map((step) => [step, undefined]) : []);
  }

  onEvent(event: TimedEvent): void {
    const { forecast } = this.policy;
    if (!forecast.measured || !('id' in event)) return;
    const step = forecast.steps.get(forecast.stepId(event.id));
    if (event.type === 'task-started') this.open.set(step, event.atMs);
    else if (event.type === 'task-delayed' && forecast.willRun(step)) this.open.set(step, event.untilMs);
    else if (event.id === step.id && !event.type.startsWith('batch')) this.open.delete(step);
  }

  /** Undefined without timings, and once the run has outlasted them. */
  at(nowMs: number): number | undefined {
    const { policy } = this;
    const { forecast } = policy;
    const busyMs = new Map<string, number>();
    let longestMs = 0;
    for (const [step, startMs] of this.open) {
      const stepMs = forecast.stepMs(step);
      const doneMs = startMs === undefined ? -forecast.delayMs(step) : Math.min(nowMs - startMs, stepMs);
      longestMs = Math.max(longestMs, forecast.pathMs(step) - doneMs);

      const use = (resource: string, atOnce: number): void => {
        const ms = (busyMs.get(resource) ?? 0) + (stepMs - Math.max(0, doneMs)) / Math.max(1, atOnce);
        busyMs.set(resource, ms);
        longestMs = Math.max(longestMs, ms);
      };
      const { slots, memory } = policy.demand(step);
      if (slots === 0) use('slotless', policy.maxSlotless);
      else use('slots', Math.floor(policy.slots / slots));
      if (memory > 0) use('memory', Math.floor(policy.memory / memory));
      for (const name of step.locks) use(`lock ${name}`, 1);
      for (const { name, size } of step.limits) use(`limit ${name}`, size);
    }
    return Math.round(longestMs) || undefined;
  }
}
