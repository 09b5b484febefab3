// Which tasks were running when a file changed. Times are those of the file system, whose clock lags Node's.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

export interface Interval {
  readonly startMs: number;
  /** Of its latest attempt. */
  readonly lastStartMs: number;
  endMs: number;
}

const MOST_TICK_WAITS = 30;

/** Whether a file's time is at or after the moment. Some file systems round down to one or two seconds. */
export function isSince(timeMs: number, momentMs: number): boolean {
  return timeMs + (timeMs % 1000 === 0 ? 2000 : 0) >= momentMs;
}

export function isDuring(timeMs: number, { startMs, endMs }: Interval): boolean {
  return isSince(timeMs, startMs) && timeMs <= endMs;
}

export class Timeline {
  /** No task of the run has written anything before this. */
  startMs = Infinity;
  private readonly intervals = new Map<string, Interval>();
  /** A file with no name, touched to read the clock. */
  private readonly marker: number;

  constructor(temporaryFolder: string) {
    const file = `${temporaryFolder}/dagrun-${randomUUID()}`;
    this.marker = fs.openSync(file, 'wx', 0o600);
    fs.unlinkSync(file);
  }

  /** Waits for the clock's next step, so that every earlier write has an earlier time and no later one does. */
  async nextTick(): Promise<number> {
    const before = this.now();
    for (let waits = 0; this.now() === before && waits < MOST_TICK_WAITS; waits++) await sleep(1);
    return this.now();
  }

  /** The interval of a task covers all its attempts. */
  started(id: string, atMs: number): void {
    this.intervals.set(id, {
      startMs: this.intervals.get(id)?.startMs ?? atMs,
      lastStartMs: atMs,
      endMs: Infinity,
    });
  }

  ended(id: string): void {
    const interval = this.intervals.get(id);
    if (interval) interval.endMs = this.now();
  }

  of(id: string): Interval | undefined {
    return this.intervals.get(id);
  }

  wasRunning(id: string, timeMs: number): boolean {
    const interval = this.intervals.get(id);
    return interval !== undefined && isDuring(timeMs, interval);
  }

  runningAt(timeMs: number): string[] {
    return [...this.intervals].filter(([, interval]) => isDuring(timeMs, interval)).map(([id]) => id);
  }

  now(): number {
    fs.writeSync(this.marker, '.', 0);
    return fs.fstatSync(this.marker).mtimeMs;
  }
}
