// Where the run's time went: the critical path, advice, and a Gantt chart.
import { formatCount, formatDuration, joinParts, plural } from '../../system/format';
import { groupBy } from '../../system/lists';
import type { Analysis } from '../critical-path';
import { legName, slowestOf } from '../merge';
import { blocks, code, fenced, LINE_BREAK } from '../markdown';
import type { Leg, TaskReport, UnusedNeed } from '../model';
import { hasStarted, iconOf, type Outcome, outcomeOf, OUTCOMES, type Started, workMs } from '../outcome';
import { advise } from './advice';
import type { ShortName } from './levels';
import { mermaidText } from './mermaid';

const STEPS_AT_EACH_END = 4;
const MOST_UNUSED_NEEDS = 10;
/** A shorter wait is only the cost of starting processes. */
const LEAST_WAIT_MS = 50;
const MOST_TASKS = 20;
const MOST_CRITICAL = 12;
/** With more tasks, only the waits on the critical path are drawn. */
const MOST_WAITS = 12;
/** A wait for less than this share of the run would be too thin to see. */
const VISIBLE = 0.02;
/** A wait is drawn in this outcome's grey. */
const WAITING: Outcome = 'skipped';

/**
 * Nothing, unless the chart has at least two tasks to show.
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
    `**Critical path, ${formatDuration(pathMs)}:** ${chain(analysis.path.map((task) => shortName({ ...task, name: task.id })))}`,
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

function gantt(tasks: readonly TaskReport[], critical: ReadonlySet<string>): string {
  const started = tasks.filter((task) => task.durationMs > 0).filter(hasStarted);
  const parts = groupBy(started, ({ id }) => critical.has(id));
  const onPath = longest(parts.get(true) ?? [], MOST_CRITICAL);
  const ran = (parts.get(false) ?? []).filter(({ status }) => status !== 'cached');
  const others = longest(ran, MOST_TASKS - onPath.length);
  const shown = onPath.length + others.length;
  if (shown < 2) return '';
  const endMs = Math.max(...[...onPath, ...others].map((task) => task.startMs + workMs(task)));
  const leastWaitMs = endMs * VISIBLE;

  const lines = [
    'gantt',
    // Times since the epoch would shift with the reader's time zone.
    'dateFormat YYYY-MM-DDTHH:mm:ss.SSS',
    `axisFormat ${axisFormat(endMs)}`,
    'todayMarker off',
    onPath.length > 0 && 'section Critical path',
    ...onPath.flatMap((task, index) => bars(task, index, leastWaitMs)),
    others.length > 0 && 'section Others',
    ...others.flatMap((task, index) =>
      bars(task, onPath.length + index, shown > MOST_WAITS ? Infinity : leastWaitMs),
    ),
    colours([...onPath, ...others].map(outcomeOf)),
  ];
  return blocks(
    fenced('mermaid', joinParts(lines, '\n  ')),
    shown < (parts.get(true)?.length ?? 0) + ran.length &&
      `This shows ${shown} of the ${plural(tasks.filter(hasStarted).length, 'task')} that started: failed and long ones first, and cached ones only on the critical path. The trace has them all.`,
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

/** A Gantt chart has no classes of our own, so each bar is coloured by the outcome in its id. */
function colours(outcomes: readonly Outcome[]): string {
  const rules = [...new Set([...outcomes, WAITING])].map((outcome) => {
    const { fill, stroke } = OUTCOMES[outcome];
    return `rect[id*=${outcome}]{fill:${fill};stroke:${stroke}}`;
  });
  return `%%{init: {"themeCSS": "${rules.join(' ')} .taskText{fill:#1f2328!important}"}}%%`;
}

function bars(task: Started, index: number, leastWaitMs: number): string[] {
  const { startMs, queuedMs = 0 } = task;
  const name = mermaidText(task.name);
  const time = `${task.readyAfterMs === undefined ? '' : 'ready in '}${formatDuration(workMs(task))}`;
  // `crit` keeps a failure red where our colours are ignored.
  const tags = `${task.status === 'failure' ? 'crit, ' : ''}${outcomeOf(task)}${index}`;
  // The icon keeps a name such as "title" from being read as a keyword.
  const running = bar(`${iconOf(task)} ${name} · ${time}`, tags, startMs, startMs + workMs(task));
  if (queuedMs <= leastWaitMs) return [running];
  const waiting = `⏳ ${name} waits ${formatDuration(queuedMs)}`;
  return [bar(waiting, `${WAITING}${index}`, startMs - queuedMs, startMs), running];
}

function bar(label: string, tags: string, fromMs: number, toMs: number): string {
  const clock = (ms: number): string => new Date(Math.max(0, ms)).toISOString().slice(0, -1);
  return `${label} :${tags}, ${clock(fromMs)}, ${clock(toMs)}`;
}
