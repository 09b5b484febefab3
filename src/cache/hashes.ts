// The hashes of files' contents, remembered for as long as the files stay untouched.
import { createHash } from 'node:crypto';
import type fs from 'node:fs';
import { readSpan, type Span } from './disk';

/** Git's id for these bytes, so that its index can stand in for reading them. */
export function hashSpan(span: Span, take?: (piece: Buffer) => void): string {
  const hash = createHash('sha1').update(`blob ${span.size}\0`);
  readSpan(span, (piece) => {
    hash.update(piece);
    take?.(piece);
  });
  return hash.digest('hex');
}

/** No program can set a file's `ctime`, so an edit shows even if it is backdated. */
export type Stamp = Pick<fs.Stats, 'size' | 'ino' | 'mtimeMs' | 'ctimeMs'>;

export function sameStamp(a: Stamp, b: Stamp): boolean {
  return a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.ino === b.ino;
}

/** Whether another write would get a later time. File systems' clocks tick in steps, of up to 2 s. */
export function isSettled({ ctimeMs }: Stamp): boolean {
  return Date.now() - ctimeMs > (ctimeMs % 1000 === 0 ? 2100 : 25);
}

export interface KnownHash extends Stamp {
  readonly hash: string;
}

export type SavedHashes = readonly (readonly [file: string, known: KnownHash])[];

/** How many hashes of files that this run never looked at are kept for other runs. */
const SPARE_HASHES = 100_000;

export class Hashes {
  private readonly earlier: Map<string, KnownHash>;
  private readonly current = new Map<string, KnownHash>();
  private learned = false;

  constructor(saved: SavedHashes) {
    this.earlier = new Map(saved);
  }

  of(file: string, stats: Stamp): string {
    const known = this.current.get(file) ?? this.earlier.get(file);
    if (known && sameStamp(known, stats)) {
      this.current.set(file, known);
      return known.hash;
    }
    const settled = isSettled(stats);
    const { size, ino, mtimeMs, ctimeMs } = stats;
    const hash = hashSpan({ file, offset: 0, size });
    if (settled) this.current.set(file, { size, ino, mtimeMs, ctimeMs, hash });
    this.learned ||= settled;
    return hash;
  }

  /** Gives nothing if there is nothing new. */
  toSave(): SavedHashes | undefined {
    if (!this.learned) return undefined;
    const spare = [...this.earlier].filter(([file]) => !this.current.has(file));
    return [...this.current, ...spare.slice(0, SPARE_HASHES)];
  }
}
