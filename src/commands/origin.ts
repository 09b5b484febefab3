// Where a report comes from, so that `report` can tell this run's reports from ones that were left behind.
import { createHash } from 'node:crypto';
import type { Origin, Report } from '../report/model';
import { ConfigError } from '../system/errors';
import { git } from '../system/git';
import type { Session } from './session';

export async function originOf({ env, settings }: Session): Promise<Origin> {
  const runId = env.GITHUB_RUN_ID || undefined;
  const head = runId === undefined ? await git(settings.root, ['rev-parse', 'HEAD']) : undefined;
  return {
    runId,
    commit: head?.ok ? head.stdout.trim() : undefined,
    targets: targetsDigest(settings.targets),
  };
}

/** The same for a list of ids in any order, and in any of the forms that `targets` takes. */
export function targetsDigest(targets: string): string | undefined {
  const ids = targets.match(/[^\s,"[\]]+/g);
  return ids ? createHash('sha256').update(ids.sort().join(' ')).digest('hex').slice(0, 16) : undefined;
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
