// Ways to show a large graph in few rows or boxes.
import { formatCount } from '../../system/format';
import { groupBy, type Some } from '../../system/lists';
import type { PlannedTask } from '../model';

/** What a run's tasks and a plan's have in common. */
export type Placed = Pick<PlannedTask, 'id' | 'name' | 'level' | 'needs' | 'family' | 'stdin'>;

export function familyOf(task: Placed): string {
  return task.family ?? task.id;
}

const MOST_UNFOLDED = 20;
const MOST_FAMILIES = 50;

/**
 * Ever coarser groupings: by task, by family, and by level.
 * @param tasks in graph order
 * @param mostLevels beyond this many, neighbouring levels share a group
 */
export function* foldings<T extends Placed>(tasks: readonly T[], mostLevels: number): Generator<Some<T>[]> {
  if (tasks.length <= MOST_UNFOLDED) yield tasks.map((task) => [task]);
  const families = groupBy(tasks, familyOf);
  if (families.size <= MOST_FAMILIES) yield [...families.values()];
  const levelsPerGroup = Math.ceil((tasks.at(-1)?.level ?? 1) / mostLevels);
  yield [...groupBy(tasks, ({ level }) => Math.ceil(level / levelsPerGroup)).values()];
}

/** `3`, or `2–14`. */
export function levelsOf(group: Readonly<Some<Placed>>): string {
  const [first, last] = [group[0].level, group.at(-1)?.level ?? 0];
  return first === last ? formatCount(first) : `${formatCount(first)}–${formatCount(last)}`;
}
