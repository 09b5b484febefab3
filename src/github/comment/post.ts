// Posts the comment on the pull request that the run is about, and tries again after trouble that may pass.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Variables } from '../../system/variables';
import { messageOf } from '../../system/errors';
import { identify } from '../cache/identity';
import { readPayload } from '../payload';
import { Api, ApiError } from './api';
import { upsertComment } from './thread';

interface CommentOptions {
  readonly body: string;
  readonly token: string;
  readonly title: string;
  /** The JSON of the job's matrix context. */
  readonly matrix: string;
  readonly env: Variables;
  readonly signal: AbortSignal;
  warn(message: string): void;
}

interface PullRequest {
  readonly number: number;
  readonly state: string;
  readonly head: { readonly sha: string };
  readonly base: { readonly repo: { readonly full_name: string } };
}

const TRIES = 3;
const RETRY_MS = 1000;
/** The limit on all waits together. Runner time is billed, so we give up on a longer rate limit. */
const MAX_WAIT_MS = 60_000;

/** Creates or updates this job's comment, if the run is about a pull request. Any failure becomes one warning. */
export async function postComment(options: CommentOptions): Promise<void> {
  const { env, signal } = options;
  try {
    const token = options.token.trim();
    if (!/^[!-~]+$/.test(token)) throw new Error('the `token` input is empty, or is not a token');
    if (!env.GITHUB_API_URL || !env.GITHUB_REPOSITORY)
      throw new Error('GITHUB_API_URL or GITHUB_REPOSITORY is not set');
    const api = new Api(env.GITHUB_API_URL, token, signal);
    const repository = env.GITHUB_REPOSITORY;
    const marker = {
      tag: identify(env, options.title, options.matrix).job,
      run: Number(env.GITHUB_RUN_ID) || 0,
      attempt: Number(env.GITHUB_RUN_ATTEMPT) || 1,
    };
    await withRetries(signal, async () => {
      const pullRequest = await findPullRequest(api, env);
      if (pullRequest !== undefined)
        await upsertComment(api, { repository, pullRequest }, marker, options.body);
    });
  } catch (error) {
    if (!signal.aborted) options.warn(`The pull request comment was not posted: ${explain(error)}.`);
  }
}

/** The number of the pull request that this run is about, if there is one. */
async function findPullRequest(api: Api, env: Variables): Promise<number | undefined> {
  const event = readPayload(env);
  if (event.pull_request) return event.pull_request.number;
  if (event.issue) return event.issue.pull_request ? event.issue.number : undefined;
  if (event.merge_group)
    return Number(/\/pr-(\d+)-\w+$/.exec(event.merge_group.head_ref ?? '')?.[1]) || undefined;
  // Both lists below may hold pull requests to other repositories, whose numbers mean something else here.
  if (event.workflow_run)
    return event.workflow_run.pull_requests?.find(({ base }) => base?.repo?.id === event.repository?.id)
      ?.number;

  const { GITHUB_REPOSITORY: repository = '', GITHUB_SHA: sha } = env;
  // A run on the default branch is not about a pull request that happens to start from it.
  if (!sha || env.GITHUB_REF === `refs/heads/${event.repository?.default_branch ?? ''}`) return undefined;
  const pulls = await api.list<PullRequest>(`/repos/${repository}/commits/${sha}/pulls`);
  return pulls.find(
    ({ state, head, base }) => state === 'open' && head.sha === sha && base.repo.full_name === repository,
  )?.number;
}

async function withRetries(signal: AbortSignal, work: () => Promise<void>): Promise<void> {
  let waitedMs = 0;
  for (let tries = 1; ; tries++) {
    try {
      await work();
      return;
    } catch (error) {
      const waitMs = retryDelay(error, tries);
      waitedMs += waitMs;
      if (tries === TRIES || waitedMs > MAX_WAIT_MS) throw error;
      await sleep(waitMs, undefined, { signal });
    }
  }
}

function retryDelay(error: unknown, tries: number): number {
  if (!(error instanceof ApiError) || error.status >= 500) return tries * RETRY_MS;
  // A 404 may be a comment that was deleted after it was listed.
  return error.limitedMs ?? (error.status === 404 ? 0 : Infinity);
}

function explain(error: unknown): string {
  // An aborted request gives the reason as its error's cause.
  if (!(error instanceof ApiError)) return messageOf((error instanceof Error && error.cause) || error);
  if (error.limitedMs !== undefined)
    return `${error.message}. The rate limit lasts another ${Math.ceil(error.limitedMs / 1000)} s`;
  if (!error.isDenial && error.status !== 404) return error.message;
  return (
    `${error.message}. The token needs the permission \`pull-requests: write\`, ` +
    'which a pull request from a fork does not get. The job summary has the same results'
  );
}
