// Keeps an eye on tasks' process groups: what the running ones use, and which ended ones left something behind.
import { ProcessTable } from './process-table';
import { signal } from './reaper';
import { WINDOWS } from './windows';

export interface Usage {
  cpuMs?: number;
  peakMemoryBytes?: number;
}

const SAMPLE_MS = 200;
/** Sampling backs off to take no more than this share of one core. */
const MAX_LOAD = 0.01;

export class Watcher {
  readonly leftovers = new Set<number>();
  private readonly running = new Map<number, Usage>();
  private timer = setTimeout(() => this.sample(), SAMPLE_MS);

  /** The usage is filled in as the group runs. */
  watch(group: number): Usage {
    const usage = {};
    this.running.set(group, usage);
    return usage;
  }

  /** Whether the group lives on after its first process. */
  leave(group: number): boolean {
    this.running.delete(group);
    const lives = !WINDOWS && signal(-group, 0);
    if (lives) this.leftovers.add(group);
    return lives;
  }

  close(): void {
    clearTimeout(this.timer);
  }

  private sample(): void {
    const before = process.cpuUsage();
    // Forgotten soon, because the number of a group that has ended may go to a stranger.
    for (const group of this.leftovers) if (!signal(-group, 0)) this.leftovers.delete(group);
    const table = new ProcessTable();
    for (const [group, usage] of this.running) {
      const members = table.members({ groups: [group] });
      if (members.length === 0) continue;
      const total = (key: 'cpuMs' | 'memoryBytes'): number =>
        members.reduce((sum, member) => sum + member[key], 0);
      usage.cpuMs = Math.max(usage.cpuMs ?? 0, total('cpuMs'));
      usage.peakMemoryBytes = Math.max(usage.peakMemoryBytes ?? 0, total('memoryBytes'));
    }
    const { user, system } = process.cpuUsage(before);
    this.timer = setTimeout(() => this.sample(), Math.max(SAMPLE_MS, (user + system) / 1000 / MAX_LOAD));
  }
}
