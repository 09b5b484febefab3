// The store in the state folder. Each file in it is written whole under a temporary name, and checked when it is
// read, so other runs, a kill or a deleted folder can only cause a miss.
//
// A run saves by merging every index into a new one, and then deleting those that it merged. Runs that do so at the
// same moment leave one index each, and lose nothing.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { entriesOf, removeFile, statOf, writeAtomically } from '../../system/files';
import { sum } from '../../system/lists';
import { digestOf } from '../key/node';
import {
  bundleIn,
  byTask,
  DAY_MS,
  encodeResult,
  idOf,
  locationsOf,
  retain,
  spanIn,
  storedResultOf,
  withKey,
  type EntriesByTask,
  type Packs,
} from './entries';
import { decodeIndex, encodeIndex, FORMAT, unlessUnreadable, type IndexEntry, type Location } from './format';
import {
  bundleName,
  bundleSize,
  type CacheRecord,
  type ResultStore,
  type StoredResult,
  type TaskResult,
  type UsedResult,
} from './model';
import { decodeRows, encodeRows } from './rows';

const DEFAULT_LIMIT = 5 * 2 ** 30;
/** Trimming goes below the limit, so that the next run need not trim again. */
const TRIMMED_SHARE = 0.75;
/** What even a small file takes on disk. */
const BLOCK = 4096;
const RECORDS_PER_KEY = 16;
const RECORDS_PER_TASK = 32;
const PRIVATE_FOLDER = 0o700;
const PRIVATE_FILE = 0o600;

export interface LocalStoreOptions {
  /** `cache` in the state folder. */
  readonly folder: string;
  /** The checkout that notes are about, since several may share the folder. */
  readonly root: string;
  /** In bytes. */
  readonly limit?: number;
}

function bundleOf(result: TaskResult): Location | undefined {
  const [name, size] = [bundleName(result), bundleSize(result)];
  // Without an extension, a bundle that starts with `#!` would pass for a script.
  return size > 0 ? { name, pack: `data/${name}.bundle`, offset: 0, size } : undefined;
}

/** The newest entries whose files fit in so many bytes, and the room that those take. */
function fitting(entries: readonly IndexEntry[], limit: number): { kept: IndexEntry[]; bytes: number } {
  const counted = new Set<string>();
  let bytes = 0;
  const kept = entries.filter((entry) => {
    const added = locationsOf(entry).filter(({ pack }) => !counted.has(pack));
    const needed = BLOCK + sum(added, ({ size }) => size);
    if (bytes + needed > limit) return false;
    bytes += needed;
    for (const { pack } of added) counted.add(pack);
    return true;
  });
  return { kept, bytes };
}

export class LocalStore implements ResultStore {
  private readonly limit: number;
  /** By file, the indexes that were read. They never change. */
  private readonly indexes = new Map<string, IndexEntry[]>();
  /** By record id, what `find` gave last. */
  private readonly found = new Map<string, IndexEntry>();
  private entries?: EntriesByTask;
  private grown = false;

  private readonly packs: Packs = {
    locate: (location) => Promise.resolve(spanIn(this.pathOf(location.pack), location)),
    discard: ({ pack }) => unlessUnreadable(() => removeFile(this.pathOf(pack))),
  };

  constructor(private readonly options: LocalStoreOptions) {
    this.limit = options.limit ?? DEFAULT_LIMIT;
    // Earlier versions left the folder open to everyone.
    unlessUnreadable(() => {
      if (fs.statSync(options.folder).mode & 0o077) fs.chmodSync(options.folder, PRIVATE_FOLDER);
    });
  }

  // eslint-disable-next-line @typescript-eslint/require-await -- The other store has to wait.
  async *find(task: string, key: string): AsyncIterable<StoredResult> {
    for (const entry of withKey(this.load(), task, key)) {
      this.found.set(idOf(entry.record), entry);
      yield storedResultOf(entry, this.packs);
    }
  }

  recent(task: string): Promise<readonly CacheRecord[]> {
    return Promise.resolve((this.load().get(task) ?? []).map(({ record }) => record));
  }

  reject({ record }: StoredResult): void {
    const bundle = this.found.get(idOf(record))?.bundle;
    if (bundle) this.packs.discard(bundle);
  }

  /**
   * Keeps a task's outputs. The record is found only once it has been passed to `save`.
   * @param write fills the bundle, and may throw to leave things as they were
   * @returns nothing if the outputs are larger than the cache
   */
  async add(
    record: CacheRecord,
    result: TaskResult,
    write: (descriptor: number) => Promise<void>,
  ): Promise<StoredResult | undefined> {
    const bundle = bundleOf(result);
    if (bundle) {
      if (bundle.size > this.limit * TRIMMED_SHARE) return undefined;
      this.grown = true;
      const draft = this.prepare(`data/${randomUUID()}.tmp`);
      const descriptor = fs.openSync(draft, 'wx', PRIVATE_FILE);
      try {
        try {
          await write(descriptor);
        } finally {
          fs.closeSync(descriptor);
        }
        fs.renameSync(draft, this.pathOf(bundle.pack));
      } finally {
        removeFile(draft);
      }
    }
    return { record, result: () => Promise.resolve(result), bundle: () => bundleIn(this.packs, bundle) };
  }

  /** Throws a system error if the folder cannot be written. */
  async save(used: readonly UsedResult[]): Promise<void> {
    const usedAtMs = Date.now();
    const fresh: IndexEntry[] = [];
    let changed = this.grown;
    for (const each of used) {
      const { record, use, source } = each;
      const entry = use === 'stored' ? await this.entryFor(each) : this.found.get(idOf(record));
      if (!entry || (use !== 'stored' && source !== this)) continue;
      fresh.push({ ...entry, record, usedAtMs });
      // Hits alone are worth a new index once a day, to keep their results from being dropped.
      changed ||= use !== 'restored' || usedAtMs - entry.usedAtMs > DAY_MS;
    }
    if (changed) this.merge(fresh);
    fs.rmSync(`${this.options.folder}/v1`, { recursive: true, force: true });
  }

  /** A note is what one run leaves for the next in the same checkout. */
  readNote<Row>(name: string): Iterable<Row> {
    return decodeRows(this.read(this.noteName(name)));
  }

  writeNote(name: string, rows: Iterable<unknown>): void {
    this.write(this.noteName(name), encodeRows(rows));
  }

  private async entryFor(stored: StoredResult): Promise<IndexEntry | undefined> {
    const result = await stored.result();
    if (!result) return undefined;
    const entry = { record: stored.record, usedAtMs: Date.now(), bundle: bundleOf(result) };
    const encoded = encodeResult(result);
    if (typeof encoded === 'string') return { ...entry, result: encoded };
    const { name, data } = encoded;
    const pack = `data/${name}.result`;
    this.write(pack, data);
    return { ...entry, result: { name, pack, offset: 0, size: data.length } };
  }

  private load(): EntriesByTask {
    return (this.entries ??= byTask(this.readIndexes().entries));
  }

  private readIndexes(mayRepeat = true): { names: string[]; entries: IndexEntry[] } {
    const names = this.list('indexes').filter((name) => name.endsWith('.index'));
    for (const name of names.filter((each) => !this.indexes.has(each))) {
      const text = this.read(name)?.toString();
      if (text !== undefined) this.indexes.set(name, decodeIndex(text));
      // Another run has just merged it into a new one.
      else if (mayRepeat) return this.readIndexes(false);
    }
    return { names, entries: names.flatMap((name) => this.indexes.get(name) ?? []) };
  }

  /** Writes the new index, without what was used longest ago if the store has outgrown its limit. */
  private merge(fresh: readonly IndexEntry[]): void {
    const { names, entries } = this.readIndexes();
    const wanted = retain([...fresh, ...entries], RECORDS_PER_TASK, RECORDS_PER_KEY);
    const isFull = fitting(wanted, Infinity).bytes > this.limit;
    const { kept, bytes } = fitting(wanted, isFull ? this.limit * TRIMMED_SHARE : Infinity);
    this.write(`indexes/${randomUUID()}.index`, encodeIndex(kept));
    this.entries = undefined;

    const packsOf = (list: readonly IndexEntry[]): string[] =>
      list.flatMap(locationsOf).map(({ pack }) => pack);
    const needed = new Set(packsOf(kept));
    for (const name of [...names, ...packsOf([...fresh, ...entries])])
      if (!needed.has(name)) removeFile(this.pathOf(name));
    this.sweep(needed, this.limit - bytes);
  }

  /** A file that no index leads to is a note, belongs to a run that is still going, or was left by a killed one. */
  private sweep(needed: ReadonlySet<string>, room: number): void {
    const others = ['data', 'indexes', 'notes']
      .flatMap((folder) => this.list(folder))
      .filter((name) => !needed.has(name) && !name.endsWith('.index'))
      .map((name) => {
        const { mtimeMs = 0, size = 0 } = statOf(this.pathOf(name)) ?? {};
        return { name, ageMs: Date.now() - mtimeMs, size: size + BLOCK };
      });
    for (const { name, ageMs, size } of others.sort((a, b) => a.ageMs - b.ageMs)) {
      if (size > room || (ageMs > DAY_MS && !name.endsWith('.note'))) removeFile(this.pathOf(name));
      else room -= size;
    }
  }

  private noteName(name: string): string {
    return `notes/${digestOf(`${this.options.root}\0${name}`)}.note`;
  }

  private pathOf(name: string): string {
    return `${this.options.folder}/${FORMAT}/${name}`;
  }

  private list(folder: string): string[] {
    const entries = unlessUnreadable(() => entriesOf(this.pathOf(folder))) ?? [];
    return entries.map(({ name }) => `${folder}/${name}`);
  }

  private read(name: string): Buffer | undefined {
    return unlessUnreadable(() => fs.readFileSync(this.pathOf(name)));
  }

  private write(name: string, content: string | Buffer): void {
    writeAtomically(this.prepare(name), content, PRIVATE_FILE);
  }

  /** Makes the file's folder, which may have been deleted since the last write, and gives the file's path. */
  private prepare(name: string): string {
    const file = this.pathOf(name);
    // The state folder holds reports too, so it keeps the usual mode.
    fs.mkdirSync(path.dirname(this.options.folder), { recursive: true });
    fs.mkdirSync(path.dirname(file), { recursive: true, mode: PRIVATE_FOLDER });
    return file;
  }
}
