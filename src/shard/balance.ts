// Chooses among several partitions by running their legs on the real scheduler, with a simulated clock.
import type { Graph } from '../graph/graph';
import { sum } from '../system/lists';
import type { Bundle } from './bundles';
import type { Costs } from './costs';
import { Partitioner } from './partition';

export interface Assignment {
  /** All that the leg runs, prerequisites included. */
  readonly ids: Set<string>;
  readonly expectedMs: number;
}

/** Gives at most `count` legs, none of them empty. */
export function balance(graph: Graph, bundles: readonly Bundle[], costs: Costs, count: number): Assignment[] {
  const partitioner = new Partitioner(graph, bundles, costs, count);
  const partitions = [partitioner.longestFirst(), partitioner.bySharedNeeds(), partitioner.roundRobin()];
  const simulated = partitions.map((legs) =>
    legs
      .filter((ids) => ids.size > 0)
      .map((ids) => ({ ids, expectedMs: costs.legMs(ids) }))
      .sort((a, b) => b.expectedMs - a.expectedMs),
  );
  const slowestMs = ([slowest]: Assignment[]): number => slowest?.expectedMs ?? 0;
  const machineMs = (legs: Assignment[]): number => sum(legs, ({ expectedMs }) => expectedMs);
  return simulated.sort((a, b) => slowestMs(a) - slowestMs(b) || machineMs(a) - machineMs(b))[0] ?? [];
}
