import { flowchart } from './summary/flowchart';
import { formatDuration, joinParts, listSome, plural } from '../system/format';
import { LevelTable, nameSome, shortNames, type TaskView } from './summary/levels';
import { append, byId, groupBy, sum } from '../system/lists';
import {
  andMore,
  blocks,
  ByteBudget,
  code,
  details,
  fenced,
  noticeList,
  renderWithin,
  type Row,
  sentence,
  table,
} from './markdown';
import type { Plan, PlannedTask } from './model';
import { oneLine } from './text';
import { titleOf } from './header';

const MOST_IDS = 10;
const WIDEST_COLUMN = 40;
const BYTES_FOR_LEGS = 300_000;
const MOST_FILES = 200;
const DORMANT = 'On demand, and will not run';

export function renderPlanMarkdown(plan: Plan): string {
  const shardsOf = shardsByTask(plan);
  const { listed, dormant } = partition(plan);
  const shortName = shortNames(listed);
  const views = listed.map((task): PlannedTask & TaskView => ({
    ...task,
    shortName: shortName(task),
    outcome: task.spared === undefined ? 'planned' : task.spared === 'cached' ? 'cached' : 'excused',
    caption: expected([task]),
    ms: task.expectedMs ?? 0,
  }));
  const cells = (group: readonly PlannedTask[]): Row => ({
    Expected: expected(group),
    Legs: listSome(
      [...new Set(group.flatMap(({ id }) => shardsOf(id)))].sort((a, b) => a - b),
      MOST_IDS,
      String,
    ),
    Notes: listSome(
      [...groupBy(group, ({ note }) => note)].filter(([note]) => note),
      3,
      ([note = '', tasks]) =>
        group.length === 1 ? sentence(note) : `${sentence(note, 100)} (${tasks.length})`,
    ),
  });
  const levels = new LevelTable(views, { ofTask: (task) => cells([task]), ofLevel: cells });
  const legRows = renderWithin(legsOf(plan), BYTES_FOR_LEGS, ({ shard, time, own, repeated }) => ({
    Leg: String(shard),
    Expected: time,
    'Only here': nameSome(own),
    'Repeated in other legs': nameSome(repeated),
  }));

  const budget = new ByteBudget();
  const top = budget.take(
    blocks(
      `## 📋 ${titleOf(plan)}: plan`,
      outline(plan),
      dormant.length > 0 && `💤 ${DORMANT}: ${nameSome(dormant, MOST_IDS)}`,
      noticeList(plan.notices),
    ),
  );
  const legs = budget.take(legRows.length > 0 ? blocks('### Legs', table(legRows)) : '');
  const overview = budget.take(levels.overview());
  const graph = budget.take(flowchart(views));
  const files = fileLists(plan).map(({ id, heading, shown, more }) =>
    budget.take(
      blocks(
        `${code(id)} ${heading}.`,
        shown.length > 0 && details('The files', blocks(fenced('text', shown.join('\n')), more)),
      ),
    ),
  );
  const byLevel = blocks(graph, overview, levels.everyTask(views, budget.bytes));
  return `${blocks(top, legs, byLevel && '### Tasks by level', byLevel, files.length > 0 && '### Files', files.join('\n\n'))}\n`;
}

export function renderPlanText(plan: Plan): string {
  const ids = (list: readonly string[]): string => listSome(list, MOST_IDS, oneLine);
  const { listed, dormant } = partition(plan);
  const widest = listed.reduce((most, { id }) => Math.max(most, id.length), 0);
  const taskLine = (task: PlannedTask): string => {
    const facts = joinParts([
      task.name !== task.id && oneLine(task.name),
      expected([task]),
      task.needs.length > 0 && `needs ${ids(task.needs)}`,
      task.stdin?.[0] !== undefined && `stream from ${ids(task.stdin)}`,
      task.note && oneLine(task.note),
    ]);
    return `  ${oneLine(task.id).padEnd(Math.min(widest, WIDEST_COLUMN))}  ${facts}`.trimEnd();
  };
  const levels = [...groupBy(listed, ({ level }) => level)].map(
    ([level, tasks]) => `Level ${level}\n${tasks.map(taskLine).join('\n')}`,
  );
  const legs = legsOf(plan).map(({ shard, time, own, repeated }) =>
    joinParts(
      [
        `Leg ${shard}: ${joinParts([plural(own.length + repeated.length, 'task'), time])}`,
        own.length > 0 && `  only here: ${ids(own.map(({ id }) => id))}`,
        repeated.length > 0 && `  repeated in other legs: ${ids(repeated.map(({ id }) => id))}`,
      ],
      '\n',
    ),
  );
  const notices = plan.notices.map((notice) => `Note: ${oneLine(notice)}`);
  const notRun = dormant.length > 0 && `${DORMANT}: ${ids(dormant.map(({ id }) => id))}`;
  const files = fileLists(plan).map(({ id, heading, shown, more }) =>
    joinParts([`${oneLine(id)} ${heading}${shown.length > 0 ? ':' : '.'}`, ...shown, more], '\n  '),
  );
  return `${blocks(levels.join('\n'), notRun, files.join('\n'), legs.join('\n'), notices.join('\n'), outline(plan))}\n`;
}

/** For each task, what it read and then what it wrote. */
function fileLists({ files = [] }: Plan): { id: string; heading: string; shown: string[]; more: string }[] {
  return files.flatMap(({ id, reads, writes }) =>
    Object.entries({ read: reads, write: writes }).map(([verb, paths]) => ({
      id,
      heading: `was last seen to ${verb} ${plural(paths.length, 'file')}`,
      shown: paths.slice(0, MOST_FILES).map(oneLine),
      more: andMore(paths.length - MOST_FILES),
    })),
  );
}

/** The on-demand tasks that will not run share one line, and are left out of the levels. */
function partition({ tasks }: Plan): { listed: PlannedTask[]; dormant: PlannedTask[] } {
  const parts = groupBy(tasks, ({ spared }) => spared === 'on-demand');
  return { listed: parts.get(false) ?? [], dormant: parts.get(true) ?? [] };
}

function outline({ tasks, estimate, legs }: Plan): string {
  if (tasks.length === 0) return 'There is nothing to run.';
  const size = `${plural(tasks.length, 'task')} in ${plural(tasks.at(-1)?.level ?? 0, 'level')}`;
  return joinParts(
    [
      legs ? `${size}, split into ${plural(legs.length, 'leg')}.` : `${size}.`,
      estimate &&
        `About ${formatDuration(estimate.onSlotsMs)} on ${legs ? 'one machine with ' : ''}${plural(estimate.slots, 'slot')}; the shortest possible is ${formatDuration(estimate.shortestMs)}.`,
    ],
    ' ',
  );
}

function about(ms: number | undefined): string {
  return ms === undefined ? '' : `≈${formatDuration(ms)}`;
}

function expected(group: readonly PlannedTask[]): string {
  const measured = group.some(({ expectedMs }) => expectedMs !== undefined);
  return measured ? about(sum(group, ({ expectedMs }) => expectedMs ?? 0)) : '';
}

function shardsByTask({ legs = [] }: Plan): (id: string) => number[] {
  const shards = new Map<string, number[]>();
  for (const { shard, tasks } of legs) for (const id of tasks) append(shards, id, shard);
  return (id) => shards.get(id) ?? [];
}

function legsOf(plan: Plan): { shard: number; time: string; own: PlannedTask[]; repeated: PlannedTask[] }[] {
  if (!plan.legs) return [];
  const tasksById = byId(plan.tasks);
  const shardsOf = shardsByTask(plan);
  return plan.legs.map(({ shard, tasks, expectedMs }) => {
    const members = tasks.flatMap((id) => tasksById.get(id) ?? []);
    const parts = groupBy(members, ({ id }) => shardsOf(id).length === 1);
    return { shard, time: about(expectedMs), own: parts.get(true) ?? [], repeated: parts.get(false) ?? [] };
  });
}
