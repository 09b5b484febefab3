// From the machine, the `concurrency` setting and past timings to what the scheduler goes by.
import type { Graph } from '../graph/graph';
import type { Timings } from '../report/timings';
import { capacityFor, type Concurrency } from './capacity';
import type { Machine } from '../system/machine';
import { Forecast } from './forecast/forecast';
import type { Policy } from './model';
import { bestPolicy } from './forecast/search';

export type { Concurrency };
export { expectedDurations } from './forecast/forecast';

export interface InformedPolicy extends Policy {
  readonly forecast: Forecast;
}

export function makePolicy(
  graph: Graph,
  timings: Timings,
  concurrency: Concurrency,
  machine: Machine,
  skipped?: ReadonlySet<string>,
): InformedPolicy {
  const forecast = new Forecast(graph, timings, skipped);
  return { ...bestPolicy(forecast, capacityFor(graph, timings, concurrency, machine)), forecast };
}
