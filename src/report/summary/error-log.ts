import { stripVTControlCharacters } from 'node:util';
import { formatCount, formatDuration, joinParts, plural } from '../../system/format';
import { legOf } from '../legs';
import { nameSome } from './level-table';
import { groupBy, type Some } from '../../system/lists';
import { andMore, blocks, code, details, fenced, prose, fitting, taskLabel } from '../markdown';
import type { Report, TaskReport, TaskTexts } from '../model';
import { hasStarted, iconOf, worstFirst } from '../outcome';
import { cutAtSpace, linesOf } from '../text';

const MOST_ENTRIES = 25;
const MOST_UNFOLDED = 3;
const MOST_LINES = 50;
const MOST_NAMES = 10;
const BYTES_PER_TAIL = 50_000;
const BYTES_FOR_TAILS = 300_000;
const BYTES_FOR_THE_REST = 150_000;

/** Each failure with its cause, the end of its output and what it held up. */
export function errorLog(report: Report, tails: TaskTexts['tails']): string {
  const { tasks } = report;
  const failed = worstFirst(tasks.filter(({ status }) => status === 'failure'));
  if (failed.length === 0) return '';
  const blocked = groupBy(tasks, ({ blockedBy }) => blockedBy);
  // Tasks that failed without starting, as those of a missing leg do, have nothing but their reason to tell.
  const alike = (task: TaskReport): unknown =>
    hasStarted(task) || tails.get(task.id) || blocked.has(task.id) ? task : `${iconOf(task)}${task.reason}`;
  const groups = [...groupBy(failed, alike).values()];

  const shown = groups.slice(0, MOST_ENTRIES);
  const tailBytes = Math.min(BYTES_PER_TAIL, Math.floor(BYTES_FOR_TAILS / shown.length));
  const entries = shown.map((group, index) => {
    const lines = lastLines(tails.get(group[0].id) ?? '', tailBytes);
    const output = lines.length > 0 && fenced('text', lines.join('\n'));
    return blocks(
      cause(group, report),
      output && index >= MOST_UNFOLDED ? details('The end of its output', output) : output,
      consequences(blocked.get(group[0].id) ?? []),
    );
  });
  return blocks('### Errors', ...entries, theRest(groups.slice(MOST_ENTRIES).flat()));
}

function cause(group: Some<TaskReport>, report: Report): string {
  const [task] = group;
  const why = joinParts([
    prose(task.reason, 1000) || 'failed',
    hasStarted(task) && `ran for ${formatDuration(task.durationMs)}`,
    group.length === 1 && legOf(task, report),
    task.attempts > 1 && plural(task.attempts, 'attempt'),
    task.tolerated && `allowed by ${code('continue-on-error')}`,
  ]);
  const who = group.length === 1 ? taskLabel(task) : nameSome(group, MOST_NAMES);
  return `#### ${iconOf(task)} ${who}\n\n**Why:** ${why}`;
}

function consequences(blocked: readonly TaskReport[]): string {
  return [...groupBy(blocked, ({ status }) => (status === 'cancelled' ? 'Cancelled' : 'Skipped'))]
    .map(([what, tasks]) => `**${what} because of it:** ${nameSome(tasks, MOST_NAMES)}`)
    .join('\\\n');
}

function lastLines(tail: string, bytes: number): string[] {
  const text = stripVTControlCharacters(tail).trimEnd();
  const latestFirst = text ? linesOf(text).slice(-MOST_LINES).reverse() : [];
  return fitting(latestFirst, bytes, (line) => {
    if (Buffer.byteLength(line) <= bytes / 2) return line;
    // One huge line must not crowd out the others. A UTF-16 unit takes three bytes at most.
    return `${cutAtSpace(line, Math.floor(bytes / 6))} (the whole line is in the log)`;
  }).reverse();
}

function theRest(failed: readonly TaskReport[]): string {
  if (failed.length === 0) return '';
  // A list, since a table would need the bars in a reason escaped, which would unmask a secret.
  const items = fitting(
    failed,
    BYTES_FOR_THE_REST,
    (task) => `- ${iconOf(task)} ${taskLabel(task)} · ${prose(task.reason, 100)}`,
  );
  return details(
    `${formatCount(failed.length)} more failed: their output is in the log`,
    blocks(items.join('\n'), andMore(failed.length - items.length)),
  );
}
