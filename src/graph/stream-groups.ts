import { append, byId } from '../system/lists';
import { stronglyConnected } from './digraph';
import type { Task } from './model';

/** The sets of tasks that `stdin` edges connect, each in the order given. Such a set starts together. */
export function streamGroups<T extends Pick<Task, 'id' | 'stdin'>>(tasks: readonly T[]): T[][] {
  const taskOf = byId(tasks);
  const neighbours = new Map<string, string[]>();
  for (const { id, stdin } of tasks) {
    for (const producer of stdin) {
      append(neighbours, id, producer);
      append(neighbours, producer, id);
    }
  }
  // With every edge in both directions, the strongly connected components are simply the connected ones.
  const connected = tasks.map(({ id }) => id).filter((id) => neighbours.has(id));
  return stronglyConnected(connected, (id) => neighbours.get(id) ?? []).map((ids) =>
    [...ids].flatMap((id) => taskOf.get(id) ?? []),
  );
}
