import { type Analysis, analyse } from '../critical-path';
import { errorLog } from './error-log';
import { flowchart, type Look } from './flowchart';
import { formatCount, formatDuration, joinParts, listSome, plural } from '../../system/format';
import { legName, legOf, runsOf, slowestOf } from '../legs';
import { LevelTable, nameSome } from './level-table';
import { groupBy, maxBy, type Some, sum } from '../../system/lists';
import { blocks, code, noticeList, prose, Room, type Row, table } from '../markdown';
import type { Report, TaskReport, TaskTexts } from '../model';
import { hasStarted, iconOf, outcomeOf, OUTCOMES, severity, tally, workMs, worstFirst } from '../outcome';
import { ownSummaries } from './own-summaries';
import { raceList } from '../races';
import { timeline } from './timeline';
import { RESULTS, taskMs, verdict } from '../verdict';

const MOST_CAUSES = 15;

export function renderSummary(report: Report, texts: TaskTexts): string {
  // Of a planned task that no leg reported, not even the level is known, so it shows only as an error.
  const tasks = report.legs ? report.tasks.filter(({ leg }) => leg !== undefined) : report.tasks;
  const runs = runsOf(report);
  const slowest = slowestOf(runs) ?? report;
  const analysis = analyse(slowest.tasks);
  // Slack is measured against one machine's critical path, so it means nothing across legs.
  const slackMs = runs.length === 1 && tasks.length > 1 ? analysis.slackMs : new Map<string, number>();
  const levels = new LevelTable(tasks, (group) => cellsOf(group, slackMs, report));

  // The parts take their room in order of importance.
  const room = new Room();
  const top = room.take(blocks(verdict(report, '##'), noticeList(report.notices)));
  const errors = room.take(errorLog(report, texts.failures));
  const races = room.take(raceList(report.races ?? []));
  const overview = room.take(levels.overview());
  const graph = room.take(flowchart(tasks, { box: lookOf, stream: linesOut }));
  const legs = room.take(legTable(report));
  const time = room.take(timeline(slowest, analysis, runs));
  const misses = room.take(levels.isFolded ? cacheMisses(tasks) : '');
  const own = ownSummaries(tasks, texts.summaries, room);
  const everyTask = levels.everyTask(worstFirst(tasks), room.bytes);

  const byLevel = blocks(graph, overview, everyTask);
  return `${blocks(top, errors, races, legs, byLevel && '### Tasks by level', byLevel, misses, time, own)}\n`;
}

function timeOf(group: readonly TaskReport[]): string {
  return group.some(hasStarted) ? formatDuration(sum(group, workMs)) : '';
}

function cellsOf(group: Some<TaskReport>, slacks: Analysis['slackMs'], report: Report): Row {
  const Time = unbroken(timeOf(group));
  if (group.length > 1) {
    return { Status: tally(group).map(unbroken).join('<br>'), Time, Slack: '', Notes: troubleIn(group) };
  }
  const [task] = group;
  const { icon, words } = OUTCOMES[outcomeOf(task)];
  const slackMs = slacks.get(task.id);
  const Slack =
    slackMs === undefined ? '' : slackMs < 0.5 ? '**critical**' : unbroken(formatDuration(slackMs));
  return { Status: unbroken(`${icon} ${words}`), Time, Slack, Notes: notesOn(task, report) };
}

function troubleIn(group: readonly TaskReport[]): string {
  const troubled = worstFirst(group.filter(({ status, flaky }) => status === 'failure' || flaky));
  return listSome(troubled, 2, (task) => unbroken(`${iconOf(task)} `) + code(task.id));
}

function unbroken(words: string): string {
  return words.replaceAll(' ', '\u00a0');
}

function notesOn(task: TaskReport, report: Report): string {
  const { cache, stream, queuedMs = 0 } = task;
  return joinParts([
    shortReason(task),
    task.attempts > 1 && plural(task.attempts, 'attempt'),
    task.readyAfterMs !== undefined && `service, up for ${formatDuration(task.durationMs)}`,
    cache?.savedMs !== undefined && `saved ${formatDuration(cache.savedMs)}`,
    cache?.miss !== undefined && `cache miss: ${prose(cache.miss)}`,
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

function lookOf(group: Some<TaskReport>): Look {
  const name = outcomeOf(maxBy(group, severity) ?? group[0]);
  const { icon, fill, stroke } = OUTCOMES[name];
  const style = { name, fill, stroke };
  if (group.length > 1) return { caption: tally(group).join('<br>'), style };
  const batches = group[0].stream?.batches;
  return {
    icon,
    caption: joinParts([timeOf(group), batches !== undefined && plural(batches, 'batch')]),
    style,
  };
}

function cacheMisses(tasks: readonly TaskReport[]): string {
  const causes = [...groupBy(tasks, ({ cache }) => cache?.miss)]
    .flatMap(([cause, missed]) => (cause === undefined ? [] : { cause, missed }))
    .sort((a, b) => b.missed.length - a.missed.length);
  if (causes.length === 0) return '';
  const rows = causes
    .slice(0, MOST_CAUSES)
    .map(({ cause, missed }) => ({ Cause: prose(cause), Tasks: nameSome(missed) }));
  const more = causes.length - rows.length;
  return blocks(
    '### Cache misses',
    table(rows),
    more > 0 && `The list of tasks has ${plural(more, 'more cause')}.`,
  );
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
