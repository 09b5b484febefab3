// What tasks and legs are expected to cost.
import { Graph } from '../graph/graph';
import { isJoin, parentsOf, type Task } from '../graph/model';
import type { Timings } from '../report/timings';
import { type Capacity, capacityFor, type Concurrency } from '../schedule/capacity';
import type { Machine } from '../system/machine';
import { Forecast } from '../schedule/forecast/forecast';
import type { Policy } from '../schedule/model';
import { bestPolicy } from '../schedule/forecast/search';
import { simulate } from '../schedule/forecast/simulate';
import { dormantTasks } from './idle';

/** What a plan knows of the runs to come. */
export interface Outlook {
  readonly timings: Timings;
  readonly concurrency: Concurrency;
  readonly machine: Machine;
  readonly skipped: ReadonlySet<string>;
  /** The tasks whose results are in the cache. */
  readonly hits: ReadonlySet<string>;
}

/** Restoring is nearly free, but thousands of results should not all fall to one leg. */
const RESTORE_MS = 2;

export class Costs {
  /** Its `skipped` are all tasks that will end without running. */
  private readonly forecast: Forecast;
  private readonly capacity: Capacity;
  private readonly paths = new Map<string, number>();

  constructor(
    private readonly graph: Graph,
    private readonly outlook: Outlook,
  ) {
    const { timings, concurrency, machine, skipped, hits } = outlook;
    const spared = new Set([...skipped, ...hits]);
    this.forecast = new Forecast(graph, timings, new Set([...spared, ...dormantTasks(graph, spared)]));
    this.capacity = capacityFor(graph, timings, concurrency, machine);
    for (const task of graph.ordered) {
      const startMs = parentsOf(task).reduce((ms, id) => Math.max(ms, this.paths.get(id) ?? 0), 0);
      this.paths.set(task.id, startMs + this.ownMs(task));
    }
  }

  hasToRun(task: Task): boolean {
    return !isJoin(task) && this.forecast.willRun(task);
  }

  /** Tasks in a stream overlap, so the slowest stands for them all. */
  ownMs(task: Task): number {
    return this.forecast.stepId(task.id) === task.id ? this.forecast.stepMs(task) : 0;
  }

  /** The task's time, weighted by how much of a leg's machine it takes. */
  workMs(task: Task): number {
    if (this.outlook.hits.has(task.id)) return RESTORE_MS;
    const { capacity } = this;
    const { slots, memory } = capacity.demand(task);
    const ofSlots = slots > 0 ? slots / capacity.slots : 1 / Math.max(1, capacity.seats);
    return this.ownMs(task) * Math.min(1, Math.max(ofSlots, memory / capacity.memory));
  }

  /** The earliest that the task can end. It is the same in every leg, since a leg has all that it needs. */
  pathMs({ id }: Task): number {
    return this.paths.get(id) ?? 0;
  }

  /**
   * A run of these tasks, on the real scheduler.
   * @param enoughMs below this, it does not matter what the run's search for a better order would gain
   */
  legMs(ids: ReadonlySet<string>, enoughMs: number): number {
    const { timings, concurrency, machine, skipped, hits } = this.outlook;
    const tasks = this.graph.tasks.filter(({ id }) => ids.has(id));
    const leg = new Graph(
      tasks.map((task) =>
        task.cancels.length === 0 ? task : { ...task, cancels: task.cancels.filter((id) => ids.has(id)) },
      ),
    );
    const forecast = new Forecast(leg, timings, skipped);
    const capacity = capacityFor(leg, timings, concurrency, machine);
    const timeUnder = (policy: Policy): number =>
      simulate(leg, policy, this.forecast.durationOf, this.forecast.skipped).durationMs;
    // The search knows of no cache hits, so with any it may also lose time.
    if (enoughMs > 0 && !tasks.some(({ id }) => hits.has(id))) {
      const ms = timeUnder({
        ...capacity,
        urgency: ({ id }) => forecast.paths.get(forecast.stepId(id)) ?? 0,
      });
      if (ms <= enoughMs) return ms;
    }
    return timeUnder(bestPolicy(forecast, capacity));
  }
}
