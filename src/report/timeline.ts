import type { Analysis } from './critical-path';
import { formatCount, formatDuration, joinParts, plural } from './format';
import { gantt } from './gantt';
import { assignLanes } from './lanes';
import { maxBy, sum } from './lists';
import { blocks, code } from './markdown';
import type { Leg } from './model';
import { hasStarted, workMs } from './outcome';

const MOST_STEPS = 10;
/** The share of the run from which waiting is the thing to fix. */
const MUCH_WAITING = 0.1;
/** The share of the cores' time from which they are the limit. */
const BUSY = 0.75;

/** Where one machine's time went. Nothing, unless at least two tasks took any. */
export function timeline(run: Leg, analysis: Analysis, heading: string): string {
  const chart = gantt(run, new Set(analysis.path.map(({ id }) => id)));
  // The times of a run that stopped short say little about the next one.
  const advice = run.result === 'success' && adviceFor(run, analysis);
  return chart && blocks(`### ${heading}`, pathLine(analysis), advice && `💡 ${advice}`, chart);
}

function pathLine({ path, pathMs, waitedMs }: Analysis): string {
  const steps = path.map(({ id }) => id);
  const hidden = steps.length - MOST_STEPS;
  const shown =
    hidden > 1
      ? [
          ...steps.slice(0, MOST_STEPS / 2).map(code),
          `${formatCount(hidden)} more`,
          ...steps.slice(-MOST_STEPS / 2).map(code),
        ]
      : steps.map(code);
  return joinParts(
    [
      `**Critical path, ${formatDuration(pathMs)}:** ${shown.join(' → ')}.`,
      waitedMs >= Math.max(1, pathMs / 100) && `Waiting for a slot added **${formatDuration(waitedMs)}**.`,
    ],
    ' ',
  );
}

function adviceFor(run: Leg, { path, pathMs, waitedMs }: Analysis): string {
  const busy = sum(run.tasks, ({ cpuMs }) => cpuMs ?? 0) / (run.cores * run.durationMs);
  const usage = `${plural(run.cores, 'core')} ${run.cores === 1 ? 'was' : 'were'} ${percent(busy)} busy`;
  if (waitedMs > run.durationMs * MUCH_WAITING) {
    const gain = `could save up to ${formatDuration(waitedMs)}`;
    if (busy >= BUSY) return `More cores ${gain}: the ${usage}.`;
    if (mostAtOnce(run) < run.slots) {
      return `Loosening \`lock\`, \`weight\`, \`memory\` or \`max-parallel\` ${gain}: tasks waited though fewer than ${formatCount(run.slots)} ran at once.`;
    }
    return busy > 0
      ? `A \`concurrency\` above ${run.slots} ${gain}: the ${usage}.`
      : `More cores, or a \`concurrency\` above ${run.slots}, ${gain}.`;
  }
  const longest = maxBy(path, workMs);
  if (!longest) return '';
  const shorter = `A shorter ${code(longest.id)} would help most: it is ${percent(workMs(longest) / pathMs)} of the critical path.`;
  return busy >= BUSY ? `${shorter} More cores may help too: the ${usage}.` : shorter;
}

function mostAtOnce(run: Leg): number {
  return maxBy(assignLanes(run.tasks.filter(hasStarted), workMs), ({ lane }) => lane)?.lane ?? 0;
}

function percent(share: number): string {
  return `${Math.min(100, Math.round(share * 100) || 0)}%`;
}
