// Finds a task's result, for `run` and `plan` alike. The first key finds earlier records, and the first of those
// whose inputs all hold is a hit.
import type { Task } from '../graph/model';
import { parentOf, within } from '../system/paths';
import type { Checkout } from './checkout';
import { asDoubt, Uncacheable } from './doubt';
import { MISSING } from './files/contents';
import { packageOf } from './files/scratch';
import type { Installs } from './installs';
import { type Difference, differencesOf, explain } from './key/explain';
import { type Key, type Keys, restsOnListings, variantOf } from './key/keys';
import { filesNode } from './key/listings';
import { childOf, type KeyNode, nodeOf } from './key/node';
import { type FactChecker, type Mismatch, visitFacts } from './observe/facts';
import { isUnlisted } from './observe/providers';
import { strayBuildInfo } from './outputs/build-info';
import { findPresent } from './outputs/declared';
import type { Leftovers } from './outputs/known';
import { Damaged, holdsOutput, Restore } from './outputs/restore';
import type { CacheRecord, OutputFile, ResultStore, StoredResult, TaskResult } from './store/model';

export interface Hit {
  readonly kind: 'hit';
  readonly stored: StoredResult;
  readonly result: TaskResult;
  readonly source: ResultStore;
}

export interface Miss {
  readonly kind: 'miss';
  readonly key: Key;
  readonly cause: string;
  /** From the closest record. */
  readonly differences: readonly Difference[];
  readonly closest?: StoredResult;
}

/** Enough to tell the closest record, and to explain it. */
const MOST_MISMATCHES = 200;
const NO_FILES = nodeOf('files', []);

export class Finder {
  constructor(
    private readonly checkout: Checkout,
    private readonly stores: readonly ResultStore[],
    private readonly keys: Keys,
    private readonly installs: Installs,
    private readonly checker: FactChecker,
  ) {}

  /** Restores the result on a hit. */
  async find(
    key: Key,
    isExact = !this.keys.listings.mayBeStale || !restsOnListings(key),
  ): Promise<Hit | Miss> {
    const { task } = key;
    let closest: { stored: StoredResult; differences: Difference[] } | undefined;
    let obstacle: string | undefined;
    for (const source of this.stores) {
      for await (const stored of source.find(task.id, key.first.digest)) {
        const leftovers = await this.checkout.known.leftovers(task.id);
        const differences = await this.differences(key, stored, leftovers);
        if (differences.length > 0) {
          if (!closest || distance(differences) < distance(closest.differences))
            closest = { stored, differences };
          continue;
        }
        if (!isExact) {
          await this.keys.listings.check();
          return this.find(await this.keys.take(task, key.env, key.method), true);
        }
        try {
          return { kind: 'hit', stored, source, result: await this.restore(key, stored, leftovers) };
        } catch (error) {
          if (error instanceof Damaged) source.reject(stored);
          obstacle ??= asDoubt(error).message;
        }
      }
    }
    const differences =
      obstacle === undefined ? (closest?.differences ?? (await this.fromOtherKeys(key))) : [];
    const cause = obstacle ?? explain(differences) ?? 'it has no earlier result';
    return { kind: 'miss', key, cause, differences, closest: closest?.stored };
  }

  /** The task's latest records, whatever their keys. */
  async recent({ id }: Task): Promise<CacheRecord[]> {
    return (await Promise.all(this.stores.map((store) => store.recent(id)))).flat();
  }

  /** The newest result of the task that is still to be had. */
  async latest(task: Task): Promise<StoredResult | undefined> {
    for (const store of this.stores) {
      for (const { key, inputs } of await store.recent(task.id)) {
        if (inputs.fields.length === 0) continue;
        for await (const stored of store.find(task.id, key.digest)) return stored;
      }
    }
    return undefined;
  }

  private async fromOtherKeys({ task, first }: Key): Promise<Difference[]> {
    const records = (await this.recent(task)).filter(({ inputs }) => inputs.fields.length > 0);
    const all = records.map(({ key }) => differencesOf(key, first));
    return all.sort((a, b) => distance(a) - distance(b))[0] ?? [];
  }

  /** @param leftovers is emptied if its files have to stay */
  private async differences(key: Key, stored: StoredResult, leftovers: Leftovers): Promise<Difference[]> {
    const { keys, installs } = this;
    const { task, env, wide } = key;
    const { record } = stored;
    const part = (name: string): KeyNode | undefined => childOf(record.inputs, name);
    const compare = async (
      name: string,
      now: (earlier: KeyNode) => KeyNode | Promise<KeyNode>,
    ): Promise<Difference[]> => {
      const earlier = part(name);
      return earlier ? differencesOf(earlier, await now(earlier)) : [];
    };
    const found = await compare('wide', () => wide ?? NO_FILES);
    if (found.length > 0) return found;
    const isVouched = !wide && installs.hasDormant(task);
    const facts = part('files');
    if (facts) {
      const mismatches = await (wide
        ? this.amongOutputs(task, facts)
        : this.checker.mismatches(facts, isVouched));
      const mustStay =
        this.checkout.known.isOtherVariant(task.id, variantOf(key)) &&
        !mismatches.some(({ file }) => leftovers.has(file));
      if (leftovers.size > 0 && (mustStay || this.countsOnAny(facts, leftovers))) leftovers.clear();
      found.push(...(await this.withoutExcused(task, mismatches, stored, leftovers)));
    }
    found.push(
      ...(await compare('git', () => keys.git.now())),
      ...(await compare('identity', ({ fields }) =>
        keys.first.identityNode(
          fields.map(([name]) => name),
          env,
        ),
      )),
      ...(isVouched
        ? await installs.differences(task, record)
        : await compare('exports', () => installs.exports(task))),
    );
    return found;
  }

  /** How the files among an unobserved task's outputs differ from those that were there when it ran. */
  private async amongOutputs(task: Task, earlier: KeyNode): Promise<Mismatch[]> {
    const { checkout } = this;
    const now = filesNode(await this.keys.listings.describe(await findPresent(checkout, task)));
    const before = new Map(earlier.fields);
    const mismatch = (name: string, verb: Mismatch['verb']): Mismatch => {
      return { kind: 'files', name, verb, file: `${checkout.root}/${name}` };
    };
    const found = now.fields.flatMap(([name, value]) => {
      const old = before.get(name);
      before.delete(name);
      return old === value ? [] : mismatch(name, old === undefined ? 'is new' : 'changed');
    });
    return [...found, ...[...before.keys()].map((name) => mismatch(name, 'is gone'))];
  }

  private countsOnAny(facts: KeyNode, files: Leftovers): boolean {
    const { checkout } = this;
    if (facts.kind === 'files') return facts.fields.some(([name]) => files.has(`${checkout.root}/${name}`));
    const folders = new Set<string>();
    for (const file of files.keys()) {
      for (let at = parentOf(file); !folders.has(at) && within(checkout.root, at); at = parentOf(at))
        folders.add(at);
    }
    let counts = false;
    const visit = (file: string, value: string | KeyNode): void => {
      if (typeof value === 'string') counts ||= value !== MISSING && files.has(file);
      else counts ||= value.fields.some(([name]) => files.has(`${file}/${name}`));
    };
    visitFacts(checkout, facts, visit, (folder) => folders.has(folder) || files.has(folder));
    return counts;
  }

  /** A path that the task did not find may be there now, if it is only what the task itself or another one leaves. */
  private async withoutExcused(
    task: Task,
    mismatches: readonly Mismatch[],
    stored: StoredResult,
    leftovers: Leftovers,
  ): Promise<Mismatch[]> {
    const { checkout } = this;
    const { view, repository } = checkout;
    let outputs: Map<string, OutputFile> | undefined;
    const isExcused = async (file: string, isEntry = false): Promise<boolean> => {
      if (leftovers.has(file) || (isEntry && isUnlisted(checkout, task, file))) return true;
      if (repository.tracks(file)) return false;
      outputs ??= new Map(
        (await stored.result())?.files.map((output) => [`${checkout.root}/${output.name}`, output]),
      );
      const output = outputs.get(file);
      if (view.info(file)?.type !== 'folder')
        return output !== undefined && holdsOutput(checkout, file, output);
      if (output?.type !== 'folder' && !file.endsWith('/node_modules')) return false;
      for (const name of view.entries(file).keys())
        if (!(await isExcused(`${file}/${name}`, true))) return false;
      return true;
    };
    const found: Mismatch[] = [];
    for (const mismatch of mismatches) {
      if (found.length >= MOST_MISMATCHES) break;
      if (mismatch.verb !== 'is new' || !(await isExcused(mismatch.file, mismatch.isEntry)))
        found.push(mismatch);
    }
    return found;
  }

  /** Throws if the result is of no use here. */
  private async restore(key: Key, stored: StoredResult, leftovers: Leftovers): Promise<TaskResult> {
    const { checkout } = this;
    const { task, wide } = key;
    const { root } = stored.record;
    if (root !== undefined && root !== checkout.root)
      throw new Uncacheable('its stored result holds the path of another checkout');
    const result = await stored.result();
    if (!result) throw new Uncacheable('its result is no longer in the cache');
    const strays = wide ? strayBuildInfo(checkout, task) : [];
    const restore = await new Restore(checkout, task, leftovers).remove(strays).add(result);
    const isPlan = checkout.setup.mode === 'plan';
    const bundle = restore.needsBundle && !isPlan ? await stored.bundle() : undefined;
    if (restore.needsBundle && !isPlan && !bundle)
      throw new Uncacheable('its outputs are no longer in the cache');
    // They are known before they appear, so that no other task takes them for a user's.
    const undo = checkout.known.place(task.id, result.files, variantOf(key));
    try {
      if (isPlan) restore.assume();
      else await restore.apply(bundle);
    } catch (error) {
      undo();
      throw error;
    }
    checkout.known.complete.add(task.id);
    await this.keys.listings.noteWritten(restore.paths);
    return result;
  }
}

/** A package counts once, however many of its files differ. */
function distance(differences: readonly Difference[]): number {
  return new Set(differences.map(({ name }) => packageOf(name) ?? name)).size;
}
