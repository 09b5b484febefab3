// Queues writes to standard output, so that a slow reader never slows the run.
import type { Writable } from 'node:stream';

/** Called just before writing, so that the text is masked with every secret known by then. */
type LazyText = () => string;

const BATCH_LENGTH = 64 * 1024;
/** Lets the lines of many short tasks share one write. */
const DELAY_MS = 50;

export class Sink {
  /** Called before and after each write, for a view that has to stay at the bottom. */
  wrapWrite: (write: () => void) => void = (write) => write();
  private queue: LazyText[] = [];
  private next = 0;
  private urgent = '';
  /** Whether the last line written has no end yet. */
  midLine = false;
  private lastSource?: object;
  private busy = false;
  private timer?: NodeJS.Timeout;
  private broken = false;
  private waiting: (() => void)[] = [];

  constructor(private readonly stream: Writable) {
    // The reader may close the pipe, as `head` does. The run goes on without a log.
    stream.on('error', () => (this.broken = true));
  }

  /** The text starts on a new line, unless it comes from the source that left the last line open. */
  add(getText: LazyText, source?: object): void {
    this.queue.push(() => {
      const text = getText();
      if (text === '') return '';
      const lineBreak = source && source === this.lastSource ? '' : this.lineBreak();
      this.lastSource = source;
      this.midLine = !text.endsWith('\n');
      return lineBreak + text;
    });
    this.scheduleWrite();
  }

  line(getText: LazyText): void {
    this.add(() => `${getText()}\n`);
  }

  /** Is written before everything that is queued. */
  lineAtOnce(line: string): void {
    this.urgent += `${line}\n`;
    this.scheduleWrite();
  }

  /** Settles once the reader has everything. */
  flushed(): Promise<void> {
    if (this.timer) this.writeBatch();
    return this.busy ? new Promise((resolve) => this.waiting.push(resolve)) : Promise.resolve();
  }

  private lineBreak(): string {
    return this.midLine ? '\n' : '';
  }

  /** Writes only after every pipe with data has been read, so that a secret is known before a line that holds it. */
  private scheduleWrite(): void {
    if (this.busy) return;
    this.busy = true;
    this.timer = setTimeout(() => setImmediate(() => this.timer && this.writeBatch()), DELAY_MS);
  }

  private writeBatch(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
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
    const writeNext = (): void => void setImmediate(() => this.writeBatch());
    if (text === '') {
      this.busy = false;
      for (const resolve of this.waiting.splice(0)) resolve();
    } else if (this.broken) writeNext();
    else this.wrapWrite(() => this.stream.write(text, writeNext));
  }
}
