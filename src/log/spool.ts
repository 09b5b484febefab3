// Holds output until it is its turn to be printed: a little in memory, the rest on disk.
import fs from 'node:fs';
import path from 'node:path';

export type Piece = string | { readonly offset: number; readonly length: number };

const IN_MEMORY = 2 * 2 ** 20;
const IN_MEMORY_WHEN_DISK_FAILS = 32 * 2 ** 20;

export class Spool {
  private fd?: number;
  private inMemory = 0;
  private onDisk = 0;
  private end = 0;
  private buffer = Buffer.alloc(0);

  constructor(private readonly folder: string) {}

  /** Undefined if there is no room left anywhere. */
  hold(text: string): Piece | undefined {
    if (this.inMemory + text.length > IN_MEMORY) {
      const piece = this.write(text);
      if (piece || this.inMemory + text.length > IN_MEMORY_WHEN_DISK_FAILS) return piece;
    }
    this.inMemory += text.length;
    return text;
  }

  /** Each piece is taken once. */
  take(piece: Piece): string {
    if (typeof piece === 'string') {
      this.inMemory -= piece.length;
      return piece;
    }
    if (this.buffer.length < piece.length) this.buffer = Buffer.allocUnsafe(piece.length * 2);
    fs.readSync(this.open(), this.buffer, 0, piece.length, piece.offset);
    if (--this.onDisk === 0) this.end = 0;
    return this.buffer.toString('utf8', 0, piece.length);
  }

  private write(text: string): Piece | undefined {
    try {
      const length = fs.writeSync(this.open(), text, this.end);
      if (length < Buffer.byteLength(text)) return undefined;
      this.onDisk++;
      this.end += length;
      return { offset: this.end - length, length };
    } catch {
      return undefined;
    }
  }

  /** Nameless: it holds text that may only later turn out to be secret, and it goes when we do. */
  private open(): number {
    if (this.fd !== undefined) return this.fd;
    const file = path.join(this.folder, `spool-${process.pid}`);
    fs.mkdirSync(this.folder, { recursive: true });
    this.fd = fs.openSync(file, 'w+', 0o600);
    fs.rmSync(file, { force: true });
    return this.fd;
  }
}
