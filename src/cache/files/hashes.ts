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
export async function hashSpan(
  span: Span,
  signal: AbortSignal,
  take?: (piece: Buffer) => void,
): Promise<string> {
  let small = span.size === 0 ? hashBytes(Buffer.alloc(0)) : undefined;
  const pieces: Promise<ArrayBuffer>[] = [];
  const add = async (piece: Buffer): Promise<void> => {
    take?.(piece);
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

export type SavedHashes = readonly (readonly [file: string, stamp: string, hash: string])[];

export function stampText({ size, ino, mtimeMs, ctimeMs }: Stamp): string {
  return `${size} ${ino} ${mtimeMs} ${ctimeMs}`;
}

/** How many hashes of files that this run never looked at are kept for other runs. */
const SPARE_HASHES = 100_000;

export class Hashes {
  private readonly earlier: Map<string, SavedHashes[number]>;
  private readonly current = new Map<string, SavedHashes[number]>();
  private learned = false;

  constructor(
    saved: SavedHashes,
    private readonly signal: AbortSignal,
  ) {
    this.earlier = new Map(saved.map((entry) => [entry[0], entry]));
  }

  /** Gives the hash only if that takes no reading. */
  known(file: string, stamp: Stamp): string | undefined {
    const entry = this.current.get(file) ?? this.earlier.get(file);
    if (entry?.[1] !== stampText(stamp)) return undefined;
    this.current.set(file, entry);
    return entry[2];
  }

  async read(file: string, stamp: Stamp): Promise<string> {
    const settled = isSettled(stamp);
    const found = await hashSpan({ file, offset: 0, size: stamp.size }, this.signal);
    if (settled) this.current.set(file, [file, stampText(stamp), found]);
    this.learned ||= settled;
    return found;
  }

  /** Gives nothing if there is nothing new. */
  toSave(): SavedHashes | undefined {
    if (!this.learned) return undefined;
    const spare = [...this.earlier.values()].filter(([file]) => !this.current.has(file));
    return [...this.current.values(), ...spare.slice(0, SPARE_HASHES)];
  }
}
