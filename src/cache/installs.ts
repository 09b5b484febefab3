// Lets a task hit although its on-demand install has not run, so that the installed files which it read are missing.
// Its record notes the state of each install at its last hit or run. If that is unchanged, so are the missing files.
import type { Values } from '../execute/values';
import type { Task } from '../graph/model';
import type { Variables } from '../system/variables';
import type { Checkout } from './checkout';
import { Derived } from './derived';
import { Uncacheable } from './doubt';
import { type Difference, differencesOf } from './key/explain';
import type { Keys } from './key/keys';
import { childOf, type Field, groupOf, type KeyNode, nodeOf } from './key/node';
import type { TaskEnd } from './model';
import type { FactChecker } from './observe/facts';
import { isInstallSource } from './observe/inputs';
import { isForeign } from './observe/providers';
import type { CacheRecord } from './store/model';

const MOST_NOTES = 4;

interface Install {
  readonly key: Promise<KeyNode>;
  /** Set once it has been woken. It settles when the install has ended and what it damaged has been restored. */
  done?: Promise<void>;
  finish?: () => void;
  end?: TaskEnd;
  /** What it read in the checkout, and of git. */
  sources?: KeyNode;
}

export class Installs {
  private readonly installs = new Map<string, Install>();
  /** The lookups that are under way, which an install must not disturb. */
  private readonly lookups = new Set<Promise<unknown>>();
  private readonly verdicts: Derived<Promise<Difference[]>>;

  constructor(
    private readonly checkout: Checkout,
    private readonly keys: Keys,
    private readonly checker: FactChecker,
  ) {
    this.verdicts = new Derived(checkout.view);
  }

  /** Takes the install's key. Says whether it is to run now, or lies dormant. */
  async arrive(task: Task, env: Variables): Promise<boolean> {
    const isFirst = !this.installs.has(task.id);
    const install = this.installs.get(task.id) ?? { key: this.keys.first.ofAncestor(task, env) };
    this.installs.set(task.id, install);
    const isAwake = !(isFirst && task.onDemand);
    if (isAwake) install.done ??= new Promise((resolve) => (install.finish = resolve));
    // A failure is thrown where the key is needed.
    await Promise.allSettled([install.key, ...(isAwake ? this.lookups : [])]);
    return isAwake;
  }

  noteSources({ id }: Task, sources: KeyNode | undefined): void {
    const install = this.installs.get(id);
    if (install) install.sources = sources;
  }

  sourcesOf({ id }: Task): KeyNode | undefined {
    return this.installs.get(id)?.sources;
  }

  ended({ id }: Task, end: TaskEnd): void {
    const install = this.installs.get(id);
    if (install) install.end = end;
    install?.finish?.();
  }

  /** Does the work at a time when none of the task's installs is running. */
  async whileIdle<T>(task: Task, work: () => Promise<T>): Promise<T> {
    const running = (): Install | undefined =>
      this.above(task).find(([, { done, end }]) => done && !end)?.[1];
    for (let install = running(); install; install = running()) await install.done;
    const result = work();
    this.lookups.add(result);
    return result.finally(() => this.lookups.delete(result));
  }

  /** Throws if an install has failed, since nothing says what it has left. */
  checkPassed(task: Task): void {
    const failed = this.above(task).find(([, { end }]) => end && end.result !== 'success');
    if (failed) throw new Uncacheable(`its ancestor "${failed[0].id}" did not pass`);
  }

  hasDormant(task: Task): boolean {
    return this.above(task).some(([, { done }]) => !done);
  }

  /** How the task's installs differ from those that the record was seen to hold with. */
  async differences(task: Task, { installs: notes }: CacheRecord): Promise<Difference[]> {
    let closest: Difference[] | undefined;
    for (const note of notes) {
      const found: Difference[] = [];
      for (const [install, { key }] of this.above(task))
        found.push(...(await this.compare(install, await key, note)));
      if (found.length === 0) return found;
      closest ??= found;
    }
    return closest ?? this.above(task).map(([{ id }]) => ({ kind: 'ancestors', name: id, verb: 'changed' }));
  }

  /** The record's notes, with that of the installs which have just run. It is the same list if that adds nothing. */
  async notesFor(task: Task, earlier: readonly KeyNode[] = []): Promise<readonly KeyNode[]> {
    const fields: Field[] = [];
    for (const [{ id }, { key, sources }] of this.above(task)) {
      if (!sources) return earlier;
      fields.push([id, groupOf({ key: await key, sources })]);
    }
    const note = nodeOf('ancestors', fields);
    const isKnown = fields.length === 0 || earlier.some(({ digest }) => digest === note.digest);
    return isKnown ? earlier : [note, ...earlier].slice(0, MOST_NOTES);
  }

  /** What the task's installs wrote to GITHUB_ENV and GITHUB_PATH. It is not known until all have run. */
  async exports(task: Task): Promise<KeyNode> {
    const fields: Field[] = [];
    for (const [{ id }, { end }] of this.above(task)) {
      const values: Values = { env: end?.values.env ?? {}, path: end?.values.path ?? [], outputs: {} };
      fields.push([id, await this.keys.first.valuesNode(values)]);
    }
    return nodeOf('ancestors', fields);
  }

  /** One that was skipped is left out. */
  private above(task: Task): (readonly [Task, Install])[] {
    return this.checkout.installsAbove(task).flatMap((ancestor) => {
      const install = this.installs.get(ancestor.id);
      return install ? [[ancestor, install] as const] : [];
    });
  }

  private async compare(install: Task, key: KeyNode, note: KeyNode): Promise<Difference[]> {
    const noted = childOf(note, install.id);
    const [earlierKey, sources] = [noted && childOf(noted, 'key'), noted && childOf(noted, 'sources')];
    if (!earlierKey || !sources) return [{ kind: 'ancestors', name: install.id, verb: 'is new' }];
    const found =
      earlierKey.digest === key.digest
        ? await this.verdicts.of(install.id + sources.digest, () => this.compareSources(install, sources))
        : differencesOf(earlierKey, key);
    return found.map((difference) => ({ ...difference, ancestor: install.id }));
  }

  private async compareSources(install: Task, sources: KeyNode): Promise<Difference[]> {
    const { checkout } = this;
    const [files, git] = [childOf(sources, 'files'), childOf(sources, 'git')];
    // An install that was not observed may have read any file.
    if (sources.kind !== 'group' || !files) return differencesOf(sources, await this.keys.wholeCheckout());
    const mismatches = (await this.checker.mismatches(files, false)).filter(
      ({ file, verb }) =>
        verb !== 'is new' ||
        (isInstallSource(checkout, install, file) && !isForeign(checkout, install, file)),
    );
    return [...mismatches, ...(git ? differencesOf(git, await this.keys.git.now()) : [])];
  }
}
