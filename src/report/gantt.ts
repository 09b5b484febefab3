import { formatDuration } from './format';
import { blocks, fenced } from './markdown';
import { mermaidText } from './mermaid';
import type { Leg } from './model';
import { hasStarted, iconOf, type Started, workMs } from './outcome';

// With two bars of bounded length for each, this keeps well under Mermaid's limit on characters.
const MOST_TASKS = 30;
const MOST_CRITICAL = 20;
/** A bar for less than this share of the run would be too thin to see. */
const VISIBLE = 0.02;

export function gantt(run: Leg, critical: ReadonlySet<string>): string {
  const started = run.tasks.filter((task) => task.durationMs > 0).filter(hasStarted);
  if (started.length < 2) return '';
  const onPath = longest(
    started.filter(({ id }) => critical.has(id)),
    MOST_CRITICAL,
  );
  const others = longest(
    started.filter(({ id }) => !critical.has(id)),
    MOST_TASKS - onPath.length,
  );
  const section = (name: string, tasks: readonly Started[]): string[] =>
    tasks.length === 0
      ? []
      : [`section ${name}`, ...tasks.flatMap((task) => bars(task, critical.has(task.id), run.durationMs))];

  const lines = [
    'gantt',
    // Times since the epoch would shift with the reader's time zone.
    'dateFormat YYYY-MM-DDTHH:mm:ss.SSS',
    `axisFormat ${axisFormat(run.durationMs)}`,
    'todayMarker off',
    ...section('Critical path', onPath),
    ...section('Others', others),
  ];
  const shown = onPath.length + others.length;
  return blocks(
    fenced('mermaid', lines.join('\n  ')),
    shown < started.length &&
      `The timeline has ${shown} tasks: failed and long ones go first. The trace has all.`,
  );
}

function longest(tasks: readonly Started[], most: number): Started[] {
  const failed = (task: Started): number => Number(task.status === 'failure');
  return tasks
    .toSorted((a, b) => failed(b) - failed(a) || b.durationMs - a.durationMs)
    .slice(0, most)
    .sort((a, b) => a.startMs - b.startMs);
}

function axisFormat(ms: number): string {
  if (ms < 10_000) return '%-S.%Ls';
  if (ms < 60_000) return '%-Ss';
  return ms < 3_600_000 ? '%-Mm %Ss' : '%-Hh %Mm';
}

function bars(task: Started, isCritical: boolean, runMs: number): string[] {
  const { startMs, queuedMs = 0 } = task;
  const name = mermaidText(task.name);
  const time = `${task.readyAfterMs === undefined ? '' : 'ready in '}${formatDuration(workMs(task))}`;
  const tag = task.status === 'failure' ? 'crit, ' : isCritical ? '' : 'active, ';
  // The icon keeps a name such as "title" from being read as a keyword.
  const running = bar(`${iconOf(task)} ${name} · ${time}`, tag, startMs, startMs + workMs(task));
  if (queuedMs <= runMs * VISIBLE) return [running];
  return [
    bar(`⏳ ${name} waits ${formatDuration(queuedMs)}`, 'done, ', startMs - queuedMs, startMs),
    running,
  ];
}

function bar(label: string, tag: string, fromMs: number, toMs: number): string {
  const clock = (ms: number): string => new Date(Math.max(0, ms)).toISOString().slice(0, -1);
  return `${label} :${tag}${clock(fromMs)}, ${clock(toMs)}`;
}
