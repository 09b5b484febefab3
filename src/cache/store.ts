// The cache's folder. Each file in it is written whole under a temporary name, and checked when it is read,
// so other runs, a kill or a deleted folder can only cause a miss.
import fs from 'node:fs';
import { nameOf } from '../system/paths';
import { entriesOf, readText, removeFile, statOf, writeAtomically, writeText, type Span } from './disk';
import { bundleName, bundleSize, decode, encode, type Entry, type OutputFile, type Stored } from './entry';
import { hashSpan } from './hashes';
import { digestOf } from './part';

const DEFAULT_LIMIT = 2 * 2 ** 30;
/** Trimming goes below the limit, so that the next run need not trim again. */
const TRIMMED_SHARE = 0.75;
/** What even a small file takes on disk. */
const BLOCK = 4096;
const HOUR_MS = 3_600_000;

/** Says that a run is writing a task's outputs. */
export interface Claim {
  /** Whether no other run has been at them since the claim was made. */
  alone(): boolean;
  release(): void;
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

function read(file: string): unknown {
  try {
    return decode(readText(file));
  } catch {
    return undefined;
  }
}

export class Store {
  private readonly used = new Set<string>();
  private grown = false;

  /** @param root the checkout that notes and claims are about, since several may share the folder */
  constructor(
    private readonly folder: string,
    private readonly root: string,
    private readonly limit = DEFAULT_LIMIT,
  ) {}

  find(key: string): Stored | undefined {
    const saved = read(this.entryFile(key)) as { key: string; entry: Entry } | undefined;
    if (saved?.key !== key) return undefined;
    this.used.add(key);
    return this.stored(saved.entry);
  }

  stored(entry: Entry): Stored {
    const span = this.bundleOf(entry);
    const isWhole = (): boolean => span.size === 0 || statOf(span.file)?.size === span.size;
    return { entry, bundle: () => Promise.resolve(isWhole() ? span : undefined) };
  }

  bundleOf(entry: Pick<Entry, 'files'>): Span {
    return { file: `${this.folder}/bundles/${bundleName(entry)}.bundle`, offset: 0, size: bundleSize(entry) };
  }

  /** Copies the files from the checkout. */
  putBundle(files: readonly OutputFile[]): Span {
    const span = this.bundleOf({ files });
    if (span.size === 0) return span;
    if (span.size > this.limit * TRIMMED_SHARE) throw new Error('its outputs are larger than the cache');
    this.grow(span.size);
    writeAtomically(span.file, (descriptor) => {
      for (const { name, size, content } of files.filter((file) => file.size > 0)) {
        const source = { file: `${this.root}/${name}`, offset: 0, size };
        const copied = hashSpan(source, (piece) => fs.writeFileSync(descriptor, piece));
        if (copied !== content) throw new Error(`${name} was still being written`);
      }
    });
    return span;
  }

  put(key: string, entry: Entry): void {
    const text = encode({ key, entry });
    this.grow(text.length);
    writeText(this.entryFile(key), text);
  }

  /** A note is what one run leaves for the next in the same checkout. */
  readNote(name: string): unknown {
    return read(this.noteFile(name));
  }

  writeNote(name: string, value: unknown): void {
    const text = encode(value);
    if (!statOf(this.noteFile(name))) this.grow(text.length);
    writeText(this.noteFile(name), text);
  }

  /** Runs do not wait for each other. Each leaves a file, and marks those of the others that it finds. */
  claim(task: string): Claim {
    const folder = `${this.folder}/claims`;
    const prefix = `${digestOf(`${this.root}\0${task}`)}.`;
    const own = `${folder}/${prefix}${process.pid}`;
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(own, '');
    for (const { name } of entriesOf(folder)) {
      const other = `${folder}/${name}`;
      if (other === own || !name.startsWith(prefix)) continue;
      // After so long, the process id belongs to some other program.
      const recent = Date.now() - (statOf(other)?.birthtimeMs ?? 0) < 6 * HOUR_MS;
      if (recent && isAlive(Number(name.slice(prefix.length))))
        for (const file of [own, other]) fs.appendFileSync(file, '!');
      else removeFile(other);
    }
    return { alone: () => fs.statSync(own).size === 0, release: () => removeFile(own) };
  }

  /** Drops what was used longest ago, once the folder has outgrown its limit. */
  trim(): void {
    const now = new Date();
    for (const key of this.used) {
      const stats = statOf(this.entryFile(key));
      if (stats && now.getTime() - stats.mtimeMs > HOUR_MS) fs.utimesSync(this.entryFile(key), now, now);
    }
    // A running total spares most runs a look at every file.
    const sizes = this.grown ? (readText(`${this.folder}/size`) ?? '').split('\n') : [];
    const total = sizes.reduce((sum, line) => sum + (Number(line) || 0), 0);
    if (total > this.limit) writeText(`${this.folder}/size`, `${this.evict()}\n`);
  }

  /** Gives the size that is left. */
  private evict(): number {
    const filesIn = (name: string): { file: string; atMs: number; size: number }[] =>
      entriesOf(`${this.folder}/${name}`).map((entry) => {
        const file = `${this.folder}/${name}/${entry.name}`;
        const { mtimeMs = 0, size = 0 } = statOf(file) ?? {};
        return { file, atMs: this.used.has(entry.name) ? Date.now() : mtimeMs, size: size + BLOCK };
      });
    const bundles = new Map(filesIn('bundles').map(({ file, size }) => [file, size]));
    let kept = 0;
    for (const { file, size } of [...filesIn('entries'), ...filesIn('notes')].sort(
      (a, b) => b.atMs - a.atMs,
    )) {
      const entry = this.find(nameOf(file))?.entry;
      const bundle = entry ? this.bundleOf(entry).file : '';
      const needed = size + (bundles.get(bundle) ?? 0);
      if (kept + needed > this.limit * TRIMMED_SHARE) removeFile(file);
      else {
        kept += needed;
        bundles.delete(bundle);
      }
    }
    for (const file of bundles.keys()) removeFile(file);
    return kept;
  }

  /** Comes before the writing, so that what a killed run leaves behind is counted too. */
  private grow(bytes: number): void {
    this.grown = true;
    fs.mkdirSync(this.folder, { recursive: true });
    fs.appendFileSync(`${this.folder}/size`, `${bytes + BLOCK}\n`);
  }

  private entryFile(key: string): string {
    return `${this.folder}/entries/${key}`;
  }

  private noteFile(name: string): string {
    return `${this.folder}/notes/${digestOf(`${this.root}\0${name}`)}`;
  }
}
