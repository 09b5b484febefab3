export { REMOTE_ARGUMENT } from './protocol';

/** Runs the transfer process. Only that process pays for loading the cache library. */
export async function serveRemote(): Promise<void> {
  const { serveTransfers } = await import('./transfers');
  serveTransfers();
}
