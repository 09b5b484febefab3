// Results in the log: a line for each task, and at the end every failure once more and the run's result.
import { formatDuration, joinParts, listSome, plural } from '../system/format';
import type { Report, Status, TaskReport, TaskTexts } from '../report/model';
import { countsOf, failedOf } from '../report/outcome';
import { describeRaces } from '../report/races';
import { oneLine } from '../report/text';
import type { Log, Style } from './log';

/** The runner shows ten error annotations a step, and more excerpts than that would bury the list of failures. */
const MOST_IN_FULL = 10;

export const STATUSES: Readonly<Record<Status, { mark: string; style: Style }>> = {
  success: { mark: '✓', style: 'green' },
  cached: { mark: '✓', style: 'green' },
  failure: { mark: '✗', style: 'red' },
  skipped: { mark: '-', style: 'dim' },
  cancelled: { mark: '■', style: 'yellow' },
};

export function label({ id, name }: Pick<TaskReport, 'id' | 'name'>): string {
  return name === id ? id : `${oneLine(name)} [${id}]`;
}

export function headline(task: TaskReport): string {
  const { status, reason, attempts } = task;
  const word =
    status === 'success' || task.cause?.type === 'cancelled-by'
      ? ''
      : ` ${status === 'failure' ? 'failed' : status}`;
  const why = reason === '' || status === 'cached' ? '' : `: ${oneLine(reason)}`;
  const notes = joinParts(
    [
      attempts > 0 && formatDuration(task.durationMs),
      status === 'failure' && attempts > 1 && plural(attempts, 'attempt'),
      task.tolerated && 'continue-on-error',
      status === 'success' && task.cache?.miss !== undefined && `cache miss: ${oneLine(task.cache.miss)}`,
    ],
    ', ',
  );
  return `${STATUSES[status].mark} ${label(task)}${word}${why}${notes && ` (${notes})`}`;
}

/** Indented behind a bar, so that problem matchers don't report the lines a second time. */
export function quoted(excerpt: string): string {
  return excerpt.replace(/^/gm, '  │ ');
}

export function recap(log: Log, report: Report, failures: TaskTexts['failures']): void {
  const races = describeRaces(report.races ?? [], oneLine);
  for (const race of races.slice(0, MOST_IN_FULL)) log.annotate('warning', race);
  const failed = failedOf(report.tasks);
  if (failed.length > 0) log.line('');
  for (const task of failed.slice(0, MOST_IN_FULL)) {
    if (log.github) log.annotate(task.tolerated ? 'warning' : 'error', headline(task));
    else log.line(headline(task), task.tolerated ? 'yellow' : 'red');
    const { excerpt, rerun } = failures.get(task.id) ?? {};
    if (excerpt) log.line(quoted(excerpt));
    if (rerun) log.line(`  To run it again: ${rerun}`, 'dim');
    const blocked = report.tasks.filter(({ blockedBy }) => blockedBy === task.id);
    if (blocked.length > 0)
      log.line(`  Not finished because of it: ${listSome(blocked, 8, ({ id }) => id)}`, 'dim');
  }
  for (const task of failed.slice(MOST_IN_FULL)) log.line(headline(task), task.tolerated ? 'yellow' : 'red');
  log.line(resultLine(report), STATUSES[report.result].style);
}

function resultLine({ result, tasks, durationMs }: Report): string {
  const counts = countsOf(tasks)
    .map(({ text }) => text)
    .reverse();
  const outcome = { success: 'Passed in', failure: 'Failed after', cancelled: 'Cancelled after' }[result];
  return `${STATUSES[result].mark} ${outcome} ${formatDuration(durationMs)}: ${joinParts(counts, ', ') || 'no tasks to run'}`;
}
