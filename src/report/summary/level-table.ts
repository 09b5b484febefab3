// The graph by level, as tables.
import { formatCount, joinParts, listSome, plural } from '../../system/format';
import { byId, groupBy, type Some } from '../../system/lists';
import { code, details, renderWithin, type Row, table, taskLabel } from '../markdown';
import { byOutcome, OUTCOMES } from '../outcome';
import { byLevel, type GraphTask, MOST_UNFOLDED, type TaskView } from './levels';

const MOST_LISTED = 2000;
const MOST_NAMES = 4;
const MOST_NEEDS = 10;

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
