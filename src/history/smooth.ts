// How one run's measurements change the history.
import type { TaskReport } from '../report/model';
import type { Timing, Timings } from '../report/timings';

/** The share of the newest run in an average, once there are a few. */
const NEWEST_WEIGHT = 0.3;
/** A spread means something from this many runs on. */
const SETTLED_RUNS = 3;
/** Differences below these change no schedule and no comment. */
const NOISE = { ms: 500, share: 0.1, cores: 0.5, bytes: 128 * 1024 * 1024 };

/** The timing of each task that ran once and passed, as if this were its only run. */
export function measure(tasks: readonly TaskReport[], history: Timings): Timings {
  const measured = new Map<string, Timing>();
  for (const task of tasks) {
    const usual = history.get(task.id);
    // A task that outgrew its memory may be killed for it in every run, unless a failure records its new peak.
    if (
      task.status === 'failure' &&
      usual &&
      (task.peakMemoryBytes ?? 0) > (usual.peakMemoryBytes ?? 0) + NOISE.bytes
    ) {
      measured.set(task.id, { ...usual, peakMemoryBytes: task.peakMemoryBytes });
    }
    if (task.status !== 'success' || task.startMs === null || task.attempts === 0 || task.flaky) continue;
    const { cpuMs, cpuWaitMs = 0, durationMs, readyAfterMs, peakMemoryBytes } = task;
    measured.set(task.id, {
      durationMs: Math.round(readyAfterMs ?? durationMs),
      spreadMs: 0,
      runs: 1,
      // Time spent waiting for a core counts, or a crowded run would make its tasks look cheap.
      cores:
        cpuMs === undefined || durationMs === 0 ? undefined : hundredths((cpuMs + cpuWaitMs) / durationMs),
      peakMemoryBytes,
    });
  }
  return measured;
}

/** The history after a run, with the most recently measured tasks first. */
export function smooth(history: Timings, measured: Timings): Timings {
  const next = new Map<string, Timing>();
  for (const [id, now] of measured) {
    const usual = history.get(id);
    next.set(id, usual ? blend(usual, now) : now);
  }
  return combine(next, history);
}

/** For each task, the first timing that any of the histories has. */
export function combine(...histories: readonly Timings[]): Timings {
  const all = new Map<string, Timing>();
  for (const history of histories) for (const [id, timing] of history) if (!all.has(id)) all.set(id, timing);
  return all;
}

function blend(usual: Timing, now: Timing): Timing {
  const toward = (from: number, to: number, count = usual.runs + 1): number =>
    from + (to - from) * Math.max(NEWEST_WEIGHT, 1 / Math.max(1, count));
  const { cores, peakMemoryBytes: bytes } = now;
  return {
    durationMs: Math.round(toward(usual.durationMs, now.durationMs)),
    spreadMs: Math.round(toward(usual.spreadMs, Math.abs(now.durationMs - usual.durationMs), usual.runs)),
    runs: usual.runs + 1,
    cores: cores === undefined ? usual.cores : hundredths(toward(usual.cores ?? cores, cores)),
    // Too low a figure ends in an out-of-memory kill, so it rises at once and falls slowly.
    peakMemoryBytes:
      bytes === undefined
        ? usual.peakMemoryBytes
        : Math.round(Math.max(bytes, toward(usual.peakMemoryBytes ?? bytes, bytes))),
  };
}

/** Whether the measurements differ enough from the history to be worth an upload. */
export function hasChanged(history: Timings, measured: Timings): boolean {
  for (const [id, now] of measured) {
    const usual = history.get(id);
    if (!usual || differs(usual, now)) return true;
  }
  return false;
}

function differs(usual: Timing, now: Timing): boolean {
  const apart = (field: keyof Timing, noise: number): boolean => {
    const before = usual[field] ?? 0;
    return Math.abs((now[field] ?? before) - before) > Math.max(noise, before * NOISE.share);
  };
  const isLong = usual.durationMs > 2 * NOISE.ms;
  return (
    apart('durationMs', Math.max(NOISE.ms, usual.spreadMs)) ||
    apart('peakMemoryBytes', NOISE.bytes) ||
    (isLong && (usual.runs < SETTLED_RUNS || apart('cores', NOISE.cores)))
  );
}

function hundredths(value: number): number {
  return Math.round(value * 100) / 100;
}
