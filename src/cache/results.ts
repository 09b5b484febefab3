// The results that a run has used or made. A new one is saved only at the end, and only if no doubt has arisen by then.
import { NO_VALUES } from '../execute/values';
import type { Task } from '../graph/model';
import { listSome } from '../system/format';
import { memoize } from '../system/lists';
import type { Variables } from '../system/variables';
import type { Checkout } from './checkout';
import { Uncacheable, type Warnings } from './doubt';
import { spanHolds } from './files/span';
import { differencesOf, explain } from './key/explain';
import { type Key, type Keys, restsOnListings } from './key/keys';
import { groupOf, type KeyNode } from './key/node';
import type { Hit } from './lookup';
import type { AttemptEnd } from './model';
import type { Captured } from './outputs/capture';
import { holdsArchive } from './store/archives';
import { type CacheRecord, type ResultStore, textsOf, type UsedResult } from './store/model';
import { secretsInVariables } from './store/secrets';

export const NOT_STORED = 'No result was stored';
export const NOT_SHARED = 'Nothing was saved to the Actions cache';

/** A commit is often written by its first digits. */
const COMMIT = /^([\da-f]{7})[\da-f]{33,}$/;
const PRIVATE_KEY = /(^|\/)id_(rsa|ecdsa|ed25519)$|\.(p12|pfx|jks|keystore)$/;
/** GitHub's tokens for one job, which are of no use after it, and what setup-node puts in place of a token. */
const SHORT_LIVED = /^(ACTIONS_\w+=|\w+=(ghs_|XXXXX-XXXXX))/;

/** A result, and what its record is to hold. */
export interface Draft {
  readonly key: Key;
  readonly end: AttemptEnd;
  readonly captured: Captured;
  readonly inputs: Readonly<Record<string, KeyNode | undefined>>;
  readonly installs: readonly KeyNode[];
  /** The identity variables that it was given, each with whether code that it may have read names it. */
  readonly identity: ReadonlyMap<string, boolean>;
  /** It had a `.env` file that is gone now, so that nobody can tell what secrets were in it. */
  readonly removedDotEnv: boolean;
}

export class Results {
  /** What each task sees, if results may leave the machine. */
  readonly environments = new Map<string, Variables>();
  private readonly givenSecret = new Map<string, boolean>();
  private readonly used = new Map<string, UsedResult>();
  /** New results whose inputs have yet to be checked again. */
  private readonly unconfirmed = new Map<string, Key>();
  /** Why a result must not leave the machine, although no secret may show in it. */
  private readonly keptBack = new Map<string, string>();
  private readonly withdrawn = new Set<string>();

  constructor(
    private readonly checkout: Checkout,
    private readonly keys: Keys,
    private readonly warnings: Warnings,
  ) {}

  addHit(task: Task, hit: Hit, installs: readonly KeyNode[]): void {
    const { stored, source } = hit;
    const use = installs === stored.record.installs ? 'restored' : 'updated';
    const record = { ...stored.record, installs };
    this.used.set(task.id, { ...stored, record, use, source, sharesValues: task.cache?.values === true });
  }

  /** Throws if the result cannot be trusted, or the store fails. */
  async add({ key, end, captured, inputs, installs, identity, removedDotEnv }: Draft): Promise<void> {
    const { checkout } = this;
    const { task, env } = key;
    const { files, removed } = captured;
    if (captured.doubt) throw captured.doubt;
    if (end.incomplete)
      throw new Uncacheable('its GITHUB_OUTPUT, or a file like it, was removed while it ran');
    if (end.leftRunning) throw new Uncacheable('it left a process running, which may still write');
    // A hit would not mask it again.
    if (textsOf({ files: [], removed: [], values: end.values }).some((text) => checkout.masks.holds(text))) {
      throw new Uncacheable('it wrote a masked value to GITHUB_OUTPUT, GITHUB_ENV or GITHUB_PATH');
    }
    const result = { files, removed, values: end.values, durationMs: Math.round(end.durationMs) };
    const draft: CacheRecord = { task: task.id, key: key.first, inputs: groupOf(inputs), installs };
    const stored = await checkout.local.add(draft, result, captured.writeBundle);
    if (!stored) throw new Uncacheable('its outputs are larger than the cache');

    const [texts, bundle] = [textsOf(result), await stored.bundle()];
    const holds = async (needles: readonly string[]): Promise<boolean> =>
      texts.some((text) => needles.some((needle) => text.includes(needle))) ||
      (bundle !== undefined && spanHolds(bundle, needles, checkout.signal));
    const keyed: string[] = [];
    for (const [name, isNamed] of identity)
      if (isNamed || (env[name] && (await holds([env[name].replace(COMMIT, '$1')])))) keyed.push(name);
    const record: CacheRecord = {
      ...draft,
      inputs: groupOf({
        ...inputs,
        identity: keyed.length > 0 ? this.keys.first.identityNode(keyed, env) : undefined,
      }),
      root: (await holds(checkout.rootNames)) ? checkout.root : undefined,
    };
    const hasKey = files.some(({ name }) => /\.(pem|key)$/.test(name)) && (await holds(['PRIVATE KEY-----']));
    if (hasKey || files.some(({ name }) => PRIVATE_KEY.test(name)))
      this.keptBack.set(task.id, 'its result holds a private key');
    else if (removedDotEnv)
      this.keptBack.set(task.id, 'it removed a .env file, whose secrets may be in its result');
    if (restsOnListings(key)) this.unconfirmed.set(task.id, key);
    this.used.set(task.id, { ...stored, record, use: 'stored', sharesValues: task.cache?.values === true });
  }

  /** Keeps a record that has no result. */
  addNote(record: CacheRecord): void {
    const result = { files: [], removed: [], values: NO_VALUES, durationMs: 0 };
    const stored = {
      record,
      result: () => Promise.resolve(result),
      bundle: () => Promise.resolve(undefined),
    };
    this.used.set(`${record.task}\0note`, { ...stored, use: 'stored', sharesValues: false });
  }

  withdraw(id: string, reason: string): void {
    if (!this.checkout.graph.get(id).cache || this.used.get(id)?.use === 'restored') return;
    this.withdrawn.add(id);
    this.warnings.add(NOT_STORED, id, reason);
  }

  /** Drops each new result whose inputs changed while its task ran. */
  async confirm(): Promise<void> {
    const keys = [...this.unconfirmed.values()];
    this.unconfirmed.clear();
    const drafts = keys.flatMap(({ task }) => {
      const draft = this.used.get(task.id);
      this.used.delete(task.id);
      return draft ?? [];
    });
    if (keys.length > 0) await this.keys.listings.check();
    for (const [at, key] of keys.entries()) {
      await this.warnings.guard(NOT_STORED, key.task.id, async () => {
        await this.checkInputs(key);
        if (drafts[at]) this.used.set(key.task.id, drafts[at]);
      });
    }
  }

  /** Called once all secret files are known. Any task or earlier step may have copied from one into what was packed. */
  async keepArchivesBack(): Promise<void> {
    for (const [id, stored] of this.used) {
      if (stored.use !== 'stored' || this.keptBack.has(id)) continue;
      const [result, bundle] = [await stored.result(), await stored.bundle()];
      if (!result || !bundle || !holdsArchive(result, bundle)) continue;
      if (this.checkout.contents.secrets.size > 0 || this.followsSecret(this.checkout.graph.get(id)))
        this.keptBack.set(id, 'it may have packed a secret into an archive');
    }
  }

  save(store: ResultStore): Promise<void> {
    const used = [...this.used].filter(([id]) => {
      const reason = store === this.checkout.local ? undefined : this.keptBack.get(id);
      if (reason !== undefined) this.warnings.add(NOT_SHARED, id, reason);
      return reason === undefined && !this.withdrawn.has(id);
    });
    return store.save(used.map(([, result]) => result));
  }

  get hasNew(): boolean {
    return [...this.used.values()].some(({ use }) => use === 'stored');
  }

  private followsSecret(task: Task): boolean {
    return [...this.environments].some(
      ([id, env]) =>
        (id === task.id || this.checkout.isAncestor(id, task)) &&
        memoize(this.givenSecret, id, () => this.holdsSecret(env)),
    );
  }

  private holdsSecret(env: Variables): boolean {
    const own = Object.entries(env).filter(([name, value]) => !SHORT_LIVED.test(`${name}=${value}`));
    return (
      secretsInVariables(Object.fromEntries(own)).length > 0 ||
      own.some(([, value]) => this.checkout.masks.holds(value))
    );
  }

  private async checkInputs(key: Key): Promise<void> {
    const { checkout } = this;
    const { task } = key;
    const { before, now, files } = await this.keys.retake(key);
    const isOwn = (file: string): boolean =>
      checkout.known.placedBy(file) === task.id || checkout.of(task).outputs?.matches(file) === true;
    const [file] = files.filter((each) => !isOwn(each));
    if (file !== undefined) {
      const writers = checkout.timeline
        .runningAt(checkout.view.info(file)?.ctimeMs ?? 0)
        .filter((id) => id !== task.id);
      const declared = writers.filter((id) => checkout.writersOf(file).some((writer) => writer.id === id));
      const cause =
        declared.length > 0
          ? `${listSome(declared, 2, (id) => `"${id}"`)} wrote its input ${checkout.nameOf(file)} while it ran. Order the two with "needs"`
          : `its input ${checkout.nameOf(file)} changed while it ran`;
      throw new Uncacheable(cause);
    }
    const change = explain(differencesOf(before, now).filter(({ kind }) => kind !== 'files'));
    if (change !== undefined && files.length === 0) throw new Uncacheable(`while it ran, ${change}`);
  }
}
