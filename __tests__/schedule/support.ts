import { Graph } from '../../src/graph/graph';
import { plainTask } from '../../src/graph/model';
import { makePolicy } from '../../src/schedule/policy';
import { simulate } from '../../src/schedule/forecast/simulate';

export const GB = 2 ** 30;
export const SERVICE = { timeoutMs: Infinity };

/** Besides a task's own keys, a spec has what was measured: `s` for seconds, `cores` and `peak`. */
export function measured(specs) {
  const tasks = Object.entries(specs).map(([id, spec]) => ({ ...plainTask(id), run: 'true', ...spec }));
  const timings = new Map(
    tasks
      .filter(({ s }) => s !== undefined)
      .map(({ id, s, cores, peak }) => [
        id,
        { durationMs: s * 1000, spreadMs: 0, runs: 1, cores, peakMemoryBytes: peak },
      ]),
  );
  return { graph: new Graph(tasks), timings };
}

/** A simulated run in which every task takes as long as it did before, or else a second. Times are seconds. */
export function learned(specs, concurrency, { cores = 2, memory = 16 * GB, skipped } = {}) {
  const { graph, timings } = measured(specs);
  const policy = makePolicy(graph, timings, concurrency, { cores, memory }, skipped);
  const { durationMs, startMs } = simulate(graph, policy, ({ s = 1 }) => s * 1000, skipped);
  return {
    policy,
    seconds: durationMs / 1000,
    starts: Object.fromEntries([...startMs].map(([id, ms]) => [id, ms / 1000])),
    first: [...startMs].filter(([, ms]) => ms === 0).map(([id]) => id),
  };
}

export function several(count, name, spec) {
  return Object.fromEntries(Array.from({ length: count }, (_, n) => [`${name}${n}`, spec]));
}
