// The store in the Actions cache.
//
// A job with new results uploads a pack or a few with their bundles, and then an index of its records under a key
// that no other run has. So a later run of the job needs one index for each ref that it can read. After a miss in
// those, the ref's directory says which other indexes are worth a download.
import { groupBy, maxBy, sum } from '../../system/lists';
import type { Span } from '../files/span';
import { addListing, keyTag, readDirectory, recordTag, type Listing } from './directory';
import {
  byTask,
  DAY_MS,
  encodeResult,
  idOf,
  locationsOf,
  retain,
  storedResultOf,
  withKey,
  type EntriesByTask,
} from './entries';
import { decodeIndex, encodeIndex, type IndexEntry, type Location } from './format';
import {
  bundleName,
  bundleSize,
  textsOf,
  type CacheRecord,
  type ResultStore,
  type StoredResult,
  type TaskResult,
  type UsedResult,
} from './model';
import { RemotePacks } from './packs';
import { SecretScanner } from './secrets';
import { PREFIX, Transfers, type RemoteCache } from './transfers';

const RECORDS_PER_TASK = 8;
const MOST_INDEXES_PER_LOOKUP = 16;
/** GitHub evicts what has not been downloaded for a week, so a new record must not count on an older pack. */
const PACK_LIFE_MS = 6 * DAY_MS;

export interface ActionsStoreOptions {
  readonly remote: RemoteCache;
  /** Where the store makes a folder for its downloads. */
  readonly scratchParent: string;
  /** Asked once, when saving, since tasks add masks as they run. */
  readonly secrets: () => Promise<readonly string[]>;
  /** Told of each result that is not uploaded because other people must not read it. */
  readonly keepBack: (task: string, reason: string) => void;
  readonly signal?: AbortSignal;
}

interface Index {
  readonly key: string;
  readonly entries: EntriesByTask;
}

/** An entry whose large result and bundle are given by name, since they may not be in a pack yet. */
interface Draft {
  readonly record: CacheRecord;
  readonly result: string | { readonly name: string };
  readonly bundle?: { readonly name: string };
}

/** By name, what has to be uploaded. They are packed apart, so that a plan can read results without any outputs. */
type Uploads = Record<'results' | 'bundles', Map<string, Span>>;

function entriesIn(index: Index | undefined): IndexEntry[] {
  return [...(index?.entries.values() ?? [])].flat();
}

/** Why other people must not read the record, or the result that is to go with it. */
function reasonToKeepBack(
  { record, sharesValues }: UsedResult,
  result: TaskResult | undefined,
  scanner: SecretScanner,
): string | undefined {
  const nodes = [record.key, record.inputs, ...record.installs];
  if (nodes.some(({ guessable }) => guessable))
    return 'its key holds a masked value that could be found by guessing';
  if (scanner.inText(record.task)) return 'its id holds a masked value';
  if (nodes.some(scanner.inNode) || scanner.inText(record.root ?? '')) return 'its key holds a masked value';
  if (!result) return undefined;
  if (textsOf(result).some((text) => scanner.inText(text))) return 'its result holds a masked value';
  if (sharesValues || Object.keys({ ...result.values.outputs, ...result.values.env }).length === 0)
    return undefined;
  return 'it writes GITHUB_OUTPUT or GITHUB_ENV. If anyone may read those values, set "cache: {values: true}"';
}

export class ActionsStore implements ResultStore {
  private readonly transfers: Transfers;
  private readonly packs: RemotePacks;
  /** By key or prefix. */
  private readonly downloads = new Map<string, Promise<Index | undefined>>();
  /** By key, those that have arrived. */
  private readonly indexes = new Map<string, Index>();
  /** By record id, what `find` gave last. */
  private readonly found = new Map<string, IndexEntry>();
  /** The entries of this job's newest index on each ref. */
  private readonly own: Promise<EntriesByTask>;
  private listings?: Promise<Listing[]>;

  constructor(private readonly options: ActionsStoreOptions) {
    this.transfers = new Transfers(options.remote, options.scratchParent, options.signal);
    this.packs = new RemotePacks(this.transfers);
    this.own = Promise.all(options.remote.refs.map((ref) => this.load(this.prefixOn(ref)))).then((indexes) =>
      byTask(indexes.flatMap(entriesIn)),
    );
    // A failure is thrown where the indexes are needed.
    this.own.catch(() => undefined);
  }

  async *find(task: string, key: string): AsyncIterable<StoredResult> {
    const seen = new Set<string>();
    for await (const entries of this.indexesFor(keyTag(task, key), seen)) {
      for (const entry of withKey(entries, task, key)) {
        const tag = recordTag(entry.record);
        if (seen.has(tag)) continue;
        this.found.set(idOf(entry.record), entry);
        yield storedResultOf(entry, this.packs);
        // Another job may have the same record in a pack that is whole.
        if (this.isWhole(entry)) seen.add(tag);
      }
    }
  }

  async recent(task: string): Promise<readonly CacheRecord[]> {
    return ((await this.own).get(task) ?? []).map(({ record }) => record);
  }

  reject({ record }: StoredResult): void {
    const bundle = this.found.get(idOf(record))?.bundle;
    if (bundle) this.packs.discard(bundle);
  }

  /** Throws a system error if a bundle cannot be read, or the scratch folder cannot be written. */
  async save(all: readonly UsedResult[]): Promise<void> {
    // Only the run that made a result knows which values were masked, so a hit in another store is never uploaded.
    const used = all.filter(({ use, source }) => use === 'stored' || source === this);
    if (!this.options.remote.writable || used.every(({ use }) => use === 'restored')) return;
    await this.own;
    const scanner = new SecretScanner(await this.options.secrets());
    const known = this.knownLocations(used);
    const uploads: Uploads = { results: new Map(), bundles: new Map() };
    const drafts: Draft[] = [];
    const news = new Set<CacheRecord>();
    for (const each of used) {
      const draft = await this.draftOf(each, scanner, known, uploads);
      if (draft) drafts.push(draft);
      if (each.use !== 'restored') news.add(each.record);
    }
    if (drafts.some(({ record }) => news.has(record)) && used.some(({ use }) => use === 'stored'))
      await this.joinSmallPacks(drafts, known, uploads);

    const uploaded = await Promise.all(Object.values(uploads).map((spans) => this.packs.upload(spans)));
    for (const location of uploaded.flat()) known.set(location.name, location);
    const usedAtMs = Date.now();
    const entries = drafts.flatMap((draft): IndexEntry[] => {
      const result = typeof draft.result === 'string' ? draft.result : known.get(draft.result.name);
      const bundle = draft.bundle && known.get(draft.bundle.name);
      return result && (bundle || !draft.bundle) ? [{ record: draft.record, usedAtMs, result, bundle }] : [];
    });
    if (entries.some(({ record }) => news.has(record))) await this.uploadIndex(entries);
  }

  /** Removes the downloads. */
  close(): void {
    this.transfers.close();
  }

  private prefixOn(ref: string): string {
    return `${PREFIX}-index-${ref}-${this.options.remote.job}-`;
  }

  private load(prefix: string): Promise<Index | undefined> {
    const download =
      this.downloads.get(prefix) ??
      this.transfers.downloadText(prefix).then((found) => {
        const index = found && { key: found.key, entries: byTask(decodeIndex(found.text)) };
        if (index) this.indexes.set(index.key, index);
        return index;
      });
    this.downloads.set(prefix, download);
    return download;
  }

  /** This job's entries, and then each other index that has a record with this `keyTag` and a tag not yet seen. */
  private async *indexesFor(tag: string, seen: ReadonlySet<string>): AsyncIterable<EntriesByTask> {
    yield await this.own;
    this.listings ??= Promise.all(
      this.options.remote.refs.map((ref) => readDirectory(this.transfers, ref)),
    ).then((all) => all.flatMap((each) => each?.listings ?? []).sort((a, b) => b.atMs - a.atMs));
    let left = MOST_INDEXES_PER_LOOKUP;
    for (const { index, records } of await this.listings) {
      if (!records[tag]?.some((each) => !seen.has(each))) continue;
      if (left-- === 0) return;
      const loaded = this.indexes.get(index) ?? (await this.load(index));
      if (loaded) yield loaded.entries;
    }
  }

  private isWhole(entry: IndexEntry): boolean {
    return locationsOf(entry).every(({ pack }) => !this.packs.lost.has(pack));
  }

  /** By name, what needs no upload. Those of this run's hits come last, and so win. */
  private knownLocations(used: readonly UsedResult[]): Map<string, Location> {
    const recent = [...this.indexes.values()]
      .flatMap(entriesIn)
      .filter(({ usedAtMs }) => Date.now() - usedAtMs < PACK_LIFE_MS);
    const hits = used.flatMap(({ use, record }) =>
      use === 'stored' ? [] : (this.found.get(idOf(record)) ?? []),
    );
    const locations = [...recent, ...hits].filter((entry) => this.isWhole(entry)).flatMap(locationsOf);
    return new Map(locations.map((location) => [location.name, location]));
  }

  /** Adds what the entry needs to `uploads`. Gives nothing if the result is lost or has to stay here. */
  private async draftOf(
    used: UsedResult,
    scanner: SecretScanner,
    known: ReadonlyMap<string, Location>,
    uploads: Uploads,
  ): Promise<Draft | undefined> {
    const { record, use } = used;
    const result = use === 'stored' ? await used.result() : undefined;
    const reason = use === 'restored' ? undefined : reasonToKeepBack(used, result, scanner);
    if (reason !== undefined) {
      this.options.keepBack(record.task, reason);
      return undefined;
    }
    if (!result) {
      const entry = use === 'stored' ? undefined : this.found.get(idOf(record));
      return entry && { ...entry, record };
    }

    const bundle = bundleSize(result) > 0 ? { name: bundleName(result) } : undefined;
    if (bundle && !known.has(bundle.name) && !uploads.bundles.has(bundle.name)) {
      const span = await used.bundle();
      if (!span) return undefined;
      if (await scanner.inSpan(span, this.options.signal)) {
        this.options.keepBack(record.task, 'its outputs hold a masked value');
        return undefined;
      }
      uploads.bundles.set(bundle.name, span);
    }
    const encoded = encodeResult(result);
    if (typeof encoded !== 'string' && !known.has(encoded.name))
      uploads.results.set(encoded.name, this.transfers.spanOf(encoded.data));
    return { record, result: encoded, bundle };
  }

  private async joinSmallPacks(
    drafts: readonly Draft[],
    known: ReadonlyMap<string, Location>,
    uploads: Uploads,
  ): Promise<void> {
    for (const part of ['result', 'bundle'] as const) {
      const locations = drafts.flatMap(({ [part]: named }) =>
        typeof named === 'object' ? (known.get(named.name) ?? []) : [],
      );
      for (const location of this.packs.scattered(locations)) {
        const span = await this.packs.locate(location);
        if (span) uploads[`${part}s`].set(location.name, span);
      }
    }
  }

  private async uploadIndex(fresh: readonly IndexEntry[]): Promise<void> {
    const { refs, run } = this.options.remote;
    const prefix = this.prefixOn(refs[0]);
    // Calls of one reusable workflow look like one job. Each carries on the index that is most like its own.
    const earlier = maxBy(
      [...this.indexes.values()].filter(({ key }) => key.startsWith(prefix)),
      ({ entries }) =>
        sum(fresh, ({ record: { task, key, inputs } }) => {
          const sameKey = withKey(entries, task, key.digest);
          return Number(sameKey.length > 0) + Number(sameKey[0]?.record.inputs.digest === inputs.digest);
        }),
    );
    const kept = entriesIn(earlier).filter((entry) => this.isWhole(entry));
    const entries = retain([...fresh, ...kept], RECORDS_PER_TASK);
    const index = prefix + run;
    if (!(await this.transfers.upload(index, encodeIndex(entries)))) return;

    const byKey = groupBy(entries, ({ record }) => keyTag(record.task, record.key.digest));
    const records = Object.fromEntries(
      [...byKey].map(([tag, list]) => [tag, list.map(({ record }) => recordTag(record))]),
    );
    await addListing(this.transfers, { index, replaces: earlier?.key, atMs: Date.now(), records });
  }
}
