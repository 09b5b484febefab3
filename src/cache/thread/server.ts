// The cache's thread. Hashing, walking, storing and restoring all happen here, so the scheduler is never held up.
import type { MessagePort } from 'node:worker_threads';
import { RunCache } from '../cache';
import { asDoubt, Uncacheable } from '../doubt';
import type { RemoteCache } from '../store/transfers';
import { type Caller, connect, invoke } from './channel';
import type { HostApi, RemoteState, WorkerData } from './protocol';

function remoteThrough(call: Caller<HostApi>, state: RemoteState): RemoteCache {
  const noted = <T>([value, now]: readonly [T, RemoteState]): T => {
    Object.assign(remote, now);
    return value;
  };
  const remote: RemoteCache = {
    ...state,
    download: (prefix, file) => call('download', prefix, file).then(noted),
    upload: (key, file) => call('upload', key, file).then(noted),
  };
  return remote;
}

export function serveCache(port: MessagePort, { setup, remote }: WorkerData): void {
  const cancel = new AbortController();
  const call = connect<HostApi>(port, async (method, args) => {
    if (method === 'cancel') cancel.abort(new Uncacheable('the run was cancelled'));
    const cache = await opened;
    if (cache instanceof Error) return method === 'open' ? cache.message : undefined;
    if (method === 'mask') for (const secret of args[0] as string[]) cache.checkout.masks.add(secret);
    return ['cancel', 'mask', 'open'].includes(method) ? undefined : invoke(cache, method, args);
  });
  const opened: Promise<RunCache | Error> = RunCache.open(setup, {
    remote: remote && remoteThrough(call, remote),
    cancel: cancel.signal,
  }).catch(asDoubt);
}
