// Measures the CPU time and memory of running commands. Only Linux gives the figures.
import fs from 'node:fs';
import { uptimeMs } from '../system/clock';
import { sum } from '../system/lists';
import { type ProcessInfo, ProcessTable, readProc, readProcessInfo, readStatus } from './process-table';

export interface Usage {
  readonly cpuMs?: number;
  /** How long its threads were ready to run but had no core. */
  readonly cpuWaitMs?: number;
  readonly peakMemoryBytes?: number;
}

const SAMPLE_MS = 200;
/** The system counts CPU time in steps of 10 ms, which says too little about a command younger than this. */
const MIN_AGE_MS = 50;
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
  cpuMs = 0;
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

  usage(unsampledCpuMs: number): Usage {
    if (!this.isOldEnough) return {};
    const cpuMs = Math.round(this.cpuMs + unsampledCpuMs);
    // Threads that came and went between samples are taken to have waited as the others did.
    const cpuWaitMs = Math.round((cpuMs * this.waitedMs) / (this.ranMs + PRIOR_MS));
    return { cpuMs, cpuWaitMs: cpuWaitMs || undefined, peakMemoryBytes: this.peakMemoryBytes || undefined };
  }
}

/**
 * Samples give the memory and most of the CPU time. Node does not tell how much CPU time a child used, but the
 * system adds it to dagrun's total for its children when the child exits, so the rise in that total gives the rest.
 */
export class UsageSampler {
  private readonly running = new Map<number, Meter>();
  private readonly exited = new Map<Meter, (usage: Usage) => void>();
  private childrenCpuMs = readChildrenCpuMs();
  private timer = setTimeout(() => this.sample(), SAMPLE_MS);
  private accounting?: NodeJS.Immediate;

  constructor() {
    // Children that are no tasks, such as git, raise the total too, and must not be charged to the next task.
    if (this.childrenCpuMs !== undefined) process.on('SIGCHLD', this.onChildExit);
  }

  /** Settles just after `exit` does. */
  async measure(group: number, exit: Promise<unknown>): Promise<Usage> {
    const meter = new Meter();
    this.running.set(group, meter);
    await exit;
    this.running.delete(group);
    this.onChildExit();
    return new Promise((resolve) => this.exited.set(meter, resolve));
  }

  close(): void {
    clearTimeout(this.timer);
    process.off('SIGCHLD', this.onChildExit);
  }

  /** Node collects all exited children before it reports any, so this waits until all have been reported. */
  private readonly onChildExit = (): void => {
    this.accounting ??= setImmediate(() => this.account());
  };

  private account(): void {
    const before = this.childrenCpuMs;
    const now = (this.childrenCpuMs = readChildrenCpuMs());
    const known = before !== undefined && now !== undefined;
    const unsampledMs = known
      ? Math.max(0, now - before - sum([...this.exited.keys()], ({ cpuMs }) => cpuMs))
      : 0;
    // Commands that exited in the same instant share what their samples missed.
    for (const [meter, resolve] of this.exited)
      resolve(known ? meter.usage(unsampledMs / this.exited.size) : {});
    this.exited.clear();
    this.accounting = undefined;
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

function readChildrenCpuMs(): number | undefined {
  return readProcessInfo(process.pid)?.childrenCpuMs;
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
