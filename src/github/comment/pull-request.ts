import type { Variables } from '../../system/variables';
import { readPayload } from '../payload';
import type { Api } from './api';

interface PullRequest {
  readonly number: number;
  readonly state: string;
  readonly head: { readonly sha: string };
  readonly base: { readonly repo: { readonly full_name: string } };
}

/** The number of the pull request that this run is about, if there is one. */
export async function findPullRequest(api: Api, env: Variables): Promise<number | undefined> {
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
