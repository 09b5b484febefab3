// Chooses among several deals by running their legs on the real scheduler, with a simulated clock.
import type { Graph } from '../graph/graph';
import { maxBy, sum } from '../system/lists';
import type { Bundle } from './bundles';
import type { Costs } from './costs';
import { byKinship, improve, longestFirst, MIN_GAIN, roundRobin, slowestMs } from './partition';
import { type Load, Pieces } from './loads';

export interface Share {
  /** With all that they need. */
  readonly ids: Set<string>;
  readonly expectedMs: number;
}

/** Corrections end once this many tasks have been simulated. */
const MAX_SIMULATED = 10_000;
const MAX_CORRECTIONS = 4;

/** Gives at most `count` legs, none of them empty. */
export function balance(graph: Graph, bundles: readonly Bundle[], costs: Costs, count: number): Share[] {
  const pieces = new Pieces(graph, bundles, costs);
  const judge = new Judge(graph, costs);
  const deals = [longestFirst(pieces, count), byKinship(pieces, count)];
  for (const legs of deals) improve(pieces, legs);
  deals.sort((a, b) => slowestMs(a) - slowestMs(b));

  let leader = deals[0] ?? [];
  for (const legs of deals) if (judge.couldGain(slowestMs(legs)) && judge.offer(legs)) leader = legs;
  const pathMs = maxBy(pieces.bundles, (bundle) => bundle.pathMs)?.pathMs ?? 0;
  for (let round = 0; round < MAX_CORRECTIONS && judge.simulated < MAX_SIMULATED; round++) {
    if (!judge.couldGain(Math.max(pathMs, machineMs(judge.best) / count))) break;
    improve(pieces, leader);
    judge.offer(leader, Infinity);
  }
  // Sums of work miss what locks and long chains do, so the plainest deal of all gets its chance.
  judge.offer(roundRobin(pieces, count));
  return judge.best;
}

function machineMs(shares: readonly Share[]): number {
  return sum(shares, ({ expectedMs }) => expectedMs);
}

class Judge {
  best: Share[] = [];
  simulated = 0;
  private bestMs = Infinity;

  constructor(
    private readonly graph: Graph,
    private readonly costs: Costs,
  ) {}

  couldGain(floorMs: number): boolean {
    return floorMs < this.bestMs * (1 - MIN_GAIN);
  }

  /** Keeps the deal if it is the best so far, and tells each leg its idle time. Gives up on a leg over the limit. */
  offer(legs: readonly Load[], limitMs = this.bestMs): boolean {
    const shares: Share[] = [];
    let ms = 0;
    const used = legs.filter(({ bundles }) => bundles.size > 0);
    for (const leg of used.sort((a, b) => b.workMs - a.workMs)) {
      const tasks = [...leg.bundles].flatMap(({ bundle }) => bundle.tasks);
      const ids = this.graph.withAncestors(tasks.map(({ id }) => id));
      const expectedMs = this.costs.legMs(ids, ms);
      this.simulated += ids.size;
      if (expectedMs > limitMs) return false;
      leg.idleMs = expectedMs - leg.workMs;
      ms = Math.max(ms, expectedMs);
      shares.push({ ids, expectedMs });
    }

    const better = ms < this.bestMs || (ms === this.bestMs && machineMs(shares) < machineMs(this.best));
    if (better) [this.best, this.bestMs] = [shares, ms];
    return better;
  }
}
