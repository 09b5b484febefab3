import { formatDuration, joinParts, plural } from '../../system/format';
import { groupBy } from '../../system/lists';
import { blocks, fenced } from '../markdown';
import { mermaidText } from './mermaid';
import type { TaskReport } from '../model';
import { hasStarted, iconOf, type Started, workMs } from '../outcome';

const MOST_TASKS = 20;
const MOST_CRITICAL = 12;
/** With more tasks, only the waits on the critical path are drawn. */
const MOST_WAITS = 12;
/** A wait for less than this share of the run would be too thin to see. */
const VISIBLE = 0.02;

export function gantt(tasks: readonly TaskReport[], critical: ReadonlySet<string>): string {
  const started = tasks.filter((task) => task.durationMs > 0).filter(hasStarted);
  if (started.length < 2) return '';
  const parts = groupBy(started, ({ id }) => critical.has(id));
  const onPath = longest(parts.get(true) ?? [], MOST_CRITICAL);
  const others = longest(parts.get(false) ?? [], MOST_TASKS - onPath.length);
  const endMs = Math.max(...[...onPath, ...others].map((task) => task.startMs + workMs(task)));
  const shown = onPath.length + others.length;
  const leastWaitMs = endMs * VISIBLE;

  const lines = [
    'gantt',
    // Times since the epoch would shift with the reader's time zone.
    'dateFormat YYYY-MM-DDTHH:mm:ss.SSS',
    `axisFormat ${axisFormat(endMs)}`,
    'todayMarker off',
    onPath.length > 0 && 'section Critical path',
    ...onPath.flatMap((task) => bars(task, leastWaitMs)),
    others.length > 0 && 'section Others',
    ...others.flatMap((task) => bars(task, shown > MOST_WAITS ? Infinity : leastWaitMs)),
  ];
  return blocks(
    fenced('mermaid', joinParts(lines, '\n  ')),
    shown < started.length &&
      `This shows ${shown} of the ${plural(tasks.filter(hasStarted).length, 'task')} that ran, failed and long ones first. The trace has them all.`,
  );
}

function longest(tasks: readonly Started[], most: number): Started[] {
  const failed = (task: Started): number => Number(task.status === 'failure');
  return tasks
    .toSorted((a, b) => failed(b) - failed(a) || workMs(b) - workMs(a))
    .slice(0, most)
    .sort((a, b) => a.startMs - b.startMs);
}

function axisFormat(ms: number): string {
  if (ms < 10_000) return '%-S.%Ls';
  if (ms < 60_000) return '%-Ss';
  return ms < 3_600_000 ? '%-Mm %Ss' : '%-Hh %Mm';
}

function bars(task: Started, leastWaitMs: number): string[] {
  const { startMs, queuedMs = 0 } = task;
  const name = mermaidText(task.name);
  const time = `${task.readyAfterMs === undefined ? '' : 'ready in '}${formatDuration(workMs(task))}`;
  // No `active` for a further colour: its labels cannot be read in the dark theme.
  const tag = task.status === 'failure' ? 'crit, ' : '';
  // The icon keeps a name such as "title" from being read as a keyword.
  const running = bar(`${iconOf(task)} ${name} · ${time}`, tag, startMs, startMs + workMs(task));
  if (queuedMs <= leastWaitMs) return [running];
  return [
    bar(`⏳ ${name} waits ${formatDuration(queuedMs)}`, 'done, ', startMs - queuedMs, startMs),
    running,
  ];
}

function bar(label: string, tag: string, fromMs: number, toMs: number): string {
  const clock = (ms: number): string => new Date(Math.max(0, ms)).toISOString().slice(0, -1);
  return `${label} :${tag}${clock(fromMs)}, ${clock(toMs)}`;
}
