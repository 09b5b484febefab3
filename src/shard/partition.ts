// Quick ways to divide bundles among legs, and to improve the result. They compare sums of work, and simulate nothing.
import { append, maxBy } from '../system/lists';
import { type BundleNode, LegLoad, type WorkNode, type WorkGraph } from './loads';

/** The most edges that one partition or improvement may follow. Graphs of some thousand tasks stay below it. */
const MAX_STEPS = 3_000_000;
const SEARCH_ROUNDS = 8;
/** Timings are not exact enough for a smaller gain to be worth the search. */
export const MIN_GAIN = 0.01;

function emptyLegs(workGraph: WorkGraph, count: number): LegLoad[] {
  return Array.from({ length: count }, () => new LegLoad(workGraph));
}

export function roundRobin(workGraph: WorkGraph, count: number): LegLoad[] {
  const legs = emptyLegs(workGraph, count);
  workGraph.bundles.forEach((bundle, index) => legs[index % count]?.add(bundle));
  return legs;
}

/** The longest first, each to the leg that then ends soonest. Best where little is shared. */
export function longestFirst(workGraph: WorkGraph, count: number): LegLoad[] {
  const legs = emptyLegs(workGraph, count);
  const lastStep = workGraph.steps + MAX_STEPS;
  for (const bundle of workGraph.bundles.toSorted((a, b) => b.pathMs - a.pathMs)) {
    let [best, bestMs] = [maxBy(legs, ({ workMs }) => -workMs), Infinity];
    for (const leg of workGraph.steps < lastStep ? legs : []) {
      const ms = leg.workMs + leg.extraMs(bundle, bestMs - leg.workMs);
      if (ms < bestMs) [best, bestMs] = [leg, ms];
    }
    best?.add(bundle);
  }
  return legs;
}

/** Orders the bundles so that neighbours share needs, and cuts that order into legs. Best where much is shared. */
export function bySharedNeeds(workGraph: WorkGraph, count: number): LegLoad[] {
  const line = orderByNeeds(workGraph);
  const cut = (limitMs: number): LegLoad[] | undefined => {
    let leg = new LegLoad(workGraph);
    const legs = [leg];
    for (const bundle of line) {
      const extraMs = leg.extraMs(bundle, Math.max(0, limitMs - leg.workMs));
      if (leg.bundles.size > 0 && extraMs > 0 && leg.workMs + extraMs > limitMs) {
        if (legs.push((leg = new LegLoad(workGraph))) > count) return undefined;
      }
      leg.add(bundle);
    }
    return legs;
  };

  // A binary search for the lowest limit on a leg's work that needs no more legs than there are.
  let best = cut(Infinity) ?? [];
  let [low, high] = [0, best[0]?.workMs ?? 0];
  for (let round = 0; round < SEARCH_ROUNDS; round++) {
    const middle = (low + high) / 2;
    const legs = cut(middle);
    if (legs) [best, high] = [legs, middle];
    else low = middle;
  }
  return [...best, ...emptyLegs(workGraph, count - best.length)];
}

/** Depth-first order, in the tree where each node's parent is the need that ends last. */
function orderByNeeds({ bundles }: WorkGraph): BundleNode[] {
  const below = new Map<WorkNode | undefined, WorkNode[]>();
  const reached = new Set<WorkNode>(bundles);
  for (const node of reached) {
    const need = maxBy(node.needs, ({ pathMs }) => pathMs);
    append(below, need, node);
    if (need) reached.add(need);
  }
  const places = new Map<WorkNode, number>();
  const stack = [...(below.get(undefined) ?? [])];
  for (let node = stack.pop(); node; node = stack.pop()) {
    places.set(node, places.size);
    for (const next of below.get(node) ?? []) stack.push(next);
  }
  return bundles.toSorted((a, b) => (places.get(a) ?? 0) - (places.get(b) ?? 0));
}

export function slowestMs(legs: readonly LegLoad[]): number {
  return Math.max(...legs.map(({ totalMs }) => totalMs));
}

/** Moves one bundle at a time to the leg where it adds the least penalty, while that shortens the slowest leg. */
export function improve(workGraph: WorkGraph, legs: readonly LegLoad[]): void {
  const lastStep = workGraph.steps + MAX_STEPS;
  for (let beforeMs = Infinity; slowestMs(legs) < beforeMs * (1 - MIN_GAIN);) {
    beforeMs = slowestMs(legs);
    for (const home of legs.toSorted((a, b) => b.totalMs - a.totalMs)) {
      for (const bundle of [...home.bundles]) {
        if (workGraph.steps > lastStep) return;
        if (home.bundles.size > 1) move(bundle, home, legs);
      }
    }
  }
}

function move(bundle: BundleNode, home: LegLoad, legs: readonly LegLoad[]): void {
  const penaltyBefore = penalty(home.totalMs);
  home.remove(bundle);
  // A move has to gain more than rounding could.
  let [best, least] = [home, (penaltyBefore - penalty(home.totalMs)) * 0.999];
  for (const leg of least > 0 ? legs : []) {
    if (leg === home) continue;
    const before = penalty(leg.totalMs);
    const limitMs = timeWithPenalty(before + least) - leg.totalMs;
    const extraMs = leg.extraMs(bundle, limitMs);
    if (extraMs < limitMs) [best, least] = [leg, penalty(leg.totalMs + extraMs) - before];
  }
  best.add(bundle);
}

/** The eighth power. In a sum of these the slowest leg counts most, but work saved in the others counts too. */
function penalty(ms: number): number {
  const fourth = ms * ms * (ms * ms);
  return fourth * fourth;
}

function timeWithPenalty(amount: number): number {
  return Math.sqrt(Math.sqrt(Math.sqrt(amount)));
}
