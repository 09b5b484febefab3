// The tasks of a run or a plan by level: how they are named, and their tables. The flowchart draws the same levels.
import { formatCount, joinParts, listSome, plural } from '../../system/format';
import { byId, groupBy, type Some } from '../../system/lists';
import { code, details, renderWithin, type Row, table, taskLabel } from '../markdown';
import type { GraphTask } from '../model';
import { byOutcome, type Outcome, OUTCOMES } from '../outcome';

/** Up to this many tasks, each has a row in the table and its own arrows in the graph. */
export const MOST_UNFOLDED = 20;
const MOST_LEVELS = 20;
const MOST_LISTED = 2000;
const MOST_NAMES = 4;
const MOST_NEEDS = 10;

export interface TaskView extends GraphTask {
  readonly shortName: string;
  readonly outcome: Outcome;
  /** Shown under its name in the graph. Our own words, so it is not escaped. */
  readonly caption: string;
  /** Where not all tasks of a level are named, the longest come first. */
  readonly ms: number;
  /** Why it had to run. */
  readonly why?: string;
  readonly critical?: boolean;
  readonly blockedBy?: string;
  /** The label of the stream that it writes. Our own words too. */
  readonly streamed?: string;
}

/**
 * The tasks of each level, longest first. In a very deep graph, neighbouring levels share a group.
 * @param tasks in graph order
 */
export function byLevel<T extends TaskView>(tasks: readonly T[]): { levels: string; tasks: Some<T> }[] {
  const levelsPerGroup = Math.ceil((tasks.at(-1)?.level ?? 1) / MOST_LEVELS);
  return [...groupBy(tasks, ({ level }) => Math.ceil(level / levelsPerGroup)).values()].map((group) => {
    const [first, last] = [group[0].level, group.at(-1)?.level ?? 0];
    const levels = joinParts([formatCount(first), last > first && formatCount(last)], '–');
    return { levels, tasks: group.sort((a, b) => b.ms - a.ms) };
  });
}

export type ShortName = (task: GraphTask) => string;

/**
 * Gives a task's name without its package's scope: `@acme/ui#build` and `@acme/acme-ui#build` become `ui#build`.
 * Packages that would then look alike keep their full names.
 */
export function shortNames(tasks: readonly GraphTask[]): ShortName {
  const packageOf = ({ id, family = '' }: GraphTask): string =>
    id.endsWith(`#${family}`) ? id.slice(0, -family.length - 1) : '';
  const unscoped = (name: string): string => name.replace(/^@([^/]+)\/(\1-(?=.))?/, '');
  const alike = groupBy(new Set(tasks.map(packageOf)), unscoped);
  return (task) => {
    const name = packageOf(task);
    return alike.get(unscoped(name))?.length === 1
      ? task.name.replace(name, () => unscoped(name))
      : task.name;
  };
}

/** Names a few of the tasks. Where there are more, a family's members count as one: `build` ×54. */
export function nameSome<T extends GraphTask>(
  tasks: readonly T[],
  most = MOST_NAMES,
  nameOf = ({ id }: T): string => id,
): string {
  const groups = [...groupBy(tasks, ({ id, family = id }) => (tasks.length > most ? family : id))];
  return listSome(groups, most, ([family, members]) =>
    members.length === 1 ? code(nameOf(members[0])) : `${code(family)}\u00a0×${formatCount(members.length)}`,
  );
}

/** The cells that a run or a plan adds to a row. */
interface Cells<T> {
  ofTask(task: T): Row;
  ofLevel(tasks: Some<T>): Row;
}

export class LevelTable<T extends TaskView> {
  private readonly tasksById: ReadonlyMap<string, T>;

  constructor(
    private readonly tasks: readonly T[],
    private readonly cells: Cells<T>,
  ) {
    this.tasksById = byId(tasks);
  }

  get isFolded(): boolean {
    return this.tasks.length > MOST_UNFOLDED;
  }

  /** A row for each task, or in a large graph for each level. */
  overview(): string {
    if (!this.isFolded) return table(this.tasks.map((task) => this.row(task)));
    return table(
      byLevel(this.tasks).map(({ levels, tasks }) => ({
        Level: levels,
        Tasks: namesByOutcome(tasks),
        ...this.cells.ofLevel(tasks),
      })),
    );
  }

  /**
   * A row for each task, if the overview has none.
   * @param ranked the tasks, most important first
   */
  everyTask(ranked: readonly T[], bytes: number): string {
    if (!this.isFolded) return '';
    const rows = renderWithin(ranked.slice(0, MOST_LISTED), bytes, (task) => this.row(task));
    if (rows.length === 0) return '';
    const rowOf = new Map(rows.map((row, index) => [ranked[index], row]));
    const all = plural(this.tasks.length, 'task');
    return details(
      rows.length === this.tasks.length ? `All ${all}` : `${formatCount(rows.length)} of the ${all}`,
      table(this.tasks.map((task) => rowOf.get(task)).filter((row) => row !== undefined)),
    );
  }

  private row(task: T): Row {
    const { Notes = '', ...cells } = this.cells.ofTask(task);
    const names = (ids: readonly string[] = []): string =>
      nameSome(
        ids.flatMap((id) => this.tasksById.get(id) ?? []),
        MOST_NEEDS,
        // With packages' whole names, the last column would not fit on the page.
        ({ id, shortName }) => (id.includes('#') ? shortName : id),
      );
    const producers = names(task.stdin);
    return {
      Level: formatCount(task.level),
      Task: taskLabel(task),
      ...cells,
      Needs: joinParts([names(task.needs), producers && `⇢ stream from ${producers}`], ', '),
      Notes,
    };
  }
}

/** A line for each outcome. Cached tasks are only counted, so that those that ran stand out. */
function namesByOutcome(tasks: readonly TaskView[]): string {
  return byOutcome(tasks, ({ outcome }) => outcome)
    .map(([outcome, alike]) => {
      const { icon, words } = OUTCOMES[outcome];
      const names = outcome !== 'cached' && listSome(alike, MOST_NAMES, ({ shortName }) => code(shortName));
      return joinParts([`${icon} ${formatCount(alike.length)} ${words}`.trim(), names], ': ');
    })
    .join('<br>');
}
