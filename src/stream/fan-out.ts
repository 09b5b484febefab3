// Copies a producer's standard output to each of its consumers.
import { PassThrough } from 'node:stream';
import { LineBuffer, LineCounter, MAX_LINE_MIB } from './lines';

/** A consumer's standard input. Once it is destroyed, the consumer has stopped reading. */
export class ConsumerInput extends PassThrough {
  private drained?: Promise<void>;

  /** @param wholeLines whether it merges producers or cuts batches, and so takes nothing but whole lines */
  constructor(
    private openProducers: number,
    readonly wholeLines: boolean,
  ) {
    super({ highWaterMark: 256 * 1024 });
    this.on('error', () => undefined);
  }

  /** Returns a promise if the consumer is behind. It settles when there is room again. */
  send(bytes: Buffer): Promise<void> | undefined {
    if (this.destroyed || this.write(bytes)) return undefined;
    return (this.drained ??= new Promise((resolve) => {
      const done = (): void => {
        this.off('drain', done).off('close', done);
        this.drained = undefined;
        resolve();
      };
      this.on('drain', done).on('close', done);
    }));
  }

  producerPassed(): void {
    if (--this.openProducers === 0 && !this.destroyed) this.end();
  }
}

export class FanOut {
  readonly counter = new LineCounter();
  private readonly lines = new LineBuffer();
  private broken = false;

  constructor(
    private readonly consumers: readonly ConsumerInput[],
    private readonly fail: (why: string) => void,
  ) {}

  /** Returns a promise if the producer has to wait for a consumer. */
  write(bytes: Buffer): Promise<void> | undefined {
    if (this.broken) return undefined;
    this.counter.add(bytes);
    const needsLines = this.consumers.some(({ wholeLines, destroyed }) => wholeLines && !destroyed);
    const whole = needsLines ? this.lines.push(bytes) : undefined;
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

  /** Called only if the producer has passed, so that no consumer mistakes part of its input for all of it. */
  end(): void {
    const rest = this.lines.end();
    for (const consumer of this.consumers) {
      if (rest && consumer.wholeLines) void consumer.send(rest);
      consumer.producerPassed();
    }
  }
}
