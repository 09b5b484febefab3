// Predicts a run, for `plan`'s estimate and for balancing shards.
import TinyQueue from 'tinyqueue';
import type { Graph } from '../../graph/graph';
import type { Task } from '../../graph/model';
import type { Plan } from '../../report/model';
import type { Timings } from '../../report/timings';
import type { Machine } from '../../system/machine';
import { PASSED, type Policy } from '../model';
import { type Concurrency, makePolicy } from '../policy';
import { Scheduler } from '../scheduler';

/**
 * The real scheduler on a simulated clock, where every task passes. A service's duration is the time it takes
 * to get ready. Every condition holds.
 */
export function simulate(
  graph: Graph,
  policy: Policy,
  durationOf: (task: Task) => number,
  skipped: ReadonlySet<string> = new Set(),
): { durationMs: number; startMs: ReadonlyMap<string, number> } {
  let now = 0;
  let sequence = 0;
  const startMs = new Map<string, number>();
  const live = new Set<Task>();
  const events = new TinyQueue<{ atMs: number; order: number; task: Task; ready: boolean }>(
    [],
    (a, b) => a.atMs - b.atMs || a.order - b.order,
  );
  const after = (ms: number, task: Task, ready: boolean): void =>
    events.push({ atMs: now + ms, order: sequence++, task, ready });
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
          after(durationOf(task), task, task.service !== undefined);
        }
      },
      stop: (task) => after(0, task, false),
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

/** How long a run will take. Undefined until some task has been measured. */
export function estimateRun(
  graph: Graph,
  timings: Timings,
  concurrency: Concurrency,
  machine: Machine,
  skipped?: ReadonlySet<string>,
): Plan['estimate'] {
  if (!graph.tasks.some(({ id }) => timings.has(id))) return undefined;
  const policy = makePolicy(graph, timings, concurrency, machine, skipped);
  const timeUnder = (rules: Policy): number =>
    Math.round(simulate(graph, rules, policy.forecast.durationOf, skipped).durationMs);
  const onSlotsMs = timeUnder(policy);
  const unlimitedMs = timeUnder({ ...policy, slots: Infinity, maxSlotless: Infinity, memory: Infinity });
  // With locks, more slots can make for a worse order.
  return { shortestMs: Math.min(unlimitedMs, onSlotsMs), slots: policy.slots, onSlotsMs };
}
