// What a task can learn from git, beyond the files.
import { statOf } from '../../system/files';
import { git } from '../../system/git';
import type { Checkout } from '../checkout';
import { Derived } from '../derived';
import { withoutCredentials } from '../files/contents';
import { digestOf, groupOf, type KeyNode } from './node';

/** Git is asked again only once a script has run. */
export class GitState {
  private readonly answer: Derived<Promise<KeyNode>>;

  constructor(private readonly checkout: Checkout) {
    this.answer = new Derived(checkout.view);
  }

  now(): Promise<KeyNode> {
    return this.answer.of('', () => askGit(this.checkout.repository.top));
  }
}

async function askGit(top: string): Promise<KeyNode> {
  const ask = async (...args: string[]): Promise<string> => (await git(top, args)).stdout;
  const [head, refs, index, settings, submodules] = await Promise.all([
    ask('rev-parse', 'HEAD', '--symbolic-full-name', 'HEAD', '--is-shallow-repository'),
    ask('for-each-ref'),
    ask('ls-files', '--stage'),
    ask('config', '--local', '--list'),
    statOf(`${top}/.gitmodules`) && ask('submodule', 'status', '--recursive'),
  ]);
  return groupOf({
    commit: digestOf(head),
    'list of tags and branches': digestOf(refs),
    'commit or tag of a submodule': submodules && digestOf(submodules),
    'index of git': digestOf(index),
    // actions/checkout keeps its token in a file whose name changes with each job.
    'configuration of git': digestOf(withoutCredentials(settings).replace(/^includeif\..*\n/gm, '')),
  });
}
