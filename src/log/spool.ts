// Holds output until it is printed: a little in memory, the rest on disk.
import fs from 'node:fs';
import path from 'node:path';

export type SpooledText = string | { readonly offset: number; readonly length: number };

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
  hold(text: string): SpooledText | undefined {
    if (this.inMemory + text.length > IN_MEMORY) {
      const chunk = this.write(text);
      if (chunk || this.inMemory + text.length > IN_MEMORY_WHEN_DISK_FAILS) return chunk;
    }
    this.inMemory += text.length;
    return text;
  }

  /** Each chunk is taken once. */
  take(chunk: SpooledText): string {
    if (typeof chunk === 'string') {
      this.inMemory -= chunk.length;
      return chunk;
    }
    if (this.buffer.length < chunk.length) this.buffer = Buffer.allocUnsafe(chunk.length * 2);
    fs.readSync(this.open(), this.buffer, 0, chunk.length, chunk.offset);
    if (--this.onDisk === 0) this.end = 0;
    return this.buffer.toString('utf8', 0, chunk.length);
  }

  private write(text: string): SpooledText | undefined {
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

  /** The file is unlinked at once: it may hold secrets, and must not outlive this process. */
  private open(): number {
    if (this.fd !== undefined) return this.fd;
    const file = path.join(this.folder, `spool-${process.pid}`);
    fs.mkdirSync(this.folder, { recursive: true });
    this.fd = fs.openSync(file, 'w+', 0o600);
    fs.rmSync(file, { force: true });
    return this.fd;
  }
}
