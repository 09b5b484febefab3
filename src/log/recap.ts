// The last lines of the log: every failure once more, and the verdict.
import { listSome } from '../system/format';
import type { Report, TaskTexts } from '../report/model';
import { describeRaces } from '../report/races';
import { oneLine } from '../report/text';
import { headline, STYLES, verdict } from './headline';
import type { Log } from './log';

/** The runner shows ten error annotations a step. More excerpts than that would bury the list, too. */
const MAX_IN_FULL = 10;

/** Indented behind a bar, so that problem matchers don't report the lines a second time. */
export function quoted(excerpt: string): string {
  return excerpt.replace(/^/gm, '  │ ');
}

export function recap(log: Log, report: Report, failures: TaskTexts['failures']): void {
  const races = describeRaces(report.races ?? [], oneLine);
  for (const race of races.slice(0, MAX_IN_FULL)) log.annotate('warning', race);
  const failed = report.tasks.filter(({ status }) => status === 'failure');
  failed.sort((a, b) => Number(a.tolerated ?? false) - Number(b.tolerated ?? false));
  if (failed.length > 0) log.line('');
  for (const [index, task] of failed.entries()) {
    const failure = index < MAX_IN_FULL ? failures.get(task.id) : undefined;
    if (log.github && index < MAX_IN_FULL) log.annotate(task.tolerated ? 'warning' : 'error', headline(task));
    else log.line(headline(task), task.tolerated ? 'yellow' : 'red');
    if (failure?.excerpt) log.line(quoted(failure.excerpt));
    if (failure?.rerun) log.line(`  To run it again: ${failure.rerun}`, 'dim');
    const blocked = index < MAX_IN_FULL ? report.tasks.filter(({ blockedBy }) => blockedBy === task.id) : [];
    if (blocked.length > 0)
      log.line(`  Not finished because of it: ${listSome(blocked, 8, ({ id }) => id)}`, 'dim');
  }
  log.line(verdict(report), STYLES[report.result]);
}
