// From the machine, the `concurrency` setting and past timings to how much each task takes, and which goes first.
import type { Graph } from '../graph/graph';
import type { Task } from '../graph/model';
import type { Timings } from '../report/timings';
import type { Machine } from '../system/machine';
import { expected, Forecast } from './forecast/forecast';
import type { Policy } from './model';

export type Concurrency = number | 'auto';

export interface InformedPolicy extends Policy {
  readonly forecast: Forecast;
}

const MIN_AUTO_SLOTS = 4;
/** Covers what sampling missed, and leaves the system some memory too. */
const MEMORY_MARGIN = 1.25;
/** In a shorter task, starting the process hides what the task itself does. */
const MEASURABLE_MS = 400;
/** A task that keeps no more cores busy than this mostly waits. */
const WAITING_CORES = 0.1;
/** A task that works through a daemon looks idle, so at most this many idle-looking tasks run for each slot. */
const MAX_TASKS_PER_SLOT = 2;
/** One more task starts even if this share of it finds no free core: an idle core costs more than a shared one. */
const OVERCOMMIT = 0.75;
/** The largest share of the cores that one task counts for, so that a second can use the moments it leaves idle. */
const MAX_CORE_SHARE = 0.75;

export function makePolicy(
  graph: Graph,
  timings: Timings,
  concurrency: Concurrency,
  { cores, memory }: Machine,
  skipped?: ReadonlySet<string>,
): InformedPolicy {
  const forecast = new Forecast(graph, timings, skipped);
  const auto = concurrency === 'auto';
  const slots = auto ? Math.max(MIN_AUTO_SLOTS, cores) : concurrency;
  const peakOf = expected(graph, timings, 'peakMemoryBytes');
  const producers = new Set(graph.tasks.flatMap(({ stdin }) => stdin));

  function measuredSlots(task: Task): number {
    const timing = timings.get(task.id);
    // A service's figure covers its whole life, but it holds a slot only while it starts.
    if (timing?.cores === undefined || timing.durationMs < MEASURABLE_MS || task.service) return 1;
    // Tasks in a stream always take a whole slot, in which their first batch runs.
    const streams = task.stdin.length > 0 || producers.has(task.id);
    if (timing.cores <= WAITING_CORES && !streams) return 0;
    const busy = Math.min(timing.cores, Math.max(1, cores * MAX_CORE_SHARE));
    return Math.max(streams ? 1 : 1 / MAX_TASKS_PER_SLOT, slots / (cores / busy + OVERCOMMIT));
  }

  return {
    slots,
    maxSlotless: auto ? slots * MAX_TASKS_PER_SLOT : 0,
    memory,
    demand: (task) => ({
      slots: task.weight ?? (auto ? measuredSlots(task) : 1),
      memory: task.memory ?? Math.round((peakOf(task) ?? 0) * MEMORY_MARGIN),
    }),
    // The longest path first.
    urgency: (task) => forecast.pathMs(task),
    forecast,
  };
}
