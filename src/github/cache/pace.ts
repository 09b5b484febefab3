/** GitHub allows a whole repository 200 uploads a minute. One step takes at most 90 of them. */
const BURST = 30;
const INTERVAL_MS = 1000;

/** Gives a function that books the next upload, and says how long that has to wait. */
export function uploadPace(): (nowMs: number) => number {
  let bookedUntil = -Infinity;
  return (nowMs) => {
    bookedUntil = Math.max(bookedUntil, nowMs) + INTERVAL_MS;
    return Math.max(0, bookedUntil - nowMs - BURST * INTERVAL_MS);
  };
}

/** Gives a function that runs jobs in order, at most `limit` at once. */
export function atMost(limit: number): <T>(job: () => Promise<T>) => Promise<T> {
  const waiting: (() => void)[] = [];
  let free = limit;
  return async (job) => {
    if (free > 0) free--;
    else await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      return await job();
    } finally {
      const next = waiting.shift();
      if (next) next();
      else free++;
    }
  };
}
