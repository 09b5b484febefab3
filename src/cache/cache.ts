// The result cache of one run.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import type { Task } from '../graph/model';
import type { Variables } from '../system/variables';
import { parentOf, slashed } from '../system/paths';
import { messageOf } from '../system/errors';
import { Checkout } from './checkout';
import { entriesOf, statOf } from './disk';
import { textsOf, type Stored } from './entry';
import { credentialsIn } from './environment';
import { Keys, type Key } from './keys';
import type { CacheSetup, Ended, Lookup, TaskCache } from './model';
import type { Outputs } from './outputs';
import type { Used } from './publish';
import { Recording } from './recording';
import { changesFor, isInPlace, prepareRestore, restoreModes } from './restore';
import { Results } from './results';
import { SharedIndex } from './shared-index';
import { Warnings } from './warnings';

export async function openCache(setup: CacheSetup): Promise<TaskCache> {
  const scratch = `${slashed(setup.stateDirectory)}/cache/downloads/${randomUUID()}`;
  // Its downloads go on while git answers.
  const shared = setup.remote && new SharedIndex(setup.remote, scratch);
  return new RunCache(setup, await Checkout.open(setup), shared);
}

const DAY_MS = 86_400_000;

/** Those of this run, and any that a killed run left. */
function removeDownloads(scratch: string): void {
  for (const { name } of entriesOf(parentOf(scratch))) {
    const folder = `${parentOf(scratch)}/${name}`;
    const abandoned = Date.now() - (statOf(folder)?.mtimeMs ?? 0) > DAY_MS;
    if (folder === scratch || abandoned) fs.rmSync(folder, { recursive: true, force: true });
  }
}

class RunCache implements TaskCache {
  private readonly keys: Keys;
  private readonly results: Results;
  private readonly recordings = new Map<string, Recording>();
  private readonly used = new Map<string, Used>();
  private readonly credentials = new Set<string>();
  private readonly warnings = new Warnings();

  constructor(
    private readonly setup: CacheSetup,
    private readonly checkout: Checkout,
    private readonly shared: SharedIndex | undefined,
  ) {
    this.keys = new Keys(setup, checkout);
    this.results = new Results(checkout, shared);
  }

  async lookup(task: Task, env: Variables): Promise<Lookup> {
    if (task.delayMs > 0) this.keys.forgetAll();
    if (!this.keys.arrive(task, env)) return { kind: 'run' };
    try {
      return await this.search(task, this.keys.keyOf(task));
    } catch (error) {
      this.recordings.delete(task.id);
      this.warnings.add('The cache was not used', task.id, error);
      return { kind: 'run', cause: messageOf(error) };
    }
  }

  starting(task: Task, env: Variables): Variables {
    if (this.shared) for (const value of credentialsIn(env)) this.credentials.add(value);
    if (!task.cache) return env;
    this.recordings.get(task.id)?.start();
    return this.keys.rulesOf(task).visible(env);
  }

  ended(task: Task, ended: Ended): void {
    if (ended.ran) this.keys.forgetAll();
    if (ended.ran && task.onDemand)
      this.attempt('Modes were not put back', task.id, () => this.restoreModesBelow(task));
    const recording = this.recordings.get(task.id);
    this.recordings.delete(task.id);
    const attempt = (step: () => void): void => this.attempt('No result was stored', task.id, step);
    if (recording && ended.ran && ended.result === 'success' && !this.setup.readOnly) {
      attempt(() => this.store(task, recording, ended));
    }
    attempt(() => recording?.finish());
    this.keys.leave(task, ended);
  }

  async close(signal: AbortSignal): Promise<void> {
    const outcome = 'The cache could not be kept up';
    const upkeep = (step: () => void): void => this.attempt(outcome, undefined, step);
    if (!this.setup.readOnly) {
      if (!signal.aborted) await Promise.race([this.publish(), once(signal, 'abort')]);
      await this.results
        .saveLatest(new Map([...this.used].map(([id, { key }]) => [id, key])))
        .catch((error: unknown) => this.warnings.add(outcome, undefined, error));
      upkeep(() => this.checkout.saveHashes());
      upkeep(() => this.checkout.store.trim());
    }
    const scratch = this.shared?.scratch;
    if (scratch !== undefined) upkeep(() => removeDownloads(scratch));
    for (const message of this.warnings.messages()) this.setup.warn(message);
  }

  private async search(task: Task, key: Key): Promise<Lookup> {
    const { outputs } = this.checkout.of(task);
    let cause: string | undefined;
    for await (const stored of this.results.candidates(key.whole)) {
      cause =
        this.results.objectionTo(stored.entry) ?? (outputs && (await this.restore(outputs, key, stored)));
      if (cause !== undefined) continue;
      this.recordings.delete(task.id);
      this.use(task, key, stored, false);
      return { kind: 'hit', values: stored.entry.values, savedMs: stored.entry.durationMs };
    }
    this.recordings.set(task.id, new Recording(task, key, this.checkout, this.keys));
    return { kind: 'run', cause: cause ?? (await this.results.whyMissing(task, key.whole)) };
  }

  /** Gives the reason if the entry is of no use. Throws if the disk fails half way. */
  private async restore(outputs: Outputs, key: Key, stored: Stored): Promise<string | undefined> {
    const { entry } = stored;
    if (isInPlace(changesFor(outputs, key.own.found, entry))) return undefined;
    const bundle = await stored.bundle();
    if (!bundle) return 'its outputs are no longer in the cache';
    const found = outputs.survey();
    if (outputs.keptPart(found).digest !== key.own.kept?.digest)
      throw new Error('its outputs are being changed');

    let apply: () => void;
    try {
      apply = prepareRestore(outputs, changesFor(outputs, found, entry), bundle);
    } catch (error) {
      return `its stored result is damaged (${messageOf(error)})`;
    }
    const claim = this.checkout.store.claim(entry.task);
    try {
      apply();
    } finally {
      claim.release();
    }
    return undefined;
  }

  /**
   * An install makes the workspace's programs executable. Had it not been put off, it would have come before these
   * restores, and keys must not depend on that.
   */
  private restoreModesBelow({ id }: Task): void {
    const { graph } = this.setup;
    for (const descendant of graph.withDescendants([id])) {
      const hit = this.used.get(descendant);
      const outputs = hit && this.checkout.of(graph.get(descendant)).outputs;
      if (outputs) restoreModes(outputs, hit.entry);
    }
  }

  private store(task: Task, recording: Recording, { values, incomplete, durationMs }: Ended): void {
    if (incomplete) throw new Error('its GITHUB_OUTPUT, or a file like it, was removed while it ran');
    // A hit would not mask it again.
    if (textsOf({ files: [], values }).some((text) => this.setup.holdsSecret(text))) {
      throw new Error('it wrote a masked value to GITHUB_OUTPUT, GITHUB_ENV or GITHUB_PATH');
    }
    const entry = recording.store(values, durationMs);
    this.use(task, recording.key, this.checkout.store.stored(entry), true);
  }

  private use(task: Task, key: Key, stored: Stored, isNew: boolean): void {
    this.used.set(task.id, { ...stored, key: key.whole, isNew, sharesValues: task.cache?.values === true });
  }

  private async publish(): Promise<void> {
    const { shared } = this;
    if (!shared?.remote.writable) return;
    const outcome = 'Nothing was saved to the Actions cache';
    try {
      const { publish } = await import('./publish');
      await publish([...this.used.values()], {
        shared,
        holdsSecret: (text) =>
          this.setup.holdsSecret(text) || [...this.credentials].some((value) => text.includes(value)),
        keepBack: (task, reason) => this.warnings.add(outcome, task, reason),
      });
    } catch (error) {
      this.warnings.add(outcome, undefined, error);
    }
  }

  /** Trouble with the cache never changes a run's result. */
  private attempt(outcome: string, task: string | undefined, step: () => void): void {
    try {
      step();
    } catch (error) {
      this.warnings.add(outcome, task, error);
    }
  }
}
