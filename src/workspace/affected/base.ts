// The commit that `affected` compares with, fetched if the clone lacks it.
import type { Variables } from '../../system/variables';
import { readPayload } from '../../github/payload';
import { git } from '../../system/git';
import { textOf } from '../files';

/** The change cannot be narrowed to some packages. The message completes "Every package is selected, because". */
export class SelectAll extends Error {}

interface Base {
  readonly commit: string;
  /** What to call it in a sentence. */
  readonly label: string;
}

/** How many more commits a shallow clone gets, to find where a branch left its base. */
const DEEPEN_BY = 100;
const COMMIT_ID = /^(?:[\da-f]{40}|[\da-f]{64})$/i;
const DEFAULT_BRANCHES = ['origin/HEAD', 'origin/main', 'origin/master', 'main', 'master'];
/** git itself waits for ever on a connection that is open but silent. */
const TIMEOUT_SECONDS = 60;

export async function findBase(
  root: string,
  wanted: true | string,
  env: Variables,
  cancel: AbortSignal,
): Promise<Base> {
  const { ok, stdout, stderr } = await git(root, [
    'rev-parse',
    '--is-shallow-repository',
    '--verify',
    '--quiet',
    'HEAD',
  ]);
  if (!ok)
    throw new SelectAll(stderr ? `git failed: ${stderr.trim()}` : 'git finds no commit checked out here');
  const [shallow, head = ''] = stdout.split('\n');
  const clone = new Clone(root, head, shallow === 'true', cancel);
  if (wanted !== true) return clone.baseOfRef(wanted);
  if (env.GITHUB_ACTIONS === 'true') return clone.baseOfEvent(env);
  for (const branch of DEFAULT_BRANCHES) {
    if (await clone.commitOf(branch)) return clone.baseOfRef(branch);
  }
  throw new SelectAll('there is no default branch to compare with; name one, as in --affected=develop');
}

class Clone {
  /** What git said when it last failed. */
  private complaint = '';

  constructor(
    private readonly root: string,
    private readonly head: string,
    private readonly shallow: boolean,
    private readonly cancel: AbortSignal,
  ) {}

  commitOf(ref: string): Promise<string | undefined> {
    return this.output(['rev-parse', '--verify', '--quiet', `${ref}^{commit}`]);
  }

  async baseOfEvent(env: Variables): Promise<Base> {
    const { merge_group: queue, pull_request: request } = readPayload(env);
    const queueBase = textOf(queue?.base_sha);
    if (queueBase !== undefined) {
      if (queue?.head_sha !== this.head)
        throw new SelectAll("the commit checked out is not the merge queue's");
      return { commit: await this.fetchIfMissing(queueBase), label: "the merge queue's base" };
    }

    const [base, tip] = [request?.base, request?.head].map((side) => textOf(side?.sha));
    if (base === undefined) {
      throw new SelectAll(
        env.GITHUB_EVENT_NAME === 'push'
          ? 'this is a push, and the run for the previous one may have failed'
          : 'this event has no pull request or merge queue to take a base from',
      );
    }
    const label = "the pull request's base";
    if (tip === this.head) return { commit: await this.mergeBase(await this.fetchIfMissing(base)), label };
    // GitHub's test merge may be on a newer base than the event names. Only the raw commit shows its
    // parents in a shallow clone.
    const raw = (await this.output(['cat-file', 'commit', this.head])) ?? '';
    const [, first, second] = /^tree \w+\nparent (\w+)\nparent (\w+)\n/.exec(raw) ?? [];
    if (first === undefined || second !== tip)
      throw new SelectAll("the commit checked out is not the pull request's");
    return { commit: await this.fetchIfMissing(first), label };
  }

  async baseOfRef(ref: string): Promise<Base> {
    // git would read it as an option.
    if (ref.startsWith('-')) throw new SelectAll(`"${ref}" is not a git ref`);
    // A commit id is used as it is: after a force push, its merge base would miss the changes that were dropped.
    if (COMMIT_ID.test(ref)) return { commit: await this.fetchIfMissing(ref), label: ref.slice(0, 7) };
    const commit = (await this.commitOf(ref)) ?? (await this.fetchRef(ref));
    if (commit === undefined) throw this.notFetched(`"${ref}"`);
    return { commit: await this.mergeBase(commit), label: ref };
  }

  private async fetchRef(ref: string): Promise<string | undefined> {
    if (/^(HEAD|@)[~^]/.test(ref)) {
      await this.deepen([this.head]);
      return this.commitOf(ref);
    }
    const name = ref.replace(/^(refs\/remotes\/)?origin\//, '');
    const names = [name, `refs/heads/${name}`, `refs/tags/${name}^{}`, `refs/tags/${name}`];
    const listing = (await this.output(['ls-remote', 'origin', ...names])) ?? '';
    const commits = new Map(
      listing.split('\n').map((line) => line.split('\t').reverse() as [string, string]),
    );
    const commit = names.map((each) => commits.get(each)).find(Boolean);
    return commit && this.fetchIfMissing(commit);
  }

  /** Fetches only a missing commit, since `--depth=1` on one that is present would cut off its history. */
  private async fetchIfMissing(commit: string): Promise<string> {
    if (/^0+$/.test(commit)) throw new SelectAll('the base is all zeros, as it is for a new branch');
    if (await this.commitOf(commit)) return commit;
    await this.fetch(this.shallow ? ['--depth=1'] : [], [commit]);
    if (await this.commitOf(commit)) return commit;
    throw this.notFetched(`commit ${commit.slice(0, 7)}`);
  }

  /** Falls back on `base` itself. Its own changes then count too, which selects more packages but never fewer. */
  private async mergeBase(base: string): Promise<string> {
    const find = (): Promise<string | undefined> => this.output(['merge-base', base, this.head]);
    const near = await find();
    if (near !== undefined) return near;
    await this.deepen([base, this.head]);
    return (await find()) ?? base;
  }

  private async deepen(commits: readonly string[]): Promise<void> {
    if (this.shallow) await this.fetch([`--deepen=${DEEPEN_BY}`], commits);
  }

  /** Moves no branch or tag. */
  private async fetch(options: readonly string[], commits: readonly string[]): Promise<void> {
    const quietly = ['--quiet', '--no-tags', '--no-recurse-submodules', '--no-auto-gc'];
    await this.output(['fetch', ...quietly, ...options, 'origin', ...commits]);
  }

  private notFetched(what: string): SelectAll {
    const cause = this.complaint && ` (${this.complaint})`;
    return new SelectAll(`${what} is not in this clone, and could not be fetched from origin${cause}`);
  }

  /** Undefined when git fails. It has a time limit, since in a partial clone any call can reach origin. */
  private async output(args: readonly string[]): Promise<string | undefined> {
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), TIMEOUT_SECONDS * 1000);
    const { ok, stdout, stderr } = await git(this.root, args, AbortSignal.any([this.cancel, timeout.signal]));
    clearTimeout(timer);
    if (this.cancel.aborted) throw new SelectAll('the run was cancelled');
    if (timeout.signal.aborted)
      throw new SelectAll(`git was still waiting for origin after ${TIMEOUT_SECONDS} seconds`);
    if (!ok && stderr) this.complaint = stderr.trim();
    return ok ? stdout.trim() : undefined;
  }
}
