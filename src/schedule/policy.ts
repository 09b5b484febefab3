// From the machine, the `concurrency` setting and past timings to what the scheduler goes by.
import type { Graph } from '../graph/graph';
import { isJoin, type Task } from '../graph/model';
import type { Timings } from '../history/model';
import type { Policy } from './model';

export interface Machine {
  readonly cores: number;
  /** Bytes. */
  readonly memory: number;
}

export type Concurrency = number | 'auto';

const MIN_AUTO_SLOTS = 4;
const UNMEASURED_MS = 1000;

export function makePolicy(
  graph: Graph,
  timings: Timings,
  concurrency: Concurrency,
  machine: Machine,
): Policy {
  const remaining = remainingPaths(graph, expectedDurations(graph, timings));
  return {
    slots: concurrency === 'auto' ? Math.max(MIN_AUTO_SLOTS, machine.cores) : concurrency,
    seats: 0,
    memory: machine.memory,
    demand: (task) => ({ slots: task.weight ?? 1, memory: task.memory ?? 0 }),
    urgency: (task) => remaining.get(task.id) ?? 0,
  };
}

/** A task that was never measured is taken to be like the others. */
export function expectedDurations(graph: Graph, timings: Timings): (task: Task) => number {
  const known = graph.tasks.flatMap(({ id }) => timings.get(id)?.durationMs ?? []).sort((a, b) => a - b);
  const usual = known[known.length >> 1] ?? UNMEASURED_MS;
  return (task) => (isJoin(task) ? 0 : (timings.get(task.id)?.durationMs ?? usual));
}

/** For each task, the longest path from its start to the end of the run. */
function remainingPaths(graph: Graph, durationOf: (task: Task) => number): Map<string, number> {
  const remaining = new Map<string, number>();
  for (const task of graph.ordered.toReversed()) {
    let ahead = 0;
    for (const child of graph.children(task.id)) {
      ahead = Math.max(ahead, child.delayMs + (remaining.get(child.id) ?? 0));
    }
    remaining.set(task.id, durationOf(task) + ahead);
  }
  return remaining;
}
