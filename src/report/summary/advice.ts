import type { Analysis } from '../critical-path';
import { formatDuration, joinParts, plural } from '../../system/format';
import { sum } from '../../system/lists';
import { code } from '../markdown';
import type { Leg, TaskReport } from '../model';
import { hasStarted, workMs } from '../outcome';

/** The share of the run from which waiting is the thing to fix. */
const MUCH_WAITING = 0.1;
/** The share of the cores' time from which they are the limit. */
const BUSY = 0.75;
/** The share of the critical path from which a gain is worth naming. */
const WORTH_SHORTENING = 0.05;

/** One line on what would make the run shorter. */
export function advise(run: Leg, analysis: Analysis): string {
  const { waitedMs } = analysis;
  const busy = busyShare(run);
  const usage = `${plural(run.cores, 'core')} ${run.cores === 1 ? 'was' : 'were'} ${percent(busy ?? 0)} busy`;
  const outOfCores = busy !== undefined && busy >= BUSY;
  if (waitedMs > run.durationMs * MUCH_WAITING) {
    const gain = `could save up to ${formatDuration(waitedMs)}`;
    if (outOfCores) return `💡 More cores ${gain}: the ${usage}.`;
    if (!waitedWhileFull(run, run.slots, () => 1)) {
      // Under `auto`, a task that keeps a core busy may take more than one slot.
      if (waitedWhileFull(run, run.cores * BUSY, coresOf)) {
        return `💡 More cores ${gain}: tasks waited while the ${plural(run.cores, 'core')} had work.`;
      }
      return `💡 Tasks waited while slots were free: easing \`lock\`, \`weight\`, \`memory\` or \`max-parallel\`, or a larger machine, ${gain}.`;
    }
    return busy === undefined
      ? `💡 More cores, or a higher \`concurrency\`, ${gain}.`
      : `💡 A higher \`concurrency\` ${gain}: the ${usage}.`;
  }
  const shorter = whatToShorten(run, analysis);
  return outOfCores ? `${shorter} More cores may help too: the ${usage}.` : shorter;
}

function whatToShorten({ tasks }: Leg, { bottleneck, pathMs }: Analysis): string {
  if (!bottleneck || bottleneck.gainMs <= pathMs * WORTH_SHORTENING)
    return '💡 Shortening any one task would gain little.';
  const { task, gainMs } = bottleneck;
  const others = joinParts(
    [
      // A batch's wait for a slot is part of its task's time.
      (task.stream?.batches ?? 0) > 1 && ', or more of its batches at once',
      // A slow consumer slows its producer, and the times cannot tell that from a slow producer.
      tasks.some(({ stdin }) => stdin?.includes(task.id)) && ', or a faster reader of its output',
    ],
    '',
  );
  return `💡 A shorter ${code(task.id)}${others && `${others},`} would help most, by up to ${formatDuration(gainMs)}.`;
}

/** Unknown unless nearly all of the work was measured. */
function busyShare({ tasks, cores, durationMs }: Leg): number | undefined {
  const measured = tasks.filter(({ cpuMs }) => cpuMs !== undefined);
  if (sum(measured, workMs) < 0.9 * sum(tasks, workMs)) return undefined;
  return sum(measured, ({ cpuMs = 0 }) => cpuMs) / (cores * durationMs);
}

function coresOf({ cpuMs = 0, durationMs }: TaskReport): number {
  return cpuMs / Math.max(1, durationMs);
}

/** Whether the running tasks used all of a resource, such as slots, for most of the time that some task waited. */
function waitedWhileFull({ tasks }: Leg, all: number, taken: (task: TaskReport) => number): boolean {
  const changes = tasks.filter(hasStarted).flatMap((task) => [
    { atMs: task.startMs - (task.queuedMs ?? 0), waiting: 1, running: 0 },
    { atMs: task.startMs, waiting: -1, running: taken(task) },
    { atMs: task.startMs + workMs(task), waiting: 0, running: -taken(task) },
  ]);
  let [nowMs, waiting, running, balanceMs] = [0, 0, 0, 0];
  for (const change of changes.sort((a, b) => a.atMs - b.atMs)) {
    if (waiting > 0) balanceMs += (change.atMs - nowMs) * (running >= all ? 1 : -1);
    nowMs = change.atMs;
    waiting += change.waiting;
    running += change.running;
  }
  return balanceMs >= 0;
}

function percent(share: number): string {
  return `${Math.min(100, Math.round(share * 100) || 0)}%`;
}
