// Finds results in the Actions cache.
//
// A job that has new results uploads one index, under a key that no other run has, and a pack or a few with the
// new bundles. An index lists the job's results, so a later run of the job needs one download for each ref it can
// read. It also says which keys the ref's other jobs have, so the newest index of any job leads to all of them.
// Jobs that end at the same moment cannot hear of each other. Balanced shards do that by design, so an index also
// names the shards that it has no news of, and a reader asks for their newest indexes.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import type { Remote } from '../github/cache/model';
import { FORMAT } from './checkout';
import { readSpan, readText, statOf, type Span } from './disk';
import { decode, encode, type Entry, type Stored } from './entry';
import type { SavedKeys } from './explain';

/** A bundle or an entry in a pack. */
export interface Piece {
  /** From its contents. */
  readonly name: string;
  /** The pack's key. */
  readonly pack: string;
  readonly offset: number;
  readonly size: number;
}

export interface SharedResult {
  readonly key: string;
  readonly task: string;
  /** It has one of these two. */
  readonly entry?: Entry;
  readonly stowed?: Piece;
  /** Absent if it would be empty. */
  readonly bundle?: Piece;
  readonly usedAtMs: number;
}

export interface Neighbour {
  readonly job: string;
  readonly round: string;
  /** The key of its index. */
  readonly index: string;
  /** Its results' keys, shortened. */
  readonly keys: readonly string[];
}

export interface Index {
  /** Both lists have the newest first. */
  readonly results: readonly SharedResult[];
  readonly jobs: readonly Neighbour[];
  /** Jobs that may have a newer index than `jobs` says, or one that it lacks. */
  readonly unheard: readonly string[];
  readonly latest: SavedKeys;
}

export const PREFIX = `dagrun-${FORMAT}`;

const NOTHING: Span = { file: '', offset: 0, size: 0 };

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
    const entry = result.stowed ? await this.read(result.stowed) : result.entry;
    if (!entry) this.reject(key);
    const { bundle } = result;
    return entry && { entry, bundle: () => (bundle ? this.locate(bundle) : Promise.resolve(NOTHING)) };
  }

  /** The result could not be restored, so its bundle has to be uploaded again. */
  reject(key: string): void {
    const bundle = this.results.get(key)?.bundle;
    if (bundle) this.lost.add(bundle.pack);
  }

  /** Puts a value in a file, for uploading. */
  write(value: unknown): Span {
    const [file, data] = [this.newFile(), Buffer.from(encode(value))];
    fs.writeFileSync(file, data);
    return { file, offset: 0, size: data.length };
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

  private async locate({ pack, offset, size }: Piece): Promise<Span | undefined> {
    const download = this.downloads.get(pack) ?? this.fetch(pack);
    this.downloads.set(pack, download);
    const file = await download;
    return file !== undefined && (statOf(file)?.size ?? 0) >= offset + size
      ? { file, offset, size }
      : undefined;
  }

  private async read(piece: Piece): Promise<Entry | undefined> {
    const span = await this.locate(piece);
    const copies: Buffer[] = [];
    if (span) readSpan(span, (data) => copies.push(Buffer.from(data)));
    const entry = decode(Buffer.concat(copies).toString()) as Entry | undefined;
    if (!entry) this.lost.add(piece.pack);
    return entry;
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

  private async jobsOn(ref: string): Promise<readonly Neighbour[]> {
    const [newest] = await this.load([indexPrefix(ref)]);
    if (!newest) return [];
    const known = new Set(newest.jobs.map(({ job }) => job));
    for (let wanted = newest.unheard; wanted.length > 0;) {
      for (const job of wanted) known.add(job);
      const found = await this.load(wanted.map((job) => indexPrefix(ref, job)));
      wanted = found.flatMap((index) => index?.unheard ?? []).filter((job) => !known.has(job));
    }
    return newest.jobs;
  }

  /** By short key, the index of another job that has it. */
  private async findOthers(): Promise<Map<string, string>> {
    const byRef = await Promise.all(this.remote.refs.map((ref) => this.jobsOn(ref)));
    const jobs = byRef.flat().reverse();
    return new Map(jobs.flatMap(({ index, keys }) => keys.map((key) => [key, index] as const)));
  }
}
