// Ways to show a large graph in few rows or boxes.
import { formatCount } from './format';
import { groupBy, type Some } from './lists';
import type { PlannedTask } from './model';

/** What a run's tasks and a plan's have in common. */
export type Placed = Pick<PlannedTask, 'id' | 'name' | 'level' | 'needs' | 'family' | 'stdin'>;

export function familyOf(task: Placed): string {
  return task.family ?? task.id;
}

/**
 * Ever coarser groupings of the tasks, each with no more than `most` groups. The last one has `fewest` groups
 * at most, however large the graph is.
 * @param tasks in graph order
 */
export function* foldings<T extends Placed>(
  tasks: readonly T[],
  most: number,
  fewest: number,
): Generator<Some<T>[]> {
  const levelsPerGroup = Math.ceil((tasks.at(-1)?.level ?? 1) / fewest);
  const keys: ((task: T) => unknown)[] = [
    (task) => task,
    familyOf,
    (task) => Math.ceil(task.level / levelsPerGroup),
  ];
  for (const keyOf of keys) {
    const groups = groupBy(tasks, keyOf);
    if (groups.size <= most) yield [...groups.values()];
  }
}

/** `3`, or `2–14`. */
export function levelsOf(group: Readonly<Some<Placed>>): string {
  const [first, last] = [group[0].level, group.at(-1)?.level ?? 0];
  return first === last ? formatCount(first) : `${formatCount(first)}–${formatCount(last)}`;
}
