import { formatCount, formatDuration, joinParts, listSome, plural } from '../../system/format';
import { legOf } from '../merge';
import { nameSome, type ShortName } from './levels';
import { groupBy, type Some } from '../../system/lists';
import {
  andMore,
  blocks,
  code,
  codeSpan,
  details,
  fenced,
  LINE_BREAK,
  link,
  prose,
  renderWithin,
  taskLabel,
} from '../markdown';
import type { Report, TaskReport, TaskTexts } from '../model';
import { failedOf, hasStarted, iconOf } from '../outcome';
import { cutAtSpace, oneLine } from '../text';

const MOST_ENTRIES = 25;
const MOST_UNFOLDED = 3;
const MOST_NAMES = 10;
const LONGEST_COMMAND = 500;
const BYTES_PER_EXCERPT = 50_000;
const BYTES_FOR_EXCERPTS = 300_000;
const BYTES_FOR_THE_REST = 150_000;
const LINE_END = /\r\n?|\n/;

/** Each failure with its cause, an excerpt of its output and what it blocked. */
export function errorLog(report: Report, failures: TaskTexts['failures'], shortName: ShortName): string {
  const { tasks } = report;
  const failed = failedOf(tasks);
  if (failed.length === 0) return '';
  const blocked = groupBy(tasks, ({ blockedBy }) => blockedBy);
  // Tasks that failed without starting, as those of a missing leg do, share an entry if their reason is the same.
  const alike = (task: TaskReport): unknown =>
    hasStarted(task) || failures.get(task.id)?.excerpt || blocked.has(task.id)
      ? task
      : `${iconOf(task)}${task.reason}`;
  const groups = [...groupBy(failed, alike).values()];

  const shown = groups.slice(0, MOST_ENTRIES);
  const excerptBytes = Math.min(BYTES_PER_EXCERPT, Math.floor(BYTES_FOR_EXCERPTS / shown.length));
  const entries = shown.map((group, index) => {
    const { excerpt = '', links = [], rerun = '' } = failures.get(group[0].id) ?? {};
    const output = excerpt.trim() !== '' && fenced('text', shortened(excerpt, excerptBytes));
    const facts = [
      links.length > 0 && `**Where:** ${links.map(({ place, url }) => link(code(place), url)).join(', ')}`,
      rerun !== '' && fitsInLine(rerun) && `**To run it again:** ${codeSpan(rerun)}`,
    ];
    return blocks(
      joinParts([cause(group, report), ...facts], LINE_BREAK),
      output && index >= MOST_UNFOLDED ? details('Its output', output) : output,
      consequences(blocked.get(group[0].id) ?? [], shortName),
    );
  });
  return blocks('### Errors', ...entries, theRest(groups.slice(MOST_ENTRIES).flat()));
}

/** A command is shown exactly or not at all. The log always has it. */
function fitsInLine(command: string): boolean {
  return command.length < LONGEST_COMMAND && command === oneLine(command);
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

function consequences(blocked: readonly TaskReport[], shortName: ShortName): string {
  return [...groupBy(blocked, ({ status }) => (status === 'cancelled' ? 'Cancelled' : 'Skipped'))]
    .map(
      ([what, tasks]) =>
        `**${what} because of it:** ${listSome(tasks, MOST_NAMES, (task) => code(shortName({ ...task, name: task.id })))}`,
    )
    .join(LINE_BREAK);
}

/** If it is too large, every line gets an equal share, so that one huge line cannot crowd out the others. */
function shortened(excerpt: string, bytes: number): string {
  const lines = excerpt.replace(/^\n+/, '').trimEnd().split(LINE_END);
  // A UTF-16 unit takes three bytes at most, and a cut line ends in five more.
  const share = Buffer.byteLength(excerpt) <= bytes ? Infinity : Math.floor((bytes / lines.length - 5) / 3);
  return lines.map((line) => cutAtSpace(line, Math.max(0, share))).join('\n');
}

function theRest(failed: readonly TaskReport[]): string {
  if (failed.length === 0) return '';
  // A list, since a table would need the bars in a reason escaped, which would unmask a secret.
  const items = renderWithin(
    failed,
    BYTES_FOR_THE_REST,
    (task) => `- ${iconOf(task)} ${taskLabel(task)} · ${prose(task.reason, 100)}`,
  );
  return details(
    `${formatCount(failed.length)} more failed: their output is in the log`,
    blocks(items.join('\n'), andMore(failed.length - items.length)),
  );
}
