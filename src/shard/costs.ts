// What tasks and legs are expected to cost.
import { Graph } from '../graph/graph';
import { parentsOf, type Task } from '../graph/model';
import type { Timings } from '../history/model';
import { type Concurrency, expectedDurations, type Machine, makePolicy } from '../schedule/policy';
import { simulate } from '../schedule/simulate';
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
  /** They will end without running. */
  private readonly spared: ReadonlySet<string>;
  private readonly durationOf: (task: Task) => number;
  private readonly shareOf: (task: Task) => number;
  private readonly paths = new Map<string, number>();

  constructor(
    private readonly graph: Graph,
    private readonly outlook: Outlook,
  ) {
    const { timings, concurrency, machine, skipped, hits } = outlook;
    const unrun = new Set([...skipped, ...hits]);
    this.spared = new Set([...unrun, ...dormantTasks(graph, unrun)]);
    this.durationOf = expectedDurations(graph, timings);
    const policy = makePolicy(graph, timings, concurrency, machine);
    this.shareOf = (task) => {
      const { slots, memory } = policy.demand(task);
      const ofSlots = slots > 0 ? slots / policy.slots : 1 / Math.max(1, policy.seats);
      return Math.min(1, Math.max(ofSlots, memory / policy.memory));
    };
    for (const task of graph.ordered) {
      const startMs = parentsOf(task).reduce((ms, id) => Math.max(ms, this.paths.get(id) ?? 0), 0);
      this.paths.set(task.id, startMs + this.ownMs(task));
    }
  }

  hasToRun({ id }: Task): boolean {
    return !this.spared.has(id);
  }

  ownMs(task: Task): number {
    return this.hasToRun(task) ? this.durationOf(task) : 0;
  }

  /** The task's time, weighted by how much of a leg's machine it takes. */
  workMs(task: Task): number {
    return this.outlook.hits.has(task.id) ? RESTORE_MS : this.ownMs(task) * this.shareOf(task);
  }

  /** The earliest that the task can end. It is the same in every leg, since a leg has all that it needs. */
  pathMs({ id }: Task): number {
    return this.paths.get(id) ?? 0;
  }

  /** A run of these tasks, on the real scheduler. */
  legMs(ids: ReadonlySet<string>): number {
    const { timings, concurrency, machine } = this.outlook;
    const tasks = this.graph.tasks.filter(({ id }) => ids.has(id));
    const leg = new Graph(
      tasks.map((task) =>
        task.cancels.length === 0 ? task : { ...task, cancels: task.cancels.filter((id) => ids.has(id)) },
      ),
    );
    const policy = makePolicy(leg, timings, concurrency, machine);
    return simulate(leg, policy, this.durationOf, this.spared).durationMs;
  }
}
