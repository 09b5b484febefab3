// What tasks and legs are expected to cost.
import { Graph } from '../graph/graph';
import { isJoin, parentsOf, type Task } from '../graph/model';
import type { Timings } from '../report/timings';
import { type Concurrency, type InformedPolicy, makePolicy } from '../schedule/policy';
import type { Machine } from '../system/machine';
import { simulate } from '../schedule/forecast/simulate';
import { dormantTasks } from './idle';

/** What a plan knows of the runs to come. */
export interface Expectations {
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
  /** Its forecast counts as skipped every task that will end without running. */
  private readonly policy: InformedPolicy;
  private readonly paths = new Map<string, number>();

  constructor(
    private readonly graph: Graph,
    private readonly expectations: Expectations,
  ) {
    const { timings, concurrency, machine, skipped, hits } = expectations;
    const spared = new Set([...skipped, ...hits]);
    const notRunning = new Set([...spared, ...dormantTasks(graph, spared)]);
    this.policy = makePolicy(graph, timings, concurrency, machine, notRunning);
    for (const task of graph.ordered) {
      const startMs = parentsOf(task).reduce((ms, id) => Math.max(ms, this.paths.get(id) ?? 0), 0);
      this.paths.set(task.id, startMs + this.ownMs(task));
    }
  }

  hasToRun(task: Task): boolean {
    return !isJoin(task) && this.policy.forecast.willRun(task);
  }

  /** Tasks in a stream overlap, so the slowest stands for them all. */
  ownMs(task: Task): number {
    return this.policy.forecast.stepId(task.id) === task.id ? this.policy.forecast.stepMs(task) : 0;
  }

  /** The task's time, weighted by how much of a leg's machine it takes. */
  workMs(task: Task): number {
    if (this.expectations.hits.has(task.id)) return RESTORE_MS;
    const { policy } = this;
    const { slots, memory } = policy.demand(task);
    const ofSlots = slots > 0 ? slots / policy.slots : 1 / Math.max(1, policy.maxSlotless);
    return this.ownMs(task) * Math.min(1, Math.max(ofSlots, memory / policy.memory));
  }

  /** The earliest that the task can end. It is the same in every leg, since a leg has all that it needs. */
  pathMs({ id }: Task): number {
    return this.paths.get(id) ?? 0;
  }

  /** How long a run of these tasks takes, on the real scheduler. */
  legMs(ids: ReadonlySet<string>): number {
    const { timings, concurrency, machine, skipped } = this.expectations;
    const tasks = this.graph.tasks.filter(({ id }) => ids.has(id));
    const leg = new Graph(
      tasks.map((task) => ({ ...task, cancels: task.cancels.filter((id) => ids.has(id)) })),
    );
    // The leg orders its tasks before it knows of any cache hits.
    const policy = makePolicy(leg, timings, concurrency, machine, skipped);
    const { forecast } = this.policy;
    return simulate(leg, policy, forecast.durationOf, forecast.skipped).durationMs;
  }
}
