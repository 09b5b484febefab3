// The places that hold results, nearest first, and what they remember of each task's latest key.
import type { Task } from '../graph/model';
import type { Checkout } from './checkout';
import type { Entry, Stored } from './entry';
import { explain, mergeKeys, type SavedKeys, type SavedParts } from './explain';
import { digestOf, type Part } from './part';
import type { SharedIndex } from './shared-index';
import type { Store } from './store';

/** The key of a task's latest result. */
interface Latest {
  readonly digest: string;
  readonly parts: SavedParts;
}

export class Results {
  private readonly store: Store;
  private latest?: Promise<ReadonlyMap<string, Latest>>;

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
    const latest = (await this.loadLatest()).get(task.id);
    if (!latest) return 'it has no earlier result';
    return explain(key, latest.digest, latest.parts) ?? 'the cache does not hold its last result';
  }

  /** Notes the keys that the next miss is compared with. */
  async saveLatest(keys: ReadonlyMap<string, Part>): Promise<void> {
    // The keys are large, and most runs have nothing to add.
    const summary = digestOf(
      [...keys.values()]
        .map(({ digest }) => digest)
        .sort()
        .join(),
    );
    if (keys.size === 0 || this.store.readNote('latest summary') === summary) return;
    const latest = await this.loadLatest();
    const news = new Map([...keys].filter(([id, { digest }]) => latest.get(id)?.digest !== digest));
    if (news.size > 0) this.store.writeNote('latest', mergeKeys(this.savedHere(), news));
    this.store.writeNote('latest summary', summary);
  }

  private savedHere(): SavedKeys | undefined {
    return this.store.readNote('latest') as SavedKeys | undefined;
  }

  private loadLatest(): Promise<ReadonlyMap<string, Latest>> {
    return (this.latest ??= this.readLatest());
  }

  private async readLatest(): Promise<Map<string, Latest>> {
    const shared = ((await this.shared?.own) ?? []).map((index) => index?.latest);
    const nearestLast = [this.savedHere(), ...shared].filter((keys) => keys !== undefined).reverse();
    return new Map(
      nearestLast.flatMap(({ tasks, parts }) =>
        tasks.map(([id, digest]) => [id, { digest, parts }] as const),
      ),
    );
  }
}
