import { type Cause, describeCause } from './cause';
import { runsOf, slowestOf } from './legs';
import { groupBy } from '../system/lists';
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

/**
 * Finds which planned leg each run was, and puts the runs in that order. A run's `origin` tells its targets.
 * A report of 0.2 has none, and is matched by the tasks that it dealt with.
 */
function numbered(runs: readonly Leg[], planned: readonly PlannedLeg[]): Leg[] {
  const plannedCopies = groupBy(
    planned.flatMap(({ tasks }) => tasks),
    (id) => id,
  );
  const runsWith = groupBy(
    runs.flatMap((run, index) =>
      run.origin ? [] : run.tasks.filter(dealtWith).map(({ id }) => ({ id, index })),
    ),
    ({ id }) => id,
  );
  const matches = planned.flatMap(({ shard, targets, tasks }) => {
    const exact = runs.findIndex(({ origin }) => origin && origin.targets === targets);
    if (exact >= 0) return { shard, index: exact, share: 1, size: 0, sure: 2 };
    // A prerequisite that several legs repeat does not tell them apart.
    const own = tasks.filter((id) => plannedCopies.get(id)?.length === 1);
    const telling = own.length > 0 ? own : tasks;
    const found = groupBy(
      telling.flatMap((id) => runsWith.get(id) ?? []),
      ({ index }) => index,
    );
    return [...found].map(([index, { length }]) => ({
      shard,
      index,
      share: length / telling.length,
      size: runs[index]?.tasks.length ?? 0,
      sure: Number(own.length > 0),
    }));
  });

  const shardOf = new Map<number, number>();
  const taken = new Set<number>();
  matches.sort((a, b) => b.sure - a.sure || b.share - a.share || a.size - b.size);
  for (const { shard, index } of matches) {
    if (shardOf.has(index) || taken.has(shard)) continue;
    shardOf.set(index, shard);
    taken.add(shard);
  }
  const place = ({ shard }: Leg): number => shard ?? Number.MAX_SAFE_INTEGER;
  return runs
    .map((run, index) => (planned.length > 0 ? { ...run, shard: shardOf.get(index) } : run))
    .sort((a, b) => place(a) - place(b));
}
