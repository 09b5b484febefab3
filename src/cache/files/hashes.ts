// The hashes of files' contents, remembered for as long as the files stay untouched.
import { createHash, hash, subtle } from 'node:crypto';
import type fs from 'node:fs';
import os from 'node:os';
import { PIECE_BYTES, readSpan, type Span } from './span';

/** Git's id for a blob, so that git's index can stand in for reading a file. */
export function hashBytes(bytes: Buffer): string {
  return createHash('sha1').update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
}

/** A large file's pieces are hashed on several cores, and its hash is that of theirs. */
export async function hashSpan(span: Span, signal: AbortSignal): Promise<string> {
  let small = span.size === 0 ? hashBytes(Buffer.alloc(0)) : undefined;
  const pieces: Promise<ArrayBuffer>[] = [];
  const add = async (piece: Buffer<ArrayBuffer>): Promise<void> => {
    if (span.size <= PIECE_BYTES) small = hashBytes(piece);
    else await pieces[pieces.push(subtle.digest('SHA-1', piece)) - 2 * CORES];
  };
  await readSpan(span, add, signal);
  return small ?? hash('sha1', Buffer.concat((await Promise.all(pieces)).map((done) => Buffer.from(done))));
}

const CORES = os.availableParallelism();

/** No program can set a file's `ctime`, so an edit shows even if it is backdated. */
export type Stamp = Pick<fs.Stats, 'size' | 'ino' | 'mtimeMs' | 'ctimeMs'>;

export function sameStamp(a: Stamp, b: Stamp): boolean {
  return a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.ino === b.ino;
}

/** Whether another write would get a later time. File systems' clocks tick in steps, of up to 2 s. */
function isSettled({ ctimeMs }: Stamp): boolean {
  return Date.now() - ctimeMs > (ctimeMs % 1000 === 0 ? 2100 : 25);
}

/** A file's stamp and then its hash. One text takes much less memory than the values apart. */
export type SavedHash = readonly [file: string, stampAndHash: string];

export function withStamp({ size, ino, mtimeMs, ctimeMs }: Stamp, hash = ''): string {
  return [size, ino, mtimeMs, ctimeMs, hash].join(' ');
}

/** How many hashes of files that this run never looked at are kept for other runs. */
const SPARE_HASHES = 100_000;

export class Hashes {
  /** Of the files that this run has looked at. They move here from `earlier`. */
  private readonly current = new Map<string, string>();
  hasLearnt = false;

  constructor(
    private readonly earlier: Map<string, string>,
    private readonly signal: AbortSignal,
  ) {}

  /** Gives the hash only if that takes no reading. */
  known(file: string, stamp: Stamp): string | undefined {
    const [entry, start] = [this.current.get(file) ?? this.earlier.get(file), withStamp(stamp)];
    this.earlier.delete(file);
    if (!entry?.startsWith(start)) return undefined;
    this.current.set(file, entry);
    return entry.slice(start.length);
  }

  async read(file: string, stamp: Stamp): Promise<string> {
    const settled = isSettled(stamp);
    const found = await hashSpan({ file, offset: 0, size: stamp.size }, this.signal);
    if (settled) this.current.set(file, withStamp(stamp, found));
    this.hasLearnt ||= settled;
    return found;
  }

  *toSave(): Generator<SavedHash> {
    yield* this.current;
    let room = SPARE_HASHES;
    for (const entry of this.earlier) if (room-- > 0) yield entry;
  }
}
