// A producer's standard output, on its way to every consumer.
import { PassThrough } from 'node:stream';
import { LineBuffer, LineCounter, MAX_LINE_MIB } from './lines';

/** A consumer's standard input. Once it is destroyed, the consumer has stopped reading. */
export class Inflow extends PassThrough {
  private room?: Promise<void>;

  /** @param wholeLines whether it merges producers or cuts batches, and so takes nothing but whole lines */
  constructor(
    private openProducers: number,
    readonly wholeLines: boolean,
  ) {
    super({ highWaterMark: 256 * 1024 });
    this.on('error', () => undefined);
  }

  /** Gives a promise when the consumer is behind. */
  send(bytes: Buffer): Promise<void> | undefined {
    if (this.destroyed || this.write(bytes)) return undefined;
    return (this.room ??= new Promise((resolve) => {
      const done = (): void => {
        this.off('drain', done).off('close', done);
        this.room = undefined;
        resolve();
      };
      this.on('drain', done).on('close', done);
    }));
  }

  producerPassed(): void {
    if (--this.openProducers === 0 && !this.destroyed) this.end();
  }
}

export class Outlet {
  readonly counter = new LineCounter();
  private readonly lines = new LineBuffer();
  private broken = false;

  constructor(
    private readonly consumers: readonly Inflow[],
    private readonly fail: (why: string) => void,
  ) {}

  /** Keeps the bytes. Gives a promise when the producer has to wait for a consumer. */
  write(bytes: Buffer): Promise<void> | undefined {
    if (this.broken) return undefined;
    this.counter.add(bytes);
    const cutting = this.consumers.some(({ wholeLines, destroyed }) => wholeLines && !destroyed);
    const whole = cutting ? this.lines.push(bytes) : undefined;
    if (this.lines.tooLong) {
      this.broken = true;
      this.fail(`it wrote a line of over ${MAX_LINE_MIB} MiB to a stream that is merged or cut into batches`);
    }
    const waits = this.consumers.flatMap((consumer) => {
      const part = consumer.wholeLines ? whole : bytes;
      return (part && consumer.send(part)) ?? [];
    });
    return waits.length > 0 ? Promise.all(waits).then(() => undefined) : undefined;
  }

  /** Only when the producer has passed, so that no consumer ever takes half its input for the whole. */
  end(): void {
    const rest = this.lines.end();
    for (const consumer of this.consumers) {
      if (rest && consumer.wholeLines) void consumer.send(rest);
      consumer.producerPassed();
    }
  }
}
