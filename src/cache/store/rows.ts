// A long list as a file with a checksum. Each line holds some of the rows, so that no text as long as the file is made.
import { headerOf } from './format';

const ROWS_PER_LINE = 500;
const NEWLINE = 10;

export function encodeRows(rows: Iterable<unknown>): Buffer {
  const lines: Buffer[] = [];
  const batch: unknown[] = [];
  const endLine = (): unknown => lines.push(Buffer.from(`${JSON.stringify(batch.splice(0))}\n`));
  for (const row of rows) if (batch.push(row) === ROWS_PER_LINE) endLine();
  endLine();
  return Buffer.concat([Buffer.from(headerOf(lines)), ...lines]);
}

/** A file that is damaged, or has another format, has no rows. */
export function* decodeRows<Row>(file: Buffer = Buffer.alloc(0)): Generator<Row> {
  let start = file.indexOf(NEWLINE) + 1;
  if (file.toString('latin1', 0, start) !== headerOf([file.subarray(start)])) return;
  for (let end; (end = file.indexOf(NEWLINE, start)) >= 0; start = end + 1)
    yield* JSON.parse(file.toString('utf8', start, end)) as Row[];
}
