import { append } from '../system/lists';
import type { Task } from './model';

/** The sets of tasks that `stdin` edges connect, each in the order given. Such a set starts together. */
export function streamGroups<T extends Pick<Task, 'id' | 'stdin'>>(tasks: readonly T[]): T[][] {
  const neighbours = new Map<string, string[]>();

  for (const { id, stdin } of tasks) {
    for (const producer of stdin) {
      append(neighbours, id, producer);
      append(neighbours, producer, id);
    }
  }

  const groups: T[][] = [];
  const groupOf = new Map<string, T[]>();
  for (const task of tasks) {
    if (!neighbours.has(task.id)) continue;
    if (!groupOf.has(task.id)) {
      const group: T[] = [];
      groups.push(group);
      const reached = new Set([task.id]);
      for (const id of reached) {
        groupOf.set(id, group);
        for (const next of neighbours.get(id) ?? []) reached.add(next);
      }
    }
    groupOf.get(task.id)?.push(task);
  }
  return groups;
}
