// Chooses among several partitions by running their legs on the real scheduler, with a simulated clock.
import type { Graph } from '../graph/graph';
import { maxBy, sum } from '../system/lists';
import type { Bundle } from './bundles';
import type { Costs } from './costs';
import { bySharedNeeds, improve, longestFirst, MIN_GAIN, roundRobin, slowestMs } from './partition';
import { type LegLoad, WorkGraph } from './loads';

export interface Assignment {
  /** All that the leg runs, prerequisites included. */
  readonly ids: Set<string>;
  readonly expectedMs: number;
}

/** Corrections end once this many tasks have been simulated. */
const MAX_SIMULATED = 10_000;
const MAX_CORRECTIONS = 4;

/** Gives at most `count` legs, none of them empty. */
export function balance(graph: Graph, bundles: readonly Bundle[], costs: Costs, count: number): Assignment[] {
  const workGraph = new WorkGraph(graph, bundles, costs);
  const evaluator = new Evaluator(graph, costs);
  const partitions = [longestFirst(workGraph, count), bySharedNeeds(workGraph, count)];
  for (const legs of partitions) improve(workGraph, legs);
  partitions.sort((a, b) => slowestMs(a) - slowestMs(b));

  let chosen = partitions[0] ?? [];
  for (const legs of partitions)
    if (evaluator.couldGain(slowestMs(legs)) && evaluator.offer(legs)) chosen = legs;
  // A simulation shows how long each leg sits idle. With that known, moving bundles again can even the legs out.
  const pathMs = maxBy(workGraph.bundles, (bundle) => bundle.pathMs)?.pathMs ?? 0;
  for (let round = 0; round < MAX_CORRECTIONS && evaluator.simulated < MAX_SIMULATED; round++) {
    if (!evaluator.couldGain(Math.max(pathMs, machineMs(evaluator.best) / count))) break;
    improve(workGraph, chosen);
    evaluator.offer(chosen, Infinity);
  }
  // Sums of work miss what locks and long chains do, so plain round robin is sometimes the best.
  evaluator.offer(roundRobin(workGraph, count));
  return evaluator.best;
}

function machineMs(assignments: readonly Assignment[]): number {
  return sum(assignments, ({ expectedMs }) => expectedMs);
}

/** Simulates partitions, and remembers the one whose slowest leg ends first. */
class Evaluator {
  best: Assignment[] = [];
  simulated = 0;
  private bestMs = Infinity;

  constructor(
    private readonly graph: Graph,
    private readonly costs: Costs,
  ) {}

  couldGain(floorMs: number): boolean {
    return floorMs < this.bestMs * (1 - MIN_GAIN);
  }

  /** Keeps the partition if it is the best so far, and sets each leg's `idleMs`. Stops at a leg over the limit. */
  offer(legs: readonly LegLoad[], limitMs = this.bestMs): boolean {
    const assignments: Assignment[] = [];
    let ms = 0;
    const used = legs.filter(({ bundles }) => bundles.size > 0);
    for (const leg of used.sort((a, b) => b.workMs - a.workMs)) {
      const tasks = [...leg.bundles].flatMap(({ bundle }) => bundle.tasks);
      const ids = this.graph.withAncestors(tasks.map(({ id }) => id));
      const expectedMs = this.costs.legMs(ids);
      this.simulated += ids.size;
      if (expectedMs > limitMs) return false;
      leg.idleMs = expectedMs - leg.workMs;
      ms = Math.max(ms, expectedMs);
      assignments.push({ ids, expectedMs });
    }

    const better = ms < this.bestMs || (ms === this.bestMs && machineMs(assignments) < machineMs(this.best));
    if (better) [this.best, this.bestMs] = [assignments, ms];
    return better;
  }
}
