// Splits the selected tasks into the legs of a job matrix.
import type { Graph } from '../graph/graph';
import { isJoin, type Task } from '../graph/model';
import { quoted } from '../graph/wording';
import { bottleneck } from './bottleneck';
import { bundlesOf, ownTasks, withCancellers } from './bundles';
import { Costs, type Expectations } from './costs';
import { idleTasks } from './idle';
import { balance } from './partition';

interface Leg {
  /** All that it runs, in graph order. */
  readonly tasks: readonly string[];
  /** The fewest ids that select exactly those tasks. */
  readonly targets: readonly string[];
  /** Absent when only one shard was asked for. */
  readonly expectedMs?: number;
}

export interface Split {
  /** None if there is nothing to run. */
  readonly legs: readonly Leg[];
  /** The selected tasks that are in no leg, and why. None of them would start a process. */
  readonly leftOut: ReadonlyMap<string, string>;
  readonly notices: readonly string[];
  /** Why the legs would not do what a single run does, if they would not. */
  readonly problem?: string;
}

export interface Request extends Expectations {
  readonly shards: number;
  /** The on-demand tasks that the plan's `targets` names. */
  readonly woken: ReadonlySet<string>;
}

const SPREAD_JOIN = 'a join, and no leg has all that it needs';

export function split(graph: Graph, request: Request): Split {
  const { reasons: idle, cancelledTimers } = idleTasks(graph, request.skipped);
  const runs = ({ id }: Task): boolean => !idle.has(id);
  const wanted = graph.tasks.filter((task) => runs(task) && !task.onDemand && !isJoin(task));
  const { assignments, notices } = assignToLegs(graph, wanted, runs, request);

  const placed = new Set(assignments.flatMap(({ ids }) => [...ids]));
  const leftOut = new Map<string, string>();
  for (const task of graph.ordered.filter(({ id }) => !placed.has(id))) {
    const home =
      runs(task) && task.delayMs === 0 && !task.onDemand
        ? assignments.find(({ ids }) => task.needs.every((id) => ids.has(id)))
        : undefined;
    if (home) home.ids.add(task.id);
    else leftOut.set(task.id, idle.get(task.id) ?? SPREAD_JOIN);
  }

  const legs = assignments.map(({ ids, expectedMs }) => {
    const tasks = graph.ordered.map(({ id }) => id).filter((id) => ids.has(id));
    const isLast = (id: string): boolean => !graph.children(id).some((child) => ids.has(child.id));
    const targets = tasks.filter((id) => isLast(id) || (request.woken.has(id) && !idle.has(id)));
    return { tasks, targets, expectedMs };
  });
  const stray = [...cancelledTimers].find((id) => placed.has(id));
  const problem =
    stray &&
    `${quoted(stray)} is ${idle.get(stray) ?? ''}, and in a leg it would run instead. Add ${quoted(`!${stray}`)} to "targets".`;
  return { legs, leftOut, notices, problem };
}

function assignToLegs(
  graph: Graph,
  wanted: readonly Task[],
  runs: (task: Task) => boolean,
  request: Request,
): { assignments: { ids: Set<string>; expectedMs?: number }[]; notices: string[] } {
  if (wanted.length === 0) return { assignments: [], notices: [] };
  if (request.shards === 1)
    return { assignments: [{ ids: withCancellers(graph, wanted, runs).present }], notices: [] };
  const bundles = bundlesOf(graph, wanted, runs);
  const costs = new Costs(graph, request);
  const owned = ownTasks(graph, bundles);
  // No runner is started only to restore results, or to repeat what the others do.
  const busy = [...owned.values()].filter((tasks) => tasks.some((task) => costs.hasToRun(task))).length;
  return {
    assignments: balance(graph, bundles, costs, Math.max(1, Math.min(request.shards, busy))),
    notices: bottleneck(graph, owned, costs, request.shards),
  };
}
