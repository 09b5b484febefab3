// The keys of a run's tasks.
import type { Task } from '../../graph/model';
import type { Variables } from '../../system/variables';
import type { Checkout } from '../checkout';
import { FirstKeys, type Method } from './first-keys';
import { GitState } from './git-state';
import { findMentions } from './mentions';
import { filesChanged, Listings } from './listings';
import { childOf, digestOf, groupOf, type KeyNode } from './node';
import { Packages } from './wide/packages';
import { Sources } from './wide/sources';
import { WideKeys } from './wide/wide-keys';

/** What can be known of a task's key before it runs. */
export interface Key {
  readonly task: Task;
  readonly env: Variables;
  readonly method: Method;
  readonly first: KeyNode;
  /** Present unless the task is observed. */
  readonly wide?: KeyNode;
}

export function restsOnListings({ wide, task }: Key): boolean {
  return wide !== undefined || task.inputs !== undefined;
}

/**
 * Stands for the arguments and variables of a task that may write other files with other ones, and delete none.
 * `outputs` give their files to the task whatever it is run with.
 */
export function variantOf({ task, first }: Key): string | undefined {
  if (task.outputs?.some((glob) => !glob.startsWith('!'))) return undefined;
  return digestOf(JSON.stringify([task.args, childOf(first, 'environment')?.digest]));
}

export class Keys {
  readonly listings: Listings;
  readonly first: FirstKeys;
  readonly wide: WideKeys;
  readonly git: GitState;
  private mentions?: ReturnType<typeof findMentions>;

  constructor(private readonly checkout: Checkout) {
    const { workspace } = checkout.setup;
    this.git = new GitState(checkout);
    this.listings = new Listings(checkout);
    const packages = workspace && new Packages(workspace, this.listings);
    const sources = new Sources(checkout, this.listings, packages);
    this.first = new FirstKeys(checkout, packages, sources);
    this.wide = new WideKeys(checkout, this.listings, packages, sources, this.first, this.git);
  }

  /** Throws if no key can say what the task's result would be. */
  async take(task: Task, env: Variables, method: Method): Promise<Key> {
    const first = await this.first.of(task, env, method);
    return { task, env, method, first, wide: method.observed ? undefined : await this.wide.of(task, env) };
  }

  /** Takes the key again. Gives it with the files that have changed since, apart from the task's own outputs. */
  async retake(
    key: Key,
  ): Promise<{ readonly before: KeyNode; readonly now: KeyNode; readonly files: string[] }> {
    const whole = ({ first, wide }: Key): KeyNode => groupOf({ first, wide });
    const [before, now] = [whole(key), whole(await this.take(key.task, key.env, key.method))];
    return { before, now, files: filesChanged(before, now) };
  }

  wholeCheckout(): Promise<KeyNode> {
    return this.listings.inFolder(this.checkout.repository.top);
  }

  /** By identity variable, the files that name it. */
  identityMentions(): ReturnType<typeof findMentions> {
    return (this.mentions ??= findMentions(this.checkout.repository.top, this.checkout.signal));
  }
}
