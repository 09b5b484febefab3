// What the two threads say to each other.
import type { CacheSetup, TaskCache } from '../model';
import type { RemoteCache } from '../store/transfers';

export type RemoteState = Omit<RemoteCache, 'download' | 'upload'>;

export interface WorkerData {
  readonly setup: CacheSetup;
  readonly remote?: RemoteState;
}

export interface WorkerApi extends TaskCache {
  /** Gives the reason if the cache cannot be used at all. */
  open(): string | undefined;
  mask(secrets: readonly string[]): void;
  cancel(): void;
}

/** The cache service is reached through the main thread. Each answer says what the service still allows. */
export interface HostApi {
  download(prefix: string, file: string): Promise<readonly [key: string | undefined, RemoteState]>;
  upload(key: string, file: string): Promise<readonly [isTaken: boolean, RemoteState]>;
}
