import TinyQueue from 'tinyqueue';
import type { Started } from './outcome';

/** Puts the tasks, by start, on as few lanes as let none overlap. Lanes count from 1. */
export function assignLanes(
  tasks: readonly Started[],
  lengthOf: (task: Started) => number,
): { task: Started; lane: number }[] {
  const lanes = new TinyQueue<{ lane: number; endMs: number }>([], (a, b) => a.endMs - b.endMs);
  return tasks
    .toSorted((a, b) => a.startMs - b.startMs || lengthOf(a) - lengthOf(b))
    .map((task) => {
      const free = (lanes.peek()?.endMs ?? Infinity) <= task.startMs ? lanes.pop() : undefined;
      const lane = free?.lane ?? lanes.length + 1;
      lanes.push({ lane, endMs: task.startMs + lengthOf(task) });
      return { task, lane };
    });
}
