// What the machine has, and how much of it each task takes.
import type { Machine } from '../system/machine';
import type { Graph } from '../graph/graph';
import type { Task } from '../graph/model';
import type { Timings } from '../report/timings';
import { expected } from './forecast/forecast';
import type { Policy } from './model';

export type Concurrency = number | 'auto';

export type Capacity = Omit<Policy, 'urgency'>;

const MIN_AUTO_SLOTS = 4;
/** Covers what sampling missed, and leaves the system some memory too. */
const MEMORY_MARGIN = 1.25;
/** In a shorter task, starting the process hides what the task itself does. */
const MEASURABLE_MS = 400;
/** A task that keeps no more cores busy than this mostly waits. */
const WAITING_CORES = 0.1;
/** What a daemon does for a task is not measured, so no more than this many idle-looking tasks share a slot. */
const MAX_TASKS_PER_SLOT = 2;
/** One more task starts if the cores have room for all but this share of it: an idle core costs more than a shared one. */
const OVERHANG = 0.75;
/** No task counts for more of the cores, so that another can fill the gaps it leaves. */
const MAX_CORE_SHARE = 0.75;

export function capacityFor(
  graph: Graph,
  timings: Timings,
  concurrency: Concurrency,
  { cores, memory }: Machine,
): Capacity {
  const auto = concurrency === 'auto';
  const slots = auto ? Math.max(MIN_AUTO_SLOTS, cores) : concurrency;
  const peakOf = expected(graph, timings, 'peakMemoryBytes');
  const producers = new Set(graph.tasks.flatMap(({ stdin }) => stdin));

  function measuredSlots(task: Task): number {
    const timing = timings.get(task.id);
    // A service's figure covers its whole life, but it holds a slot only while it starts.
    if (timing?.cores === undefined || timing.durationMs < MEASURABLE_MS || task.service) return 1;
    // A stream's tasks share one demand, and their batches borrow slots beside it.
    const streams = task.stdin.length > 0 || producers.has(task.id);
    if (timing.cores <= WAITING_CORES && !streams) return 0;
    const busy = Math.min(timing.cores, Math.max(1, cores * MAX_CORE_SHARE));
    return Math.max(streams ? 1 : 1 / MAX_TASKS_PER_SLOT, slots / (cores / busy + OVERHANG));
  }

  return {
    slots,
    seats: auto ? slots * MAX_TASKS_PER_SLOT : 0,
    memory,
    demand: (task) => ({
      slots: task.weight ?? (auto ? measuredSlots(task) : 1),
      memory: task.memory ?? Math.round((peakOf(task) ?? 0) * MEMORY_MARGIN),
    }),
  };
}
