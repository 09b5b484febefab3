// The last lines of the log: every failure once more, and the verdict.
import { listSome } from '../system/format';
import type { Report } from '../report/model';
import { describeRaces } from '../report/races';
import { oneLine } from '../report/text';
import { headline, STYLES, verdict } from './headline';
import type { Log } from './log';

/** The runner shows ten error annotations a step. More tails than that would bury the list, too. */
const MAX_IN_FULL = 10;
const RECAP_LINES = 15;

/** Indented behind a bar, so that problem matchers don't report the lines a second time. */
export function quoted(tail: string, lines = Infinity): string {
  return tail
    .split(/\r?\n/)
    .slice(-lines)
    .map((line) => `  │ ${line.replace(/\r$/, '').split('\r').at(-1) ?? ''}`)
    .join('\n');
}

export function recap(log: Log, report: Report, tails: ReadonlyMap<string, string>): void {
  const races = describeRaces(report.races ?? [], oneLine);
  for (const race of races.slice(0, MAX_IN_FULL)) log.annotate('warning', race);
  const failed = report.tasks.filter(({ status }) => status === 'failure');
  failed.sort((a, b) => Number(a.tolerated ?? false) - Number(b.tolerated ?? false));
  if (failed.length > 0) log.line('');
  for (const [index, task] of failed.entries()) {
    const tail = index < MAX_IN_FULL ? tails.get(task.id) : undefined;
    if (log.github && index < MAX_IN_FULL) log.annotate(task.tolerated ? 'warning' : 'error', headline(task));
    else log.line(headline(task), task.tolerated ? 'yellow' : 'red');
    if (tail) log.line(quoted(tail, RECAP_LINES));
    const blocked = index < MAX_IN_FULL ? report.tasks.filter(({ blockedBy }) => blockedBy === task.id) : [];
    if (blocked.length > 0)
      log.line(`  Not finished because of it: ${listSome(blocked, 8, ({ id }) => id)}`, 'dim');
  }
  log.line(verdict(report), STYLES[report.result]);
}
