// How long a run will take, for `plan`.
import type { Graph } from '../../graph/graph';
import type { Timings } from '../../report/timings';
import type { Plan } from '../../report/model';
import type { Policy } from '../model';
import { type Concurrency, makePolicy } from '../policy';
import type { Machine } from '../../system/machine';
import { simulate } from './simulate';

/** Undefined until some task has been measured. */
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
  const { forecast } = policy;
  const pathMs = forecast.steps.tasks.reduce((ms, step) => Math.max(ms, forecast.aheadMs(step)), 0);
  const unlimited = { ...policy, slots: Infinity, maxSlotless: Infinity, memory: Infinity };
  const unlimitedMs = onSlotsMs <= Math.round(pathMs) ? onSlotsMs : timeUnder(unlimited);
  // With locks, more slots can make for a worse order.
  return { shortestMs: Math.min(unlimitedMs, onSlotsMs), slots: policy.slots, onSlotsMs };
}
