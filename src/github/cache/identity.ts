// Who is running: short tags that are safe in a cache key and in a comment's marker.
import { createHash } from 'node:crypto';
import type { Variables } from '../../system/variables';
import { readPayload } from '../payload';
import type { Remote } from './model';

export type Identity = Pick<Remote, 'workflow' | 'title' | 'job' | 'isShard'>;

/** All tags have one length, so that none is a prefix of another. */
export function tagOf(...parts: readonly unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 16);
}

function objectIn(json: string): object {
  try {
    return Object(JSON.parse(json)) as object;
  } catch {
    return {};
  }
}

/** @param matrix the JSON of the job's matrix context */
export function identify(env: Variables, title: string, matrix: string): Identity {
  // The file's path, without the ref: two workflows may have one name.
  const workflow = env.GITHUB_WORKFLOW_REF?.replace(/(\.ya?ml)@.*$/, '$1') ?? env.GITHUB_WORKFLOW;
  const values = objectIn(matrix);
  const isShard = 'shard' in values && 'targets' in values;
  // A shard's targets change with every plan, and it is still the same leg.
  const leg = Object.entries(values)
    .filter(([name]) => !(isShard && name === 'targets'))
    .sort(([a], [b]) => (a < b ? -1 : 1));
  return {
    workflow: tagOf(workflow),
    title: tagOf(title),
    job: tagOf(workflow, env.GITHUB_JOB, leg, title),
    isShard,
  };
}

function defaultBranch(env: Variables): string | undefined {
  try {
    return readPayload(env).repository?.default_branch;
  } catch {
    // Trouble with the cache never changes a run's result.
    return undefined;
  }
}

/** Tags for the refs whose cache entries this run may read, its own first. */
export function refTags(env: Variables): [own: string, ...inherited: string[]] {
  const own = env.GITHUB_REF ?? '';
  const branches = [env.GITHUB_BASE_REF, defaultBranch(env)];
  const inherited = new Set(branches.flatMap((name) => (name ? [`refs/heads/${name}`] : [])));
  inherited.delete(own);
  return [tagOf(own), ...[...inherited].map((ref) => tagOf(ref))];
}
