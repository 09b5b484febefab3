// The commit that `affected` compares with, fetched if the clone lacks it.
import type { Variables } from '../../system/variables';
import { readPayload } from '../../github/payload';
import { ask, Doubt } from './ask-git';
import { textOf } from '../files';

export interface Base {
  readonly commit: string;
  /** What to call it in a sentence. */
  readonly label: string;
}

/** How many more commits a shallow clone gets, to find where a branch left its base. */
const DEEPEN_BY = 100;
const COMMIT_ID = /^(?:[\da-f]{40}|[\da-f]{64})$/i;
const DEFAULT_BRANCHES = ['origin/HEAD', 'origin/main', 'origin/master', 'main', 'master'];

export async function findBase(root: string, wanted: true | string, env: Variables): Promise<Base> {
  const head = await commitOf(root, 'HEAD');
  if (head === undefined) throw new Doubt('git finds no commit checked out here');
  const clone = new Clone(root, head, (await ask(root, ['rev-parse', '--is-shallow-repository'])) === 'true');
  if (wanted !== true) return clone.baseOfRef(wanted);
  if (env.GITHUB_ACTIONS === 'true') return clone.baseOfEvent(env);
  for (const branch of DEFAULT_BRANCHES) {
    if (await commitOf(root, branch)) return clone.baseOfRef(branch);
  }
  throw new Doubt('there is no default branch to compare with; name one, as in --affected=develop');
}

function commitOf(root: string, ref: string): Promise<string | undefined> {
  return ask(root, ['rev-parse', '--verify', '--quiet', `${ref}^{commit}`]);
}

class Clone {
  constructor(
    private readonly root: string,
    private readonly head: string,
    private readonly shallow: boolean,
  ) {}

  async baseOfEvent(env: Variables): Promise<Base> {
    const { merge_group: queue, pull_request: request } = readPayload(env);
    const queueBase = textOf(queue?.base_sha);
    if (queueBase !== undefined) {
      if (queue?.head_sha !== this.head) throw new Doubt("the commit checked out is not the merge queue's");
      return { commit: await this.obtain(queueBase), label: "the merge queue's base" };
    }

    const [base, tip] = [request?.base, request?.head].map((side) => textOf(side?.sha));
    if (base === undefined) {
      throw new Doubt(
        env.GITHUB_EVENT_NAME === 'push'
          ? 'this is a push, and the run for the previous one may have failed'
          : 'this event has no pull request or merge queue to take a base from',
      );
    }
    const label = "the pull request's base";
    if (tip === this.head) return { commit: await this.forkPoint(await this.obtain(base)), label };
    // GitHub's test merge may be on a newer base than the event names. Only the raw commit shows its
    // parents in a shallow clone.
    const raw = (await ask(this.root, ['cat-file', 'commit', this.head])) ?? '';
    const [, first, second] = /^tree \w+\nparent (\w+)\nparent (\w+)\n/.exec(raw) ?? [];
    if (first === undefined || second !== tip)
      throw new Doubt("the commit checked out is not the pull request's");
    return { commit: await this.obtain(first), label };
  }

  async baseOfRef(ref: string): Promise<Base> {
    // git would read it as an option.
    if (ref.startsWith('-')) throw new Doubt(`"${ref}" is not a git ref`);
    // After a force push, what the old commit alone held has changed too, so no fork point will do.
    if (COMMIT_ID.test(ref)) return { commit: await this.obtain(ref), label: ref.slice(0, 7) };
    const commit = (await commitOf(this.root, ref)) ?? (await this.fetchRef(ref));
    if (commit === undefined)
      throw new Doubt(`"${ref}" is not in this clone, and could not be fetched from origin`);
    return { commit: await this.forkPoint(commit), label: ref };
  }

  private async fetchRef(ref: string): Promise<string | undefined> {
    if (/^(HEAD|@)[~^]/.test(ref)) {
      await this.deepen([this.head]);
      return commitOf(this.root, ref);
    }
    const name = ref.replace(/^(refs\/remotes\/)?origin\//, '');
    const names = [name, `refs/heads/${name}`, `refs/tags/${name}^{}`, `refs/tags/${name}`];
    const listing = (await ask(this.root, ['ls-remote', 'origin', ...names])) ?? '';
    const commits = new Map(
      listing.split('\n').map((line) => line.split('\t').reverse() as [string, string]),
    );
    const commit = names.map((each) => commits.get(each)).find(Boolean);
    return commit && this.obtain(commit);
  }

  /** Only a missing commit is fetched with a depth, which would otherwise cut off history that is here. */
  private async obtain(commit: string): Promise<string> {
    if (/^0+$/.test(commit)) throw new Doubt('the base is all zeros, as it is for a new branch');
    if (await commitOf(this.root, commit)) return commit;
    await this.fetch(this.shallow ? ['--depth=1'] : [], [commit]);
    if (await commitOf(this.root, commit)) return commit;
    throw new Doubt(
      `commit ${commit.slice(0, 7)} is not in this clone, and could not be fetched from origin`,
    );
  }

  /** Where HEAD left the base. Failing that, the base itself: its own changes then count too, which is safe. */
  private async forkPoint(base: string): Promise<string> {
    const find = (): Promise<string | undefined> => ask(this.root, ['merge-base', base, this.head]);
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
    await ask(this.root, ['fetch', ...quietly, ...options, 'origin', ...commits]);
  }
}
