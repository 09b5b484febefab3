// Real time. The scheduler has none of it.

/** Node runs a longer timer at once. This is 24 days. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Since this process started. Not `performance.now`, which has a module to load first. */
export function uptimeMs(): number {
  return process.uptime() * 1000;
}

export function after(ms: number, action: () => void): NodeJS.Timeout {
  return setTimeout(action, Math.max(0, Math.min(ms, MAX_TIMER_MS)));
}

/** Waits for the promise, but no longer than that. Gives whether it came in time. */
export async function comesWithin(ms: number, promise: Promise<unknown>): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<boolean>((resolve) => (timer = after(ms, () => resolve(false))));
  return Promise.race([promise.then(() => true), late]).finally(() => clearTimeout(timer));
}
