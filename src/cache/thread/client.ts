// The main thread's end of the cache.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Masks } from '../../log/masks';
import type { Cancellation } from '../../system/cancellation';
import { entryInDist } from '../../system/dist';
import type { CacheSetup, Findings, Lookup, Preparation, TaskCache } from '../model';
import type { RemoteCache } from '../store/transfers';
import { connect, invoke } from './channel';
import type { RemoteState, WorkerApi, WorkerData } from './protocol';

export interface CacheClientHost extends Cancellation {
  readonly remote?: RemoteCache;
  readonly masks: Masks;
}

/** Keys are folded along the graph, and a chain can have tens of thousands of tasks. */
const STACK_MB = 256;
/** Node lets it grow to about 200 MB, which makes this thread no faster. */
const YOUNG_GENERATION_MB = 16;
const RUN: Lookup = { kind: 'run' };
const AS_IT_IS: Preparation = { withheld: [] };
const NO_FINDINGS: Findings = { notices: [], races: [] };

function stateOf({ readable, writable, refs, job, run }: RemoteCache): RemoteState {
  return { readable, writable, refs, job, run };
}

/** Starts the cache's thread. It has a bundle of its own, beside those of the Action and the command line. */
export function openCache(setup: CacheSetup, { remote, masks, cancel, abandon }: CacheClientHost): TaskCache {
  const workerData: WorkerData = { setup, remote: remote && stateOf(remote) };
  const worker = new Worker(entryInDist('cache'), {
    workerData,
    resourceLimits: { stackSizeMb: STACK_MB, maxYoungGenerationSizeMb: YOUNG_GENERATION_MB },
  });
  const lost = new Promise<never>((_, reject) => worker.on('error', reject));
  const call = connect<WorkerApi>(
    worker,
    async (method, args) => remote && [await invoke(remote, method, args), stateOf(remote)],
    lost,
  );
  const trouble = call('open');
  let masked = 0;
  /** A mistake of ours in a call that nobody waits for. */
  let failure: Promise<unknown> | undefined;
  const unawaited = (result: Promise<unknown>): void => void result.catch(() => (failure ??= result));
  const cancelled = once(cancel, 'abort').then(() => unawaited(call('cancel')));
  const abandoned = once(abandon, 'abort');
  unawaited(trouble);

  /** Gives `otherwise` if the cache cannot be used, or once `stopped` has settled. */
  const ask = async <T>(
    send: () => Promise<T | undefined>,
    stopped: Promise<unknown>,
    otherwise: T,
  ): Promise<T> => {
    const { secrets } = masks;
    if (secrets.length > masked) unawaited(call('mask', secrets.slice(masked)));
    masked = secrets.length;
    const answer = send();
    unawaited(answer);
    return (await Promise.race([answer, stopped.then(() => otherwise)])) ?? otherwise;
  };
  return {
    lookup: (id, env) =>
      cancel.aborted ? Promise.resolve(RUN) : ask(() => call('lookup', id, env), cancelled, RUN),
    beforeAttempt: (id, env) =>
      cancel.aborted
        ? Promise.resolve(AS_IT_IS)
        : ask(() => call('beforeAttempt', id, env), cancelled, AS_IT_IS),
    afterAttempt: (id, end) => ask(() => call('afterAttempt', id, end), cancelled, undefined),
    afterTask(id, end) {
      unawaited(ask(() => call('afterTask', id, end), cancelled, undefined));
      return Promise.resolve();
    },
    seenFiles: (id) => ask(() => call('seenFiles', id), cancelled, undefined),
    findings: () => ask(() => call('findings'), cancelled, NO_FINDINGS),
    async close() {
      try {
        const warnings = await ask(() => call('close'), abandoned, []);
        await failure;
        const reason = abandon.aborted ? undefined : await trouble;
        return reason === undefined ? warnings : [`The cache was not used: ${reason}.`];
      } finally {
        void worker.terminate();
      }
    },
  };
}
