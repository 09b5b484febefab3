// From the machine, the `concurrency` setting and past timings to what the scheduler goes by.
import type { Graph } from '../graph/graph';
import type { Timings } from '../history/model';
import { capacityFor, type Concurrency, type Machine } from './capacity';
import { Forecast } from './forecast';
import type { Policy } from './model';
import { bestPolicy } from './search';

export type { Concurrency, Machine };
export { expectedDurations } from './forecast';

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
