// Measures the CPU time and memory of running commands. Only Linux gives the figures.
import fs from 'node:fs';
import { uptimeMs } from '../system/clock';
import { sum } from '../system/lists';
import type { Exit } from './launcher';
import { type ProcessInfo, ProcessTable, readProc, readStatus } from './process-table';

export interface Usage {
  readonly cpuMs?: number;
  /** How long its threads were ready to run but had no core. */
  readonly cpuWaitMs?: number;
  readonly peakMemoryBytes?: number;
}

const SAMPLE_MS = 200;
/** The system counts CPU time in steps of 10 ms, which says too little about a command younger than this. */
const MIN_AGE_MS = 50;
/** Samples alone would make a shorter command look idle. */
const MIN_SAMPLED_MS = 3 * SAMPLE_MS;
/** Sampling slows down so as to take no more than this share of one core. */
const MAX_LOAD = 0.01;
/** Added to the time that threads ran, so that a few unlucky milliseconds do not stand for the whole task. */
const PRIOR_MS = 10;

/** The usage of commands that ran one after the other. */
export function addUsage(a: Usage, b: Usage): Usage {
  const combine = (key: keyof Usage, how: (x: number, y: number) => number): number | undefined =>
    (a[key] ?? b[key]) === undefined ? undefined : how(a[key] ?? 0, b[key] ?? 0);
  return {
    cpuMs: combine('cpuMs', (x, y) => x + y),
    cpuWaitMs: combine('cpuWaitMs', (x, y) => x + y),
    peakMemoryBytes: combine('peakMemoryBytes', Math.max),
  };
}

/** The samples of one command's process tree. */
class Meter {
  private cpuMs = 0;
  private readonly startMs = uptimeMs();
  private peakMemoryBytes = 0;
  private threads = new Map<string, ThreadTimes>();
  private ranMs = 0;
  private waitedMs = 0;

  get isOldEnough(): boolean {
    return uptimeMs() - this.startMs >= MIN_AGE_MS;
  }

  sample(members: readonly ProcessInfo[]): void {
    const cpuMs = sum(members, ({ ownCpuMs, childrenCpuMs }) => ownCpuMs + childrenCpuMs);
    // Anonymous memory only: the programs and libraries that processes share would count many times over.
    const memoryBytes = sum(members, ({ pid }) => readStatus(pid, 'RssAnon') * 1024);
    this.cpuMs = Math.max(this.cpuMs, cpuMs);
    this.peakMemoryBytes = Math.max(this.peakMemoryBytes, memoryBytes);
    const threads = new Map(members.flatMap(({ pid }) => threadTimes(pid)));
    for (const [thread, { ranMs, waitedMs }] of threads) {
      const before = this.threads.get(thread);
      this.ranMs += Math.max(0, ranMs - (before?.ranMs ?? 0));
      this.waitedMs += Math.max(0, waitedMs - (before?.waitedMs ?? 0));
    }
    this.threads = threads;
  }

  usage(exit: Exit): Usage {
    const ageMs = uptimeMs() - this.startMs;
    const peakMemoryBytes = this.peakMemoryBytes || undefined;
    const known = exit.cpuMs === undefined ? this.cpuMs > 0 && ageMs >= MIN_SAMPLED_MS : ageMs >= MIN_AGE_MS;
    if (!known) return { peakMemoryBytes };
    // Both are too low: samples miss the last moments, and the launcher misses processes that were not waited for.
    const cpuMs = Math.max(this.cpuMs, exit.cpuMs ?? 0);
    // Threads that came and went between samples are taken to have waited as the others did.
    const cpuWaitMs = Math.round((cpuMs * this.waitedMs) / (this.ranMs + PRIOR_MS));
    return { cpuMs, cpuWaitMs: cpuWaitMs || undefined, peakMemoryBytes };
  }
}

export class UsageSampler {
  private readonly running = new Map<number, Meter>();
  private timer = setTimeout(() => this.sample(), SAMPLE_MS);

  /** Samples the process group until `exit` settles. */
  async measure(group: number, exit: Promise<Exit>): Promise<Usage> {
    const meter = new Meter();
    this.running.set(group, meter);
    const usage = meter.usage(await exit);
    this.running.delete(group);
    return usage;
  }

  close(): void {
    clearTimeout(this.timer);
  }

  private sample(): void {
    const startMs = uptimeMs();
    const before = process.cpuUsage();
    let table: ProcessTable | undefined;
    for (const [group, meter] of this.running) {
      if (meter.isOldEnough) meter.sample((table ??= new ProcessTable()).members({ groups: [group] }));
    }
    // The process's CPU time includes its other threads, and the elapsed time includes waiting for a core.
    const { user, system } = process.cpuUsage(before);
    const costMs = Math.min((user + system) / 1000, uptimeMs() - startMs);
    this.timer = setTimeout(() => this.sample(), Math.max(SAMPLE_MS, costMs / MAX_LOAD));
  }
}

interface ThreadTimes {
  readonly ranMs: number;
  readonly waitedMs: number;
}

function threadTimes(pid: number): [string, ThreadTimes][] {
  try {
    return fs.readdirSync(`/proc/${pid}/task`).map((thread) => {
      const [ranNs = 0, waitedNs = 0] = readProc(pid, `task/${thread}/schedstat`).split(' ').map(Number);
      return [thread, { ranMs: ranNs / 1e6, waitedMs: waitedNs / 1e6 }];
    });
  } catch {
    // The process has just ended.
    return [];
  }
}
