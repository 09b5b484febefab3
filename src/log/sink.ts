// Our standard output. What its reader is not ready for waits in the spool, and never slows the run.
import type { Writable } from 'node:stream';

/** Produces its text when it is its turn, so that the text is masked with every secret known by then. */
export type Entry = () => string;

const BATCH_LENGTH = 64 * 1024;
/** Lets the lines of many short tasks share one write. */
const GATHER_MS = 50;

export class Sink {
  /** Called before and after each write, for a view that has to stay at the bottom. */
  around: (write: () => void) => void = (write) => write();
  private queue: Entry[] = [];
  private next = 0;
  private urgent = '';
  /** Whether the last line written has no end yet. */
  midLine = false;
  private lastSource?: object;
  private busy = false;
  private gathering?: NodeJS.Timeout;
  private broken = false;
  private waiting: (() => void)[] = [];

  constructor(private readonly stream: Writable) {
    // The reader has gone, as `head` does. The tasks still matter.
    stream.on('error', () => (this.broken = true));
  }

  /** The text starts on a new line, unless it comes from the source that left the last line open. */
  add(entry: Entry, source?: object): void {
    this.queue.push(() => {
      const text = entry();
      if (text === '') return '';
      const lineBreak = source && source === this.lastSource ? '' : this.lineBreak();
      this.lastSource = source;
      this.midLine = !text.endsWith('\n');
      return lineBreak + text;
    });
    this.wake();
  }

  line(entry: Entry): void {
    this.add(() => `${entry()}\n`);
  }

  /** Goes ahead of all that is waiting. */
  lineAtOnce(line: string): void {
    this.urgent += `${line}\n`;
    this.wake();
  }

  /** Settles once the reader has everything. */
  flushed(): Promise<void> {
    if (this.gathering) this.pump();
    return this.busy ? new Promise((resolve) => this.waiting.push(resolve)) : Promise.resolve();
  }

  private lineBreak(): string {
    return this.midLine ? '\n' : '';
  }

  /** Not at once: every pipe that has data is read first, so that a secret is known before a line that holds it. */
  private wake(): void {
    if (this.busy) return;
    this.busy = true;
    this.gathering = setTimeout(() => setImmediate(() => this.gathering && this.pump()), GATHER_MS);
  }

  private pump(): void {
    clearTimeout(this.gathering);
    this.gathering = undefined;
    let text = this.urgent && this.lineBreak() + this.urgent;
    if (text !== '') this.midLine = false;
    this.urgent = '';
    for (; text.length < BATCH_LENGTH && this.next < this.queue.length; this.next++) {
      text += this.queue[this.next]?.() ?? '';
    }
    if (this.next > this.queue.length / 2) {
      this.queue = this.queue.slice(this.next);
      this.next = 0;
    }
    const goOn = (): void => void setImmediate(() => this.pump());
    if (text === '') {
      this.busy = false;
      for (const resolve of this.waiting.splice(0)) resolve();
    } else if (this.broken) goOn();
    else this.around(() => this.stream.write(text, goOn));
  }
}
