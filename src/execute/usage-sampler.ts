// Keeps an eye on tasks' process groups: what the running ones use, and which ended ones left something behind.
import { uptimeMs } from '../system/clock';
import { Meter, type Reading } from './meter';
import { ProcessTable } from './process-table';
import { signal } from './reaper';
import { HAS_PROCESS_GROUPS } from '../system/windows';

export interface Usage {
  cpuMs?: number;
  cpuWaitMs?: number;
  peakMemoryBytes?: number;
}

const SAMPLE_MS = 200;
/** A younger task has used too little to say anything about it. */
const MIN_AGE_MS = 50;
/** Sampling backs off to take no more than this share of one core. */
const MAX_LOAD = 0.01;

export class UsageSampler {
  readonly leftovers = new Set<number>();
  private readonly running = new Map<number, { meter: Meter; hosted: boolean }>();
  private timer = setTimeout(() => this.sample(), SAMPLE_MS);

  /**
   * The reading is filled in as the group runs.
   * @param hosted its leader is a resident, whose figures are those of earlier tasks
   */
  watch(group: number, hosted: boolean): Reading {
    const meter = new Meter(uptimeMs());
    this.running.set(group, { meter, hosted });
    return meter.reading;
  }

  /**
   * Whether anything of the group may live on after its first process.
   * @param vacated it is known that nothing does
   */
  leave(group: number, vacated: boolean): boolean {
    this.running.get(group)?.meter.end(uptimeMs());
    this.running.delete(group);
    if (!HAS_PROCESS_GROUPS) return true;
    const lives = !vacated && signal(-group, 0);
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
    let table: ProcessTable | undefined;
    for (const [group, { meter, hosted }] of this.running) {
      if (uptimeMs() - meter.startMs < MIN_AGE_MS) continue;
      table ??= new ProcessTable();
      const members = table.members({ groups: [group] }).filter(({ pid }) => !hosted || pid !== group);
      meter.sample(members, uptimeMs());
    }
    const { user, system } = process.cpuUsage(before);
    this.timer = setTimeout(() => this.sample(), Math.max(SAMPLE_MS, (user + system) / 1000 / MAX_LOAD));
  }
}

/**
 * Adds one ended command to its attempt's usage.
 * @param exactCpuMs as its parent counted it, which leaves out processes that nobody waited for
 */
export function addUsage(usage: Usage, sampled: Reading, exactCpuMs: number | undefined): void {
  const { peakMemoryBytes, waitRatio = 0 } = sampled;
  if (peakMemoryBytes) usage.peakMemoryBytes = Math.max(usage.peakMemoryBytes ?? 0, peakMemoryBytes);
  if (exactCpuMs === undefined && sampled.cpuMs === undefined) return;
  const cpuMs = Math.max(exactCpuMs ?? 0, sampled.cpuMs ?? 0);
  usage.cpuMs = (usage.cpuMs ?? 0) + cpuMs;
  // Threads that came and went between samples are taken to have waited as the others did.
  if (waitRatio > 0) usage.cpuWaitMs = (usage.cpuWaitMs ?? 0) + Math.round(cpuMs * waitRatio);
}
