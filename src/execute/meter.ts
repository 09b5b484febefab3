// What one process tree uses, worked out from samples of it.
import fs from 'node:fs';
import { sum } from '../system/lists';
import type { ProcessInfo } from './proc';

export interface Reading {
  cpuMs?: number;
  /** How long its threads were ready but had no core, for each millisecond that they had one. */
  waitRatio?: number;
  peakMemoryBytes?: number;
}

interface ThreadTimes {
  readonly ranMs: number;
  readonly waitedMs: number;
}

/** Samples say how much CPU a process used only if they reach this far into its life. */
const MIN_COVERAGE = 2 / 3;
/** Keeps a few unlucky milliseconds from standing for the whole task. */
const PRIOR_MS = 10;

export class Meter {
  readonly reading: Reading = {};
  private threads = new Map<string, ThreadTimes>();
  private ranMs = 0;
  private waitedMs = 0;
  private sampledMs = 0;

  constructor(readonly startMs: number) {}

  sample(members: readonly ProcessInfo[], nowMs: number): void {
    if (members.length === 0) return;
    this.sampledMs = nowMs - this.startMs;
    for (const [figure, part] of [
      ['cpuMs', 'cpuMs'],
      ['peakMemoryBytes', 'memoryBytes'],
    ] as const) {
      const total = sum(members, (member) => member[part]);
      this.reading[figure] = Math.max(this.reading[figure] ?? 0, total);
    }
    const threads = new Map(members.flatMap(({ pid }) => threadTimes(pid)));
    for (const [thread, { ranMs, waitedMs }] of threads) {
      const before = this.threads.get(thread);
      this.ranMs += Math.max(0, ranMs - (before?.ranMs ?? 0));
      this.waitedMs += Math.max(0, waitedMs - (before?.waitedMs ?? 0));
    }
    this.threads = threads;
    this.reading.waitRatio = this.waitedMs / (this.ranMs + PRIOR_MS);
  }

  end(nowMs: number): void {
    // A busy task would pass for one that waits.
    if (this.sampledMs < (nowMs - this.startMs) * MIN_COVERAGE) this.reading.cpuMs = undefined;
  }
}

function threadTimes(pid: number): [string, ThreadTimes][] {
  const times: [string, ThreadTimes][] = [];
  try {
    for (const thread of fs.readdirSync(`/proc/${pid}/task`)) {
      const text = fs.readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8');
      const [ranNs = 0, waitedNs = 0] = text.split(' ').map(Number);
      times.push([thread, { ranMs: ranNs / 1e6, waitedMs: waitedNs / 1e6 }]);
    }
  } catch {
    // It has just ended, or this kernel keeps no such figures.
  }
  return times;
}
