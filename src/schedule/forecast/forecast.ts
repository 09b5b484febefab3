// What past timings predict for a run: each task's duration, and the longest path from it to the end.
import { Graph } from '../../graph/graph';
import { isJoin, type Task } from '../../graph/model';
import { streamGroups } from '../../graph/stream-groups';
import type { Timing, Timings } from '../../report/timings';
import { groupBy, maxBy } from '../../system/lists';

const UNMEASURED_MS = 1000;

/** A task's own figure, or else the median of its matrix or package task. */
export function expected(
  graph: Graph,
  timings: Timings,
  field: keyof Timing,
): (task: Task) => number | undefined {
  const members = graph.tasks.filter(({ id, family }) => family !== undefined && timings.has(id));
  const usual = new Map<string | undefined, number | undefined>();
  for (const [family, tasks] of groupBy(members, ({ family }) => family)) {
    usual.set(family, median(tasks, timings, field));
  }
  return ({ id, family }) => (timings.has(id) ? timings.get(id)?.[field] : usual.get(family));
}

function median(tasks: readonly Task[], timings: Timings, field: keyof Timing): number | undefined {
  const values = tasks.flatMap(({ id }) => timings.get(id)?.[field] ?? []).sort((a, b) => a - b);
  return values[values.length >> 1];
}

export class Forecast {
  /** Whether any task has been measured. If not, times only count tasks. */
  readonly measured: boolean;
  /** The graph with each set of stream-connected tasks as one step, since they overlap. */
  readonly steps: Graph;
  /** For each step, the longest path from its start to the end of the run. */
  private readonly paths = new Map<string, number>();
  readonly durationOf: (task: Task) => number;
  /** For each task in a stream: the slowest of those connected, which stands for them all. */
  private readonly slowest = new Map<string, Task | undefined>();
  private readonly cancellable: ReadonlySet<string>;

  constructor(
    readonly graph: Graph,
    timings: Timings,
    readonly skipped: ReadonlySet<string> = new Set(),
  ) {
    this.measured = graph.tasks.some(({ id }) => timings.has(id));
    const known = expected(graph, timings, 'durationMs');
    // A task that was never measured is taken to be like the others.
    const usual = median(graph.tasks, timings, 'durationMs') ?? UNMEASURED_MS;
    this.durationOf = (task) => (isJoin(task) ? 0 : (known(task) ?? usual));
    this.cancellable = new Set(graph.tasks.flatMap(({ cancels }) => cancels));
    for (const group of streamGroups(graph.tasks)) {
      const slowest = maxBy(group, this.durationOf);
      for (const { id } of group) this.slowest.set(id, slowest);
    }
    this.steps = this.slowest.size === 0 ? graph : this.fuseStreams();

    for (const step of this.steps.ordered.toReversed()) {
      const ahead = this.steps
        .children(step.id)
        .reduce((ms, child) => Math.max(ms, this.delayMs(child) + this.pathMs(child)), 0);
      this.paths.set(step.id, this.stepMs(step) + ahead);
    }
  }

  stepId(id: string): string {
    return this.slowest.get(id)?.id ?? id;
  }

  stepMs(step: Task): number {
    return this.willRun(step) ? this.durationOf(step) : 0;
  }

  delayMs(step: Task): number {
    return this.willRun(step) ? step.delayMs : 0;
  }

  pathMs({ id }: Task): number {
    return this.paths.get(this.stepId(id)) ?? 0;
  }

  /** A delayed task that another one cancels is a watchdog, which does not start in a run that goes well. */
  willRun({ id, delayMs }: Task): boolean {
    return !this.skipped.has(id) && !(delayMs > 0 && this.cancellable.has(id));
  }

  private fuseStreams(): Graph {
    const steps = [...groupBy(this.graph.tasks, ({ id }) => this.stepId(id))];
    return new Graph(
      steps.map(([id, members]) => ({
        ...this.graph.get(id),
        needs: [...new Set(members.flatMap(({ needs }) => needs.map((need) => this.stepId(need))))],
        stdin: [],
        delayMs: members.reduce((ms, { delayMs }) => Math.max(ms, delayMs), 0),
      })),
    );
  }
}
