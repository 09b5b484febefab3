// Stands in for the cache when it is off. It only tells other runs in this checkout where its tasks write.
import { byId } from '../system/lists';
import { asDoubt } from './doubt';
import type { CacheSetup, TaskCache } from './model';
import { OtherRuns } from './outputs/other-runs';

export function withoutCache(setup: CacheSetup): TaskCache {
  const [otherRuns, tasks] = [new OtherRuns(setup), byId(setup.tasks)];
  const ends = new Map<string, () => void>();
  /** A temporary folder that cannot be written must not stop a run that wants no cache. */
  const quietly = <T>(step: () => void, result: T): Promise<T> => {
    try {
      step();
    } catch (error) {
      asDoubt(error);
    }
    return Promise.resolve(result);
  };
  const announce = (id: string): void => {
    const task = tasks.get(id);
    if (task && !ends.has(id)) ends.set(id, otherRuns.announce(task));
  };
  return {
    lookup: () => Promise.resolve({ kind: 'run' }),
    beforeAttempt: (id) => quietly(() => announce(id), { withheld: [] }),
    afterAttempt: () => Promise.resolve(undefined),
    afterTask: (id) => quietly(() => ends.get(id)?.(), undefined),
    seenFiles: () => Promise.resolve(undefined),
    findings: () => Promise.resolve({ notices: [], races: [] }),
    close: () => quietly(() => otherRuns.close(), []),
  };
}
