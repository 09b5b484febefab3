// The places that hold results, nearest first, and what they remember of each task's latest key.
import type { Task } from '../graph/model';
import type { Checkout } from './checkout';
import type { Entry, Stored } from './entry';
import { explain, mergeKeys, type SavedKeys } from './explain';
import { digestOf, type Part } from './part';
import type { SharedIndex } from './shared-index';
import type { Store } from './store';

export class Results {
  private readonly store: Store;
  private latest?: Promise<{ digests: Map<string, string>; keys: SavedKeys }[]>;

  constructor(
    private readonly checkout: Checkout,
    private readonly shared: SharedIndex | undefined,
  ) {
    this.store = checkout.store;
  }

  /** Asking for the next one says that the last was of no use. */
  async *candidates(key: Part): AsyncGenerator<Stored> {
    const local = this.store.find(key.digest);
    if (local) yield local;
    const shared = await this.shared?.find(key.digest);
    if (shared) {
      yield shared;
      this.shared?.reject(key.digest);
    }
  }

  objectionTo({ root }: Entry): string | undefined {
    const fits = root === undefined || root === this.checkout.files.root;
    return fits ? undefined : 'its stored result holds the path of another checkout';
  }

  async whyMissing(task: Task, key: Part): Promise<string> {
    for (const { digests, keys } of await (this.latest ??= this.loadLatest())) {
      const digest = digests.get(task.id);
      if (digest !== undefined)
        return explain(key, digest, keys.parts) ?? 'the cache does not hold its last result';
    }
    return 'it has no earlier result';
  }

  /** Notes the keys that the next miss is compared with. */
  saveLatest(keys: ReadonlyMap<string, Part>): void {
    // The keys are large, and most runs have nothing to add.
    const summary = digestOf(
      [...keys.values()]
        .map(({ digest }) => digest)
        .sort()
        .join(),
    );
    if (keys.size === 0 || this.store.readNote('latest summary') === summary) return;
    this.store.writeNote('latest', mergeKeys(this.savedHere(), keys));
    this.store.writeNote('latest summary', summary);
  }

  private savedHere(): SavedKeys | undefined {
    return this.store.readNote('latest') as SavedKeys | undefined;
  }

  private async loadLatest(): Promise<{ digests: Map<string, string>; keys: SavedKeys }[]> {
    const shared = ((await this.shared?.own) ?? []).map((index) => index?.latest);
    return [this.savedHere(), ...shared]
      .filter((keys) => keys !== undefined)
      .map((keys) => ({ digests: new Map(keys.tasks), keys }));
  }
}
