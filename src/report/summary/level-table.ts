import { familyOf, foldings, levelsOf, type Placed } from './fold';
import { formatCount, joinParts, plural } from '../../system/format';
import { byId, groupBy, type Some } from '../../system/lists';
import { code, details, fitting, type Row, table, taskLabel } from '../markdown';

const MOST_LEVEL_ROWS = 25;
const MOST_LISTED = 2000;
const MOST_NAMES = 4;
const MOST_NEEDS = 10;

/** Names a few of the tasks. Where there are more, a family's members count as one: `build` ×54. */
export function nameSome(tasks: readonly Placed[], most = MOST_NAMES): string {
  return tasks.length <= most ? tasks.map(({ id }) => code(id)).join(', ') : nameFamilies(tasks, most);
}

function nameFamilies(tasks: readonly Placed[], most: number): string {
  const families = [...groupBy(tasks, familyOf)];
  const named = families.slice(0, most);
  const names = named.map(([family, members]) =>
    members.length === 1 ? code(members[0].id) : `${code(family)}\u00a0×${formatCount(members.length)}`,
  );
  const rest = named.reduce((left, [, members]) => left - members.length, tasks.length);
  return joinParts([names.join(', '), rest > 0 && `${formatCount(rest)} more`], ' and ');
}

/** The graph by level, as tables. */
export class LevelTable<T extends Placed> {
  private readonly tasksById: ReadonlyMap<string, T>;
  private readonly groups: readonly Some<T>[];

  /** @param cellsOf what to say of one task, or of several that share a row */
  constructor(
    private readonly tasks: readonly T[],
    private readonly cellsOf: (group: Some<T>) => Row,
  ) {
    this.tasksById = byId(tasks);
    [this.groups = []] = foldings(tasks, MOST_LEVEL_ROWS);
  }

  get isFolded(): boolean {
    return this.groups.length < this.tasks.length;
  }

  overview(): string {
    return table(this.groups.map((group) => this.row(group)));
  }

  /**
   * A row for each task, if the overview has none.
   * @param ranked the tasks, with the last to leave out first
   */
  everyTask(ranked: readonly T[], bytes: number): string {
    if (!this.isFolded) return '';
    const rows = fitting(ranked.slice(0, MOST_LISTED), bytes, (task) => this.row([task]));
    if (rows.length === 0) return '';
    const rowOf = new Map(rows.map((row, index) => [ranked[index], row]));
    const all = plural(this.tasks.length, 'task');
    return details(
      rows.length === this.tasks.length ? `All ${all}` : `${formatCount(rows.length)} of the ${all}`,
      table(this.tasks.map((task) => rowOf.get(task)).filter((row) => row !== undefined)),
    );
  }

  private row(group: Some<T>): Row {
    const { Notes = '', ...cells } = this.cellsOf(group);
    const needs = this.parents(group, (task) => task.needs);
    const producers = this.parents(group, (task) => task.stdin ?? []);
    return {
      Level: levelsOf(group),
      Task: group.length === 1 ? taskLabel(group[0]) : nameFamilies(group, MOST_NAMES),
      ...cells,
      Needs: joinParts([needs, producers && `⇢ stream from ${producers}`], ', '),
      Notes,
    };
  }

  private parents(group: Some<T>, idsOf: (task: T) => readonly string[]): string {
    const ids = new Set(group.flatMap(idsOf));
    for (const { id } of group) ids.delete(id);
    const parents = [...ids].flatMap((id) => this.tasksById.get(id) ?? []);
    return nameSome(parents, group.length === 1 ? MOST_NEEDS : MOST_NAMES);
  }
}
