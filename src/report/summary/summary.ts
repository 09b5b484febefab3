import { type Analysis, analyse } from '../critical-path';
import { errorLog } from './error-log';
import { flowchart } from './flowchart';
import { formatCount, formatDuration, joinParts, listSome, plural } from '../../system/format';
import { legName, legOf, runsOf, slowestOf } from '../merge';
import { LevelTable, type ShortName, shortNames, type TaskView } from './levels';
import { groupBy, sum } from '../../system/lists';
import { andMore, blocks, code, noticeList, prose, sentence, ByteBudget, type Row, table } from '../markdown';
import type { Report, TaskReport, TaskTexts } from '../model';
import { hasStarted, outcomeOf, OUTCOMES, workMs, worstFirst } from '../outcome';
import { taskSummaries } from './task-summaries';
import { raceList } from '../races';
import { timeline } from './timeline';
import { RESULTS, taskMs, header } from '../header';

const MOST_CAUSES = 15;
const MOST_NAMES = 6;

export function renderSummary(report: Report, texts: TaskTexts): string {
  // Of a planned task that no leg reported, not even the level is known, so it shows only as an error.
  const tasks = report.legs ? report.tasks.filter(({ leg }) => leg !== undefined) : report.tasks;
  const runs = runsOf(report);
  const slowest = slowestOf(runs) ?? report;
  const analysis = analyse(slowest.tasks);
  // Slack is measured against one machine's critical path, so it means nothing across legs.
  const slackMs = runs.length === 1 && tasks.length > 1 ? analysis.slackMs : new Map<string, number>();
  const shortName = shortNames(tasks);
  const views = viewsOf(tasks, shortName, analysis.path);
  const levels = new LevelTable(views, {
    ofTask: (task) => cellsOf(task, slackMs, report),
    ofLevel: (level) => ({ Time: noWrap(timeOf(level)) }),
  });

  // The parts take their share of the size limit in order of importance.
  const budget = new ByteBudget();
  const top = budget.take(blocks(header(report, '##'), noticeList(report.notices)));
  const errors = budget.take(errorLog(report, texts.failures, shortName));
  const races = budget.take(raceList(report.races ?? []));
  const overview = budget.take(levels.overview());
  const graph = budget.take(flowchart(views));
  const legs = budget.take(legTable(report));
  const time = budget.take(timeline(slowest, analysis, runs, shortName));
  const causes = budget.take(levels.isFolded ? whyTasksRan(views) : '');
  const own = taskSummaries(tasks, texts.summaries, budget);
  const everyTask = levels.everyTask(worstFirst(views), budget.bytes);

  const byLevel = blocks(graph, overview, everyTask);
  return `${blocks(top, errors, races, legs, byLevel && '### Tasks by level', byLevel, causes, time, own)}\n`;
}

function timeOf(group: readonly TaskReport[]): string {
  return group.some(hasStarted) ? formatDuration(sum(group, workMs)) : '';
}

function viewsOf(
  tasks: readonly TaskReport[],
  shortName: ShortName,
  criticalPath: readonly TaskReport[],
): (TaskReport & TaskView)[] {
  const critical = new Set(criticalPath.map(({ id }) => id));
  const names = new Map(tasks.map((task) => [task.id, shortName(task)]));
  return tasks.map((task) => {
    const { id, status, stream, wokenBy } = task;
    return {
      ...task,
      shortName: shortName(task),
      outcome: outcomeOf(task),
      caption: joinParts([
        status !== 'cached' && timeOf([task]),
        stream?.batches !== undefined && plural(stream.batches, 'batch'),
      ]),
      ms: workMs(task),
      why: wokenBy === undefined ? task.cache?.miss : `needed by ${names.get(wokenBy) ?? wokenBy}`,
      critical: critical.has(id),
      streamed: linesOut(task) || undefined,
    };
  });
}

function cellsOf(task: TaskReport, slacks: Analysis['slackMs'], report: Report): Row {
  const Time = noWrap(timeOf([task]));
  const { icon, words } = OUTCOMES[outcomeOf(task)];
  const slackMs = slacks.get(task.id);
  const Slack = slackMs === undefined ? '' : slackMs < 0.5 ? '**critical**' : noWrap(formatDuration(slackMs));
  return { Status: noWrap(`${icon} ${words}`), Time, Slack, Notes: notesOn(task, report) };
}

function noWrap(words: string): string {
  return words.replaceAll(' ', '\u00a0');
}

function notesOn(task: TaskReport, report: Report): string {
  const { cache, stream, queuedMs = 0 } = task;
  return joinParts([
    shortReason(task),
    task.wokenBy !== undefined &&
      `on demand, needed by ${code(task.wokenBy)}${task.wokenFor === undefined ? '' : ` (${sentence(task.wokenFor)})`}`,
    task.attempts > 1 && plural(task.attempts, 'attempt'),
    task.readyAfterMs !== undefined && `service, up for ${formatDuration(task.durationMs)}`,
    cache?.savedMs !== undefined && `saved ${formatDuration(cache.savedMs)}`,
    cache?.miss !== undefined && `cache miss: ${sentence(cache.miss)}`,
    stream?.linesIn !== undefined && `${plural(stream.linesIn, 'line')} in`,
    stream?.batches !== undefined && plural(stream.batches, 'batch'),
    stream?.linesOut !== undefined && `${linesOut(task)} out`,
    queuedMs > Math.max(100, report.durationMs / 50) && `waited ${formatDuration(queuedMs)}`,
    legOf(task, report),
  ]);
}

function shortReason(task: TaskReport): string {
  if (task.blockedBy !== undefined) return `because ${code(task.blockedBy)} failed`;
  if (task.status === 'cached' || task.flaky) return '';
  // A failure's reason may quote the task, and escaping a bar for the table would unmask a secret.
  return task.status === 'failure' && task.reason.includes('|') ? '' : prose(task.reason, 100);
}

function linesOut({ stream }: TaskReport): string {
  return stream?.linesOut === undefined ? '' : plural(stream.linesOut, 'line');
}

/** Why tasks were not restored or left out: the cause of each cache miss, and what needed each on-demand task. */
function whyTasksRan(tasks: readonly TaskView[]): string {
  const causes = [...groupBy(tasks, ({ why }) => why)]
    .flatMap(([cause, alike]) => (cause === undefined ? [] : { cause, alike }))
    .sort((a, b) => b.alike.length - a.alike.length);
  if (causes.length === 0) return '';
  const rows = causes.slice(0, MOST_CAUSES).map(({ cause, alike }) => ({
    Cause: sentence(cause),
    Tasks: listSome(alike, MOST_NAMES, ({ shortName }) => code(shortName)),
  }));
  return blocks('### Why tasks ran', table(rows), andMore(causes.length - rows.length));
}

function legTable({ legs = [] }: Report): string {
  if (legs.length < 2) return '';
  const rows = legs.map((leg, index) => ({
    Leg: legName(leg, index),
    Result: `${RESULTS[leg.result].icon} ${RESULTS[leg.result].words}`,
    Tasks: formatCount(leg.tasks.length),
    Time: formatDuration(leg.durationMs),
    'Task time': formatDuration(taskMs(leg)),
  }));
  return blocks('### Legs', table(rows));
}
