// Several jobs' reports as one, checked against the plan that split the work, and the legs that it is made of.
import { type Cause, describeCause } from './cause';
import { byId, maxBy } from '../system/lists';
import type { Leg, Report, Result, TaskReport } from './model';
import { severity } from './outcome';

export interface PlannedLeg {
  readonly shard: number;
  /** As in `Origin`. */
  readonly targets?: string;
  readonly tasks: readonly string[];
}

export function mergeReports(
  reports: readonly Report[],
  { title, planned = [] }: { title: string; planned?: readonly PlannedLeg[] },
): Report {
  const legs = numbered(reports.flatMap(runsOf), planned);
  const reported = new Set(legs.map(({ shard }) => shard));
  const missing = new Set([
    ...planned.map(({ shard }) => shard),
    ...reports.flatMap(({ missingShards = [] }) => missingShards),
  ]);
  const missingShards = [...missing].filter((shard) => !reported.has(shard));

  const tasks = new Map<string, TaskReport>();
  const offer = (task: TaskReport): void => {
    const known = tasks.get(task.id);
    if (!known || rank(task) > rank(known)) tasks.set(task.id, task);
  };
  legs.forEach((run, leg) => run.tasks.forEach((task) => offer({ ...task, leg })));
  // What an earlier merge found undone is in none of its legs.
  for (const merged of reports) {
    if (merged.legs) merged.tasks.filter(({ leg }) => leg === undefined).forEach(offer);
  }
  const results = reports.map(({ result }) => result);
  for (const { shard, tasks: ids } of planned) {
    for (const id of ids) {
      const known = tasks.get(id);
      if (known && dealtWith(known)) continue;
      tasks.set(id, neverRan(id, { type: 'unreported', shard, legReported: reported.has(shard) }, known));
      results.push('failure');
    }
  }

  const { durationMs = 0, slots = 0, cores = 0, criticalPath = [], unusedNeeds } = slowestOf(legs) ?? {};
  // Legs that repeat a pair of tasks find the same race.
  const races = new Map(legs.flatMap((leg) => leg.races ?? []).map((race) => [JSON.stringify(race), race]));
  return {
    version: 1,
    title,
    result: missingShards.length > 0 ? 'failure' : worstOf(results),
    startedAt: legs.map(({ startedAt }) => startedAt).sort()[0] ?? new Date().toISOString(),
    durationMs,
    slots,
    cores,
    criticalPath,
    notices: [...new Set(reports.flatMap(({ notices }) => notices))],
    tasks: [...tasks.values()].sort((a, b) => a.level - b.level),
    ...(races.size > 0 && { races: [...races.values()] }),
    ...(unusedNeeds && { unusedNeeds }),
    legs,
    ...(missingShards.length > 0 && { missingShards }),
  };
}

function worstOf(results: readonly Result[]): Result {
  return (['failure', 'cancelled'] as const).find((result) => results.includes(result)) ?? 'success';
}

/** `skip` only says that some other job ran the task. */
function dealtWith(task: TaskReport): boolean {
  return task.excused !== 'skip';
}

function rank(task: TaskReport): number {
  return dealtWith(task) ? severity(task) : -Infinity;
}

function neverRan(id: string, cause: Cause, known: TaskReport | undefined): TaskReport {
  const { name = id, level = 1, needs = [], family } = known ?? {};
  const outcome = {
    status: 'failure',
    reason: describeCause(cause),
    cause,
    startMs: null,
    durationMs: 0,
    exitCode: null,
    attempts: 0,
  } as const;
  return { id, name, level, needs, ...outcome, family };
}

/** Finds which planned leg each run was, and puts the runs in that order. */
function numbered(runs: readonly Leg[], planned: readonly PlannedLeg[]): readonly Leg[] {
  const others = new Set(runs);
  const legs = planned.flatMap((leg) => {
    const run = [...others].find((other) => isRunOf(leg, other));
    return run && others.delete(run) ? { ...run, shard: leg.shard } : [];
  });
  return planned.length > 0 ? [...legs, ...[...others].map((run) => ({ ...run, shard: undefined }))] : runs;
}

function isRunOf(leg: PlannedLeg, { origin, tasks }: Leg): boolean {
  if (origin) return origin.targets === leg.targets;
  // A report of 0.2 has no origin, and is known by its tasks.
  const [wanted, found] = [new Set(leg.tasks), byId(tasks)];
  return leg.tasks.every((id) => found.has(id)) && tasks.filter(dealtWith).every(({ id }) => wanted.has(id));
}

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
