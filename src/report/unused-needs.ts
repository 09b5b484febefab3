// Finds the `needs` that make a run longer although nothing passes over them.
import { byId } from '../system/lists';
import { analyse } from './critical-path';
import type { TaskReport, UnusedNeed } from './model';
import { hasStarted, workMs } from './outcome';

/** Each candidate costs a replay of the whole run. */
const MOST_CANDIDATES = 50;

/**
 * The unused `needs` on the critical path, with the largest saving first. Each saving assumes that the others stay.
 * @param tasks in graph order
 * @param passedSomething whether `task` used a file or value of `need`, or of any ancestor of `need`: dropping
 *   the edge also drops the order that came through it
 */
export function unusedNeeds(
  tasks: readonly TaskReport[],
  passedSomething: (task: string, need: string) => boolean,
): UnusedNeed[] {
  const { path, pathMs } = analyse(tasks);
  const ends = endsOf(tasks);
  const tasksById = byId(tasks);
  const candidates = path.flatMap((task, index) =>
    task.needs
      .flatMap((id) => tasksById.get(id) ?? [])
      // The path leaves out tasks that start no process, such as joins, but may lead through them.
      .filter((need) => need === path[index - 1] || !hasStarted(need))
      .filter((need) => !ends.get(need.id)?.viaService && !passedSomething(task.id, need.id))
      .map((need) => ({ task, need })),
  );

  const readyMs = (needs: readonly string[]): number =>
    needs.reduce((latest, id) => Math.max(latest, ends.get(id)?.atMs ?? 0), 0);
  return candidates
    .sort((a, b) => workMs(b.need) - workMs(a.need))
    .slice(0, MOST_CANDIDATES)
    .map(({ task, need }) => {
      const needs = task.needs.filter((id) => id !== need.id);
      // Unless the time spent waiting for the need counts as queueing, the replay keeps it as a `delay`.
      const queuedMs = (task.queuedMs ?? 0) + readyMs(task.needs) - readyMs(needs);
      const without = tasks.map((other) => (other === task ? { ...task, needs, queuedMs } : other));
      return { task: task.id, need: need.id, savesMs: Math.round(pathMs - analyse(without).pathMs) };
    })
    .filter(({ savesMs }) => savesMs > 0)
    .sort((a, b) => b.savesMs - a.savesMs);
}

/**
 * When each task let its dependents start, and whether a service is behind it. A service is used over the
 * network, which is not observed, so a need that leads to one is never called unused.
 */
function endsOf(tasks: readonly TaskReport[]): Map<string, { atMs: number; viaService: boolean }> {
  const ends = new Map<string, { atMs: number; viaService: boolean }>();
  for (const task of tasks) {
    const before = task.needs.flatMap((id) => ends.get(id) ?? []);
    ends.set(task.id, {
      atMs: hasStarted(task)
        ? task.startMs + workMs(task)
        : before.reduce((latest, { atMs }) => Math.max(latest, atMs), 0),
      viaService: task.readyAfterMs !== undefined || before.some(({ viaService }) => viaService),
    });
  }
  return ends;
}
