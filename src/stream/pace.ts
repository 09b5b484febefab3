import { setTimeout as sleep } from 'node:timers/promises';
import { uptimeMs } from '../system/clock';
import type { Task } from '../graph/model';
import { endsMidLine, splitLines } from './lines';

/** Timers fire late, and this much lateness is made up for. An idle spell earns no burst. */
const CATCH_UP_MS = 5;

/** Spreads lines or batches evenly in time. */
export class Pace {
  private readonly intervalMs: number;
  private dueMs?: number;

  constructor({ count, perMs }: NonNullable<Task['rate']>) {
    this.intervalMs = perMs / count;
  }

  /** Books the next turn, and gives the time until it. */
  book(nowMs: number): number {
    const turnMs = this.dueMs === undefined ? nowMs : Math.max(this.dueMs, nowMs - CATCH_UP_MS);
    this.dueMs = turnMs + this.intervalMs;
    return Math.max(0, turnMs - nowMs);
  }
}

export async function* paced(input: AsyncIterable<Buffer>, pace: Pace): AsyncGenerator<Buffer> {
  let midLine = false;
  for await (const bytes of input) {
    for (const part of splitLines(bytes)) {
      const waitMs = midLine ? 0 : pace.book(uptimeMs());
      if (waitMs > 0) await sleep(waitMs);
      midLine = endsMidLine(part);
      yield part;
    }
  }
}
