// Looks for a better order than longest path first.
//
// Scheduling the graph backwards shows how long before the end each task has to start once it competes for
// slots. That is often a better urgency than its path alone, and the schedule it gives is the start of the next
// round (forward-backward improvement).
import { sum } from '../../system/lists';
import type { Capacity } from '../capacity';
import type { Forecast } from './forecast';
import type { Policy } from '../model';
import { seededRandom } from './random';
import { simulate } from './simulate';
import { Sketch } from './sketch';
import { Workload } from './workload';

/** Urgency by step. */
type Order = ReadonlyMap<string, number>;

/** Effort counts tasks placed, never time, so that one history always gives one order. */
const MAX_EFFORT = 2000;
const EFFORT_PER_SECOND_OF_RUN = 100;
const NEEDS_PER_EFFORT = 30;
/** Another order must save both of these. */
const MIN_GAIN = { share: 0.002, ms: 50 };
/** Jitter, as a share of the average task: enough to break ties, and more for each round without progress. */
const NUDGE = 0.001;
const SHAKE = 1;

export function bestPolicy(forecast: Forecast, capacity: Capacity): Policy {
  const { graph, measured, paths, durationOf, skipped } = forecast;
  const following = (order: Order): Policy => ({
    ...capacity,
    urgency: ({ id }) => order.get(forecast.stepId(id)) ?? 0,
  });
  const timeUnder = (policy: Policy): number => simulate(graph, policy, durationOf, skipped).durationMs;
  const plain = following(paths);
  const roundEffort = 2 * sum(graph.tasks, ({ needs }) => 1 + needs.length / NEEDS_PER_EFFORT);
  if (!measured || roundEffort > MAX_EFFORT) return plain;

  const floorMs = shortestConceivable(forecast, capacity);
  const effort = Math.min(MAX_EFFORT, (floorMs / 1000) * EFFORT_PER_SECOND_OF_RUN);
  if (roundEffort > effort) return plain;

  const plainMs = timeUnder(plain);
  const goalMs = plainMs - Math.max(MIN_GAIN.ms, plainMs * MIN_GAIN.share);
  if (goalMs < floorMs) return plain;

  // The sketch knows nothing of priorities, locks or memory, so the real scheduler has the last word.
  const found = improve(forecast, capacity, Math.floor(effort / roundEffort), floorMs);
  const policy = following(found.order);
  return found.ms <= goalMs && timeUnder(policy) <= goalMs ? policy : plain;
}

function shortestConceivable(forecast: Forecast, capacity: Capacity): number {
  const workload = new Workload(capacity);
  let longestPathMs = 0;
  for (const step of forecast.steps.tasks) {
    workload.add(step, forecast.stepMs(step));
    longestPathMs = Math.max(longestPathMs, forecast.aheadMs(step));
  }
  return Math.max(longestPathMs, workload.longestMs);
}

function improve(
  forecast: Forecast,
  capacity: Capacity,
  rounds: number,
  floorMs: number,
): { order: Order; ms: number } {
  const { tasks } = forecast.steps;
  const averageMs = sum(tasks, (step) => forecast.stepMs(step)) / tasks.length;
  const random = seededRandom(1);
  const jitter = (share: number) => (): number => share * averageMs * (random() - 0.5);
  const sketch = new Sketch(forecast, capacity);
  let best = { order: sketch.order, ms: Infinity };
  let lastMs = Infinity;
  let stuck = 0;
  for (let round = 0; round < rounds && best.ms > floorMs; round++) {
    sketch.pass('backward', jitter(NUDGE + stuck * SHAKE));
    const ms = sketch.pass('forward', jitter(NUDGE));
    if (ms < best.ms) best = { order: sketch.order, ms };
    stuck = ms < lastMs ? 0 : stuck + 1;
    lastMs = ms;
  }
  return best;
}
