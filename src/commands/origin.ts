// Where a report comes from, so that `report` can tell this run's reports from ones that were left behind.
import { createHash } from 'node:crypto';
import type { Origin } from '../report/model';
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
