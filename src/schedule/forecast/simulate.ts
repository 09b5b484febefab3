// Predicts a run, for `plan`'s estimate and for balancing shards.
import TinyQueue from 'tinyqueue';
import type { Graph } from '../../graph/graph';
import type { Task } from '../../graph/model';
import { PASSED, type Policy } from '../model';
import { Scheduler } from '../scheduler';

export interface Simulation {
  readonly durationMs: number;
  readonly startMs: ReadonlyMap<string, number>;
}

/**
 * The real scheduler on a simulated clock, where every task passes. A service's duration is the time it takes
 * to get ready. Every condition holds.
 */
export function simulate(
  graph: Graph,
  policy: Policy,
  durationOf: (task: Task) => number,
  skipped: ReadonlySet<string> = new Set(),
): Simulation {
  let now = 0;
  let sequence = 0;
  const startMs = new Map<string, number>();
  const live = new Set<Task>();
  const events = new TinyQueue<{ atMs: number; order: number; task: Task; ready: boolean }>(
    [],
    (a, b) => a.atMs - b.atMs || a.order - b.order,
  );
  const scheduler = new Scheduler(
    graph,
    policy,
    { failFast: false, skipped },
    {
      now: () => now,
      holds: () => true,
      decide: () => 'run',
      start(tasks) {
        for (const task of tasks) {
          live.add(task);
          startMs.set(task.id, now);
          events.push({
            atMs: now + durationOf(task),
            order: sequence++,
            task,
            ready: task.service !== undefined,
          });
        }
      },
      stop: (task) => events.push({ atMs: now, order: sequence++, task, ready: false }),
    },
  );

  scheduler.begin();
  while (!scheduler.done) {
    const timerMs = scheduler.nextTimerMs ?? Infinity;
    const event = (events.peek()?.atMs ?? Infinity) <= timerMs ? events.pop() : undefined;
    if (event && !live.has(event.task)) continue;
    now = event?.atMs ?? timerMs;
    if (!event) scheduler.tick();
    else if (event.ready) scheduler.serving(event.task);
    else {
      live.delete(event.task);
      scheduler.exited(event.task, PASSED);
    }
  }
  return { durationMs: now, startMs };
}
