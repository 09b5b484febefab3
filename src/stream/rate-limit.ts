// Limits how many lines or batches a consumer gets in a given time: its `rate`.
import { setTimeout as sleep } from 'node:timers/promises';
import { uptimeMs } from '../system/clock';
import type { Task } from '../graph/model';
import { endsMidLine, splitLines } from './lines';

/** Timers fire late, and this much lateness is made up for. A longer pause does not allow a burst afterwards. */
const CATCH_UP_MS = 5;

/** Spreads lines or batches evenly in time. */
export class RateLimiter {
  private readonly intervalMs: number;
  private dueMs?: number;

  constructor({ count, perMs }: NonNullable<Task['rate']>) {
    this.intervalMs = perMs / count;
  }

  /** Reserves the next turn, and returns the time until it. */
  reserve(nowMs: number): number {
    const turnMs = this.dueMs === undefined ? nowMs : Math.max(this.dueMs, nowMs - CATCH_UP_MS);
    this.dueMs = turnMs + this.intervalMs;
    return Math.max(0, turnMs - nowMs);
  }
}

export async function* rateLimited(
  input: AsyncIterable<Buffer>,
  limiter: RateLimiter,
): AsyncGenerator<Buffer> {
  let midLine = false;
  for await (const bytes of input) {
    for (const part of splitLines(bytes)) {
      const waitMs = midLine ? 0 : limiter.reserve(uptimeMs());
      if (waitMs > 0) await sleep(waitMs);
      midLine = endsMidLine(part);
      yield part;
    }
  }
}
