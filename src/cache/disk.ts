// File system calls of the cache. They are synchronous, which is several times faster for many small files.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { parentOf, slashed } from '../system/paths';

function ifThere<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ELOOP'].includes((error as NodeJS.ErrnoException).code ?? ''))
      return undefined;
    throw error;
  }
}

/** Of a link itself, not of what it points at. */
export function statOf(file: string): fs.Stats | undefined {
  const stats = ifThere(() => fs.lstatSync(file, { throwIfNoEntry: false }));
  if (!stats && file.includes('\uFFFD')) throw new Error(`the name of ${file} is not UTF-8`);
  return stats;
}

export function realPathOf(file: string): string | undefined {
  return ifThere(() => slashed(fs.realpathSync.native(file)));
}

export function entriesOf(folder: string): fs.Dirent[] {
  return ifThere(() => fs.readdirSync(folder, { withFileTypes: true })) ?? [];
}

export function readText(file: string): string | undefined {
  return statOf(file) && ifThere(() => fs.readFileSync(file, 'utf8'));
}

/** `rmSync` takes several times as long. */
export function removeFile(file: string): void {
  ifThere(() => fs.unlinkSync(file));
}

/** Nobody ever sees half of the file. `write` may throw to leave things as they were. */
export function writeAtomically(file: string, write: (descriptor: number) => void): void {
  const draft = `${file}.${randomUUID()}.tmp`;
  fs.mkdirSync(parentOf(file), { recursive: true });
  try {
    withFile(draft, 'wx', write);
    fs.renameSync(draft, file);
  } catch (error) {
    removeFile(draft);
    throw error;
  }
}

export function writeText(file: string, text: string): void {
  writeAtomically(file, (descriptor) => fs.writeFileSync(descriptor, text));
}

export function withFile<T>(file: string, flags: string, use: (descriptor: number) => T): T {
  const descriptor = fs.openSync(file, flags);
  try {
    return use(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Some bytes of a file. */
export interface Span {
  readonly file: string;
  readonly offset: number;
  readonly size: number;
  /** If the file is open already. */
  readonly descriptor?: number;
}

/** Keeps the file open meanwhile. An empty span need not have one. */
export function withOpen(span: Span, use: (open: Span) => void): void {
  if (span.size === 0 || span.descriptor !== undefined) use(span);
  else withFile(span.file, 'r', (descriptor) => use({ ...span, descriptor }));
}

const chunk = Buffer.allocUnsafeSlow(1 << 20);

/** Each piece is only valid during its call. */
export function readSpan(span: Span, take: (piece: Buffer) => void): void {
  withOpen(span, ({ file, offset, size, descriptor = -1 }) => {
    for (let done = 0; done < size;) {
      const count = fs.readSync(descriptor, chunk, 0, Math.min(chunk.length, size - done), offset + done);
      if (count === 0) throw new Error(`${file} is shorter than it was`);
      take(chunk.subarray(0, count));
      done += count;
    }
  });
}

export function copySpan(span: Span, descriptor: number): void {
  readSpan(span, (piece) => fs.writeFileSync(descriptor, piece));
}

/** Enough to find a path or a line of a secret that lies across two pieces. */
const OVERLAP = 8192;

export function spanHolds(span: Span, test: (text: string) => boolean): boolean {
  let found = false;
  let tail = '';
  readSpan(span, (piece) => {
    if (found) return;
    const text = tail + piece.toString();
    found = test(text);
    tail = text.slice(-OVERLAP);
  });
  return found;
}
