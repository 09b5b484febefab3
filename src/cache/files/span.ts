// Reading a part of a file in pieces, so that its size never matters for memory.
import fs from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';

/** Some bytes of a file. An empty span need not have a file. */
export interface Span {
  readonly file: string;
  readonly offset: number;
  readonly size: number;
  /** If the file is open already. */
  readonly descriptor?: number;
}

export const PIECE_BYTES = 2 ** 20;
const TURN_MS = 10;
let turnStartedMs = 0;

/**
 * The cache uses synchronous calls, which are several times faster for small files. Long loops await this, so that
 * other tasks' lookups and a cancellation get their turn.
 */
export async function takeTurns(signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  if (performance.now() - turnStartedMs < TURN_MS) return;
  await nextTurn();
  turnStartedMs = performance.now();
}

/** If the file has shrunk, the pieces end early. Each piece overwrites the last, so `take` must copy what it keeps. */
export async function readSpan(
  span: Span,
  take: (piece: Buffer<ArrayBuffer>) => void | Promise<void>,
  signal?: AbortSignal,
): Promise<void> {
  if (span.size === 0) return;
  const descriptor = span.descriptor ?? fs.openSync(span.file, 'r');
  const buffer = Buffer.allocUnsafe(Math.min(PIECE_BYTES, span.size));
  try {
    for (let done = 0; done < span.size; done += PIECE_BYTES) {
      const wanted = Math.min(PIECE_BYTES, span.size - done);
      await take(buffer.subarray(0, fs.readSync(descriptor, buffer, 0, wanted, span.offset + done)));
      await takeTurns(signal);
    }
  } finally {
    if (span.descriptor === undefined) fs.closeSync(descriptor);
  }
}

export function copySpan(span: Span, descriptor: number, signal?: AbortSignal): Promise<void> {
  return readSpan(span, (piece) => fs.writeFileSync(descriptor, piece), signal);
}

/** Whether any of the texts occurs in the span. */
export async function spanHolds(
  span: Span,
  texts: readonly string[],
  signal?: AbortSignal,
): Promise<boolean> {
  const needles = texts.map((text) => Buffer.from(text));
  const overlap = needles.reduce((most, { length }) => Math.max(most, length), 0);
  let found = false;
  let tail = Buffer.alloc(0);
  const search = (piece: Buffer): void => {
    if (found) return;
    const bytes = Buffer.concat([tail, piece]);
    found = needles.some((needle) => bytes.includes(needle));
    tail = bytes.subarray(-overlap);
  };
  if (needles.length > 0) await readSpan(span, search, signal);
  return found;
}
