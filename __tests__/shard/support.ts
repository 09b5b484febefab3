import { matrixOf } from '../../src/shard/matrix';
import { split } from '../../src/shard/split';
import { load } from '../graph/support';

/**
 * Splits a graph as `plan` does, and loads each leg as its job would.
 * @param options.seconds measured times by id
 */
export async function splitOf(text, { shards = 2, slots = 1, seconds = {}, hits = [], ...options } = {}) {
  const loaded = await load(text, options);
  const timings = Object.entries(seconds).map(([id, s]) => [
    id,
    { durationMs: s * 1000, spreadMs: 0, runs: 3 },
  ]);
  const parts = split(loaded.graph, {
    ...loaded,
    shards,
    concurrency: slots,
    machine: { cores: slots, memory: 16e9 },
    timings: new Map(timings),
    hits: new Set(hits),
  });
  const { include } = matrixOf(
    parts.legs.map(({ targets }) => targets),
    options.skip ?? '',
  );
  const jobs = await Promise.all(
    include.map(({ targets, skip = '' }) => load(text, { ...options, affected: undefined, targets, skip })),
  );
  return {
    ...parts,
    loaded,
    jobs,
    targets: include.map(({ targets }) => targets).sort(),
    selections: jobs.map(({ graph }) => graph.tasks.map(({ id }) => id).join(' ')).sort(),
    slowest: Math.max(...parts.legs.map(({ expectedMs }) => expectedMs / 1000)),
  };
}
