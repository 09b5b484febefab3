import { groupBy } from '../system/lists';
import { DisjointSets } from './digraph';
import type { Task } from './model';

/** The sets of tasks that `stdin` edges connect, each in the order given. Such a set starts together. */
export function streamGroups<T extends Pick<Task, 'id' | 'stdin'>>(tasks: readonly T[]): T[][] {
  const sets = new DisjointSets<string>();
  for (const { id, stdin } of tasks) if (stdin.length > 0) sets.union([id, ...stdin]);
  const connected = tasks.filter(({ id }) => sets.has(id));
  return [...groupBy(connected, ({ id }) => sets.find(id)).values()];
}
