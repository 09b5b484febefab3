// Finds results in the Actions cache.
//
// A job that has new results uploads one index, under a key that no other run has, and a pack or a few with the
// new bundles. An index lists the job's results, so a later run of the job needs one download for each ref it can
// read. It also says which keys the ref's other jobs have, so the newest index of any job leads to all of them.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import type { Remote } from '../remote/model';
import { FORMAT } from './checkout';
import { readText } from './disk';
import { bundleSize, decode, type Entry, type Stored } from './entry';
import type { SavedKeys } from './explain';

export interface Place {
  /** The pack's key. */
  readonly pack: string;
  readonly offset: number;
}

export interface SharedResult {
  readonly key: string;
  readonly entry: Entry;
  /** Absent if its bundle is empty. */
  readonly place?: Place;
  readonly usedAtMs: number;
}

export interface Neighbour {
  readonly job: string;
  /** The key of its index. */
  readonly index: string;
  /** Its results' keys, shortened. */
  readonly keys: readonly string[];
}

export interface Index {
  /** Both lists have the newest first. */
  readonly results: readonly SharedResult[];
  readonly jobs: readonly Neighbour[];
  readonly latest: SavedKeys;
}

export const PREFIX = `dagrun-${FORMAT}`;

export function indexPrefix(ref: string, job?: string): string {
  return `${PREFIX}-index-${ref}-${job === undefined ? '' : `${job}-`}`;
}

export function shorten(key: string): string {
  return key.slice(0, 10);
}

export class SharedIndex {
  /** This job's indexes, by ref. */
  readonly own: Promise<(Index | undefined)[]>;
  readonly results = new Map<string, SharedResult>();
  /** Packs that were evicted or damaged. */
  readonly lost = new Set<string>();
  private readonly downloads = new Map<string, Promise<string | undefined>>();
  private readonly indexes = new Map<string, Promise<Index | undefined>>();
  private others?: Promise<Map<string, string>>;

  /** @param scratch a folder for downloads, which the caller removes */
  constructor(
    readonly remote: Remote,
    readonly scratch: string,
  ) {
    this.own = this.load(remote.refs.map((ref) => indexPrefix(ref, remote.job)));
  }

  async find(key: string): Promise<Stored | undefined> {
    await this.own;
    if (!this.results.has(key)) {
      const index = (await (this.others ??= this.findOthers())).get(shorten(key));
      if (index !== undefined && !this.results.has(key)) await this.load([index]);
    }
    const result = this.results.get(key);
    if (!result) return undefined;
    const { entry, place } = result;
    return {
      entry,
      bundle: async () => {
        const file = place ? await this.download(place.pack) : '';
        return file === undefined ? undefined : { file, offset: place?.offset ?? 0, size: bundleSize(entry) };
      },
    };
  }

  /** The result could not be restored, so its bundle has to be uploaded again. */
  reject(key: string): void {
    const place = this.results.get(key)?.place;
    if (place) this.lost.add(place.pack);
  }

  newFile(): string {
    fs.mkdirSync(this.scratch, { recursive: true });
    return `${this.scratch}/${randomUUID()}`;
  }

  /** Asks the service again, whatever was downloaded before. */
  async fetchIndex(prefix: string): Promise<Index | undefined> {
    const file = await this.fetch(prefix);
    return file === undefined ? undefined : (decode(readText(file)) as Index | undefined);
  }

  private download(pack: string): Promise<string | undefined> {
    const file = this.downloads.get(pack) ?? this.fetch(pack);
    this.downloads.set(pack, file);
    return file;
  }

  private async fetch(prefix: string): Promise<string | undefined> {
    const file = this.newFile();
    return (await this.remote.download(prefix, file)) === undefined ? undefined : file;
  }

  private async load(prefixes: readonly string[]): Promise<(Index | undefined)[]> {
    const indexes = await Promise.all(
      prefixes.map((prefix) => {
        const index = this.indexes.get(prefix) ?? this.fetchIndex(prefix).catch(() => undefined);
        this.indexes.set(prefix, index);
        return index;
      }),
    );
    for (const result of indexes.flatMap((index) => index?.results ?? [])) {
      if (!this.results.has(result.key)) this.results.set(result.key, result);
    }
    return indexes;
  }

  /** By short key, the index of another job that has it. */
  private async findOthers(): Promise<Map<string, string>> {
    const newest = await this.load(this.remote.refs.map((ref) => indexPrefix(ref)));
    const jobs = newest.flatMap((index) => index?.jobs ?? []).reverse();
    return new Map(jobs.flatMap(({ index, keys }) => keys.map((key) => [key, index] as const)));
  }
}
