// Cuts a stream of whole lines into batches.
import { comesWithin, uptimeMs } from '../system/clock';
import type { Chunk } from '../graph/model';
import { splitLines } from './lines';

/** A batch is held in memory, so one that has grown this large is closed early. */
const MAX_BATCH_BYTES = 32 * 2 ** 20;
const MAX_BATCH_LINES = 250_000;

export interface Batch {
  /** Counted from 1, as are the lines. */
  readonly number: number;
  readonly firstLine: number;
  readonly lastLine: number;
  readonly bytes: Buffer;
}

export async function* batchesOf(input: AsyncIterable<Buffer>, chunk: Chunk): AsyncGenerator<Batch> {
  let lines: Buffer[] = [];
  let number = 0;
  let lastLine = 0;
  /** The size of the lines that are not an overlap with the batch before. */
  let newBytes = 0;
  let dueMs = Infinity;
  const cut = (): Batch => {
    const batch = {
      number: ++number,
      firstLine: lastLine - lines.length + 1,
      lastLine,
      bytes: Buffer.concat(lines),
    };
    lines = lines.slice(Math.max(0, lines.length - chunk.overlap));
    newBytes = 0;
    dueMs = Infinity;
    return batch;
  };

  const reader = input[Symbol.asyncIterator]();
  for (;;) {
    const next = reader.next();
    if (dueMs < Infinity && !(await comesWithin(dueMs - uptimeMs(), next))) yield cut();
    const read = await next;
    if (read.done) break;
    for (const line of splitLines(read.value)) {
      if (newBytes === 0) dueMs = uptimeMs() + (chunk.timeMs ?? Infinity);
      lines.push(line);
      lastLine++;
      newBytes += line.length;
      if (lines.length >= (chunk.lines ?? MAX_BATCH_LINES) || newBytes >= MAX_BATCH_BYTES) yield cut();
    }
    if (uptimeMs() >= dueMs) yield cut();
  }
  if (newBytes > 0) yield cut();
}
