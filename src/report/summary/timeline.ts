import { advise } from './advice';
import type { Analysis } from '../critical-path';
import { formatCount, formatDuration, joinParts } from '../../system/format';
import { gantt } from './gantt';
import { legName, slowestOf } from '../legs';
import type { ShortName } from './levels';
import { blocks, code, LINE_BREAK } from '../markdown';
import type { Leg, UnusedNeed } from '../model';

const STEPS_AT_EACH_END = 4;
const MOST_UNUSED_NEEDS = 10;
/** Less is only the cost of starting processes. */
const LEAST_WAIT_MS = 50;

/**
 * Where one machine's time went. Nothing, unless at least two tasks took any.
 * @param runs all the legs, of which `run` is the slowest
 */
export function timeline(run: Leg, analysis: Analysis, runs: readonly Leg[], shortName: ShortName): string {
  const named = run.tasks.map((task) => ({ ...task, name: shortName(task) }));
  const chart = gantt(named, new Set(analysis.path.map(({ id }) => id)));
  if (!chart) return '';
  const { pathMs, waitedMs } = analysis;
  const runnerUp = slowestOf(runs.filter((other) => other !== run));
  const heading = runnerUp ? `Timeline of the slowest: ${legName(run, runs.indexOf(run))}` : 'Timeline';
  const facts = [
    `**Critical path, ${formatDuration(pathMs)}:** ${chain(analysis.path.map(shortName))}`,
    waitedMs >= Math.max(LEAST_WAIT_MS, pathMs / 100) &&
      `**Waiting for a slot, a lock or memory** added ${formatDuration(waitedMs)}.`,
    // The times of a run that stopped short say little about the next one.
    run.result === 'success' && advise(run, analysis),
    ...(run.unusedNeeds ?? []).slice(0, MOST_UNUSED_NEEDS).map(unusedNeed),
    runnerUp && `The next slowest leg took ${formatDuration(runnerUp.durationMs)}.`,
  ];
  return blocks(`### ${heading}`, joinParts(facts, LINE_BREAK), chart);
}

function unusedNeed({ task, need, savesMs }: UnusedNeed): string {
  return `✂️ ${code(task)} needs ${code(need)}, but used no file or value of it. Dropping that would save up to ${formatDuration(savesMs)}.`;
}

function chain(names: readonly string[]): string {
  const hidden = names.length - 2 * STEPS_AT_EACH_END;
  if (hidden < 2) return names.map(code).join(' → ');
  return `${chain(names.slice(0, STEPS_AT_EACH_END))} → ${formatCount(hidden)} more → ${chain(names.slice(-STEPS_AT_EACH_END))}`;
}
