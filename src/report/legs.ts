import { maxBy } from '../system/lists';
import type { Leg, Report, TaskReport } from './model';

/** The runs behind a report: its legs if it is a merged one, or else itself. */
export function runsOf(report: Report): readonly Leg[] {
  return report.legs ?? [report];
}

export function slowestOf(runs: readonly Leg[]): Leg | undefined {
  return maxBy(runs, ({ durationMs }) => durationMs);
}

/** Without a plan, only the order of the reports tells the legs apart. */
export function legName(leg: Leg, index: number): string {
  return leg.shard === undefined ? `Report ${index + 1}` : `Leg ${leg.shard}`;
}

/** `in leg 2`, if there were several. */
export function legOf({ leg = -1 }: TaskReport, { legs = [] }: Report): string {
  const run = legs[leg];
  return run && legs.length > 1 ? `in ${legName(run, leg).toLowerCase()}` : '';
}
