// A task's result, and the run's, in one line each.
import { formatDuration, joinParts, plural } from '../system/format';
import type { Report, Status, TaskReport } from '../report/model';
import { countsOf } from '../report/outcome';
import { oneLine } from '../report/text';
import type { Style } from './log';

export const STYLES: Readonly<Record<Status, Style>> = {
  success: 'green',
  cached: 'green',
  failure: 'red',
  skipped: 'dim',
  cancelled: 'yellow',
};

const MARKS: Readonly<Record<Status, string>> = {
  success: '✓',
  cached: '✓',
  failure: '✗',
  skipped: '-',
  cancelled: '■',
};
const WORDS: Readonly<Record<Status, string>> = {
  success: 'passed',
  cached: 'cached',
  failure: 'failed',
  skipped: 'skipped',
  cancelled: 'cancelled',
};

export function label({ id, name }: Pick<TaskReport, 'id' | 'name'>): string {
  return name === id ? id : `${oneLine(name)} [${id}]`;
}

export function headline(task: TaskReport): string {
  const { status, reason, attempts } = task;
  const word = status === 'success' || task.cause?.type === 'cancelled-by' ? '' : ` ${WORDS[status]}`;
  const why = reason === '' || status === 'cached' ? '' : `: ${oneLine(reason)}`;
  const notes = joinParts(
    [
      attempts > 0 && formatDuration(task.durationMs),
      status === 'failure' && attempts > 1 && plural(attempts, 'attempt'),
      task.tolerated && 'continue-on-error',
    ],
    ', ',
  );
  return `${MARKS[status]} ${label(task)}${word}${why}${notes && ` (${notes})`}`;
}

export function verdict({ result, tasks, durationMs }: Report): string {
  const counts = countsOf(tasks)
    .map(({ text }) => text)
    .reverse();
  const outcome = { success: 'Passed in', failure: 'Failed after', cancelled: 'Cancelled after' }[result];
  return `${MARKS[result]} ${outcome} ${formatDuration(durationMs)}: ${joinParts(counts, ', ') || 'no tasks to run'}`;
}
