// Lines of bytes. Streams are never decoded, so that any data passes unchanged.

const NEWLINE = 0x0a;
const LINE_END = Buffer.of(NEWLINE);

/** A line has to be held in memory until it is whole. */
export const MAX_LINE_MIB = 32;

export function endsMidLine(bytes: Buffer): boolean {
  return bytes.at(-1) !== NEWLINE;
}

/** Holds back the end of a producer's bytes until it is a whole line. */
export class LineBuffer {
  private open: Buffer[] = [];
  private length = 0;

  get tooLong(): boolean {
    return this.length > MAX_LINE_MIB * 2 ** 20;
  }

  /** The lines that these bytes complete, if any. */
  push(bytes: Buffer): Buffer | undefined {
    const end = bytes.lastIndexOf(NEWLINE) + 1;
    const whole = end > 0 ? this.takeWith(bytes.subarray(0, end)) : undefined;
    if (end < bytes.length) this.open.push(bytes.subarray(end));
    this.length += bytes.length - end;
    return whole;
  }

  /** A last line without a newline gets one, or it would be glued to another producer's. */
  end(): Buffer | undefined {
    return this.length > 0 ? this.takeWith(LINE_END) : undefined;
  }

  private takeWith(last: Buffer): Buffer {
    const whole = this.length === 0 ? last : Buffer.concat([...this.open, last]);
    this.open = [];
    this.length = 0;
    return whole;
  }
}

/** Each line includes its newline, if it has one. */
export function* splitLines(bytes: Buffer): Generator<Buffer> {
  for (let start = 0; start < bytes.length;) {
    const end = bytes.indexOf(NEWLINE, start) + 1 || bytes.length;
    yield bytes.subarray(start, end);
    start = end;
  }
}

export class LineCounter {
  private ends = 0;
  private open = false;

  get lines(): number {
    return this.ends + Number(this.open);
  }

  add(bytes: Buffer): void {
    if (bytes.length === 0) return;
    for (let at = bytes.indexOf(NEWLINE); at !== -1; at = bytes.indexOf(NEWLINE, at + 1)) this.ends++;
    this.open = endsMidLine(bytes);
  }
}
