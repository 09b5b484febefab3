// The runner does not mask a comment. So it holds names and numbers, and never a reason, a notice or the cause
// of a cache miss, any of which may quote a value. Every list is short, which bounds its size.
import type { Timings } from './timings';
import { formatCount, formatDuration, joinParts, plural } from '../system/format';
import { nameSome } from './summary/levels';
import { andMore, blocks, link, type Row, table, taskLabel } from './markdown';
import type { Report, TaskReport } from './model';
import { failedOf, hasStarted, iconOf, outcomeOf, workMs } from './outcome';
import { header } from './header';

const MOST_FAILED = 10;
const MOST_SLOWEST = 5;
const MOST_CHANGED = 8;
/** No task has this id, since ids hold no spaces. */
const WHOLE_RUN = 'whole run';

export function renderComment(report: Report, options: { baseline: Timings; runUrl?: string }): string {
  const { tasks } = report;
  const flaky = tasks.filter((task) => task.flaky);
  return `${blocks(
    header(report, '###'),
    work(report, options.baseline),
    failures(tasks),
    flaky.length > 0 && `🔁 **Passed only on a retry:** ${nameSome(flaky)}`,
    timings(tasks, options.baseline),
    options.runUrl && link('See the run', options.runUrl),
  )}\n`;
}

/** The whole run as an entry for the timing history, from which a later comment takes the usual time. */
export function wholeRun({ result, durationMs }: Report): TaskReport {
  const once = { level: 1, needs: [], reason: '', startMs: 0, exitCode: null, attempts: 1 };
  return { ...once, id: WHOLE_RUN, name: WHOLE_RUN, status: result, durationMs };
}

function work({ tasks, durationMs }: Report, baseline: Timings): string {
  if (tasks.length === 0) return '';
  const ran = tasks.filter(({ attempts, status }) => attempts > 0 && status !== 'cached').length;
  const cached = tasks.filter(({ status }) => status === 'cached').length;
  const usual = baseline.get(WHOLE_RUN);
  const against = usual ? `; the base branch usually takes ${formatDuration(usual.durationMs)}` : '';
  return `⚙️ ${plural(ran, 'task')} ran and ${formatCount(cached)} came from the cache, in ${formatDuration(durationMs)}${against}.`;
}

function failures(tasks: readonly TaskReport[]): string {
  const failed = failedOf(tasks);
  const rows = failed.slice(0, MOST_FAILED).map((task) => ({
    'Failed task': `${iconOf(task)} ${taskLabel(task)}`,
    Why: joinParts([
      why(task),
      task.attempts > 1 && plural(task.attempts, 'attempt'),
      task.tolerated && 'allowed to fail',
    ]),
    Time: hasStarted(task) ? formatDuration(task.durationMs) : '',
  }));
  return blocks(table(rows), andMore(failed.length - rows.length));
}

function why(task: TaskReport): string {
  if (!hasStarted(task)) return 'did not run';
  if (task.cause?.type === 'timeout') return 'timed out';
  return task.exitCode ? `exit code ${task.exitCode}` : 'see the run';
}

/** How much longer the task took than usual: 0 within the noise, nothing if the two cannot be compared. */
function changeOf(task: TaskReport, baseline: Timings): number | undefined {
  const usual = baseline.get(task.id);
  if (!usual || outcomeOf(task) !== 'passed' || task.readyAfterMs !== undefined) return undefined;
  // The spread of one or two runs says little, so it then takes a larger share to stand out.
  const noiseMs = Math.max(3 * usual.spreadMs, usual.durationMs * (usual.runs < 3 ? 0.3 : 0.1), 500);
  const changeMs = task.durationMs - usual.durationMs;
  return Math.abs(changeMs) > noiseMs ? changeMs : 0;
}

function timings(tasks: readonly TaskReport[], baseline: Timings): string {
  const ran = tasks
    .filter((task) => hasStarted(task) && task.status !== 'cached' && workMs(task) > 0)
    .map((task) => ({ task, changeMs: changeOf(task, baseline) }))
    .sort((a, b) => workMs(b.task) - workMs(a.task));
  const size = ({ changeMs = 0 }): number => Math.abs(changeMs);
  const changed = ran.filter(size).sort((a, b) => size(b) - size(a));
  const shown = new Set([...ran.slice(0, MOST_SLOWEST), ...changed.slice(0, MOST_CHANGED)]);

  const heading = shown.size > MOST_SLOWEST ? 'Slowest and most changed' : 'Slowest tasks';
  const rows = ran
    .filter((entry) => shown.has(entry))
    .map(({ task, changeMs }): Row => {
      const usualMs = task.durationMs - (changeMs ?? 0);
      return {
        [heading]: `${iconOf(task)} ${taskLabel(task)}`,
        Time: formatDuration(workMs(task)),
        Change: changeMs ? formatChange(changeMs, usualMs) : '',
      };
    });

  const slower = changed.filter(({ changeMs = 0 }) => changeMs > 0).length;
  const faster = changed.length - slower;
  const counts = [
    slower > 0 && `${plural(slower, 'task')} slower`,
    faster > 0 && `${plural(faster, 'task')} faster`,
  ];
  const compared = ran.some(({ changeMs }) => changeMs !== undefined);
  return blocks(
    table(rows),
    compared && `Against the base branch: ${joinParts(counts, ', ') || 'no change beyond the usual noise'}.`,
  );
}

function formatChange(changeMs: number, usualMs: number): string {
  const [icon, sign] = changeMs > 0 ? ['🔺', '+'] : ['🟢', '−'];
  const size = Math.abs(changeMs);
  const share = usualMs >= 1 ? ` (${sign}${formatCount(Math.round((size / usualMs) * 100))}%)` : '';
  return `${icon} ${sign}${formatDuration(size)}${share}`;
}
