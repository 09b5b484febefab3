// Where a report comes from, so that `report` can tell this run's reports from ones that were left behind.
import { tagOf } from '../github/cache/identity';
import type { Origin, Report } from '../report/model';
import { type Matrix, withoutLeg } from '../shard/matrix';
import { ConfigError } from '../system/errors';
import { git } from '../system/git';
import type { Session } from './session';

export async function originOf({ env, settings }: Session): Promise<Origin> {
  const runId = env.GITHUB_RUN_ID || undefined;
  const head = runId === undefined ? await git(settings.root, ['rev-parse', 'HEAD']) : undefined;
  return {
    runId,
    attempt: Number(env.GITHUB_RUN_ATTEMPT) || undefined,
    // Without the matrix, as on the command line, two jobs of one name cannot be told apart.
    job: settings.matrix && tagOf(runId, env.GITHUB_JOB, settings.title, withoutLeg(settings.matrix)),
    commit: head?.ok ? head.stdout.trim() : undefined,
    targets: targetsDigest(settings.targets),
  };
}

/** The same for a list of ids in any order, and in any of the forms that `targets` takes. */
export function targetsDigest(targets: string): string | undefined {
  const ids = targets.match(/[^\s,"[\]]+/g);
  return ids ? tagOf(ids.sort()) : undefined;
}

/**
 * Refuses a report of another workflow run. With a plan, it refuses one of another commit too.
 * Reports of 0.2 have no origin, and are taken on trust.
 * @param reports by the name of their file
 */
export function checkOrigins({ env, settings }: Session, own: Origin, reports: Map<string, Report>): void {
  const planned = settings.plan !== undefined;
  const expected = {
    // Such a workflow exists to handle the results of the run that triggered it.
    runId: env.GITHUB_EVENT_NAME === 'workflow_run' ? undefined : own.runId,
    commit: planned ? own.commit : undefined,
  };
  for (const [file, { origin = {} }] of reports) {
    for (const [field, noun] of [
      ['runId', 'workflow run'],
      ['commit', 'commit'],
    ] as const) {
      const [found, wanted] = [origin[field], expected[field]];
      // Where this job cannot tell, the legs of a plan must at least agree with each other.
      if (planned) expected[field] ??= found;
      if (found === undefined || wanted === undefined || found === wanted) continue;
      throw new ConfigError(
        `${file} is a report of ${noun} ${found}, not of ${wanted}. Collect the reports in an empty folder.`,
      );
    }
  }
}

/**
 * Drops each report that a re-run has replaced: the same job ran the same targets in a later attempt. A re-run of
 * the plan may also split the tasks differently, which replaces every leg that the new plan does not have.
 */
export function latestAttempts(reports: readonly Report[], plan: Matrix | undefined): Report[] {
  const planned = new Set(plan?.include.map(({ targets }) => targetsDigest(targets)));
  const replaces = (later: Origin, { job, attempt = 1, targets }: Origin): boolean =>
    job !== undefined &&
    later.job === job &&
    (later.attempt ?? 1) > attempt &&
    (later.targets === targets || (planned.has(later.targets) && !planned.has(targets)));
  return reports.filter(({ origin = {} }) => !reports.some((other) => replaces(other.origin ?? {}, origin)));
}
