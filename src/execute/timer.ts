/** Node runs a longer timer at once. This is 24 days. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export function after(ms: number, action: () => void): NodeJS.Timeout {
  return setTimeout(action, Math.min(ms, MAX_TIMER_MS));
}

/** Waits for the promise, but no longer than that. */
export async function atMost(ms: number, promise: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  await Promise.race([promise, new Promise<void>((resolve) => (timer = after(ms, resolve)))]);
  clearTimeout(timer);
}
