// One batch and its attempts. Its output is buffered until that of the batches before it has been passed on.
import { setTimeout as sleep } from 'node:timers/promises';
import type { RunEvent } from '../report/events';
import { Attempt, type AttemptResult, type AttemptSetup } from '../execute/attempt';
import type { Executor } from '../execute/executor';
import type { Masks } from '../log/masks';
import { learnSecrets } from '../log/output';
import type { SpooledText, Spool } from '../log/spool';
import { retryDelayMs } from '../schedule/model';
import type { Batch } from './chunks';
import { endsMidLine, LineBuffer } from './lines';
import type { BatchSlots } from './batch-slots';

export interface BatchContext {
  readonly executor: Executor;
  readonly spool: Spool;
  readonly masks: Masks;
  readonly slots: BatchSlots;
  emit(event: RunEvent): void;
}

/** Buffers bytes in the spool. That holds text, so they are stored as Latin-1, with one character for each byte. */
class SpooledBytes {
  private pieces: SpooledText[] = [];
  /** The disk had no room for some of them. */
  lost = false;

  constructor(private readonly spool: Spool) {}

  add(bytes: Buffer): void {
    const piece = this.spool.hold(bytes.toString('latin1'));
    if (piece === undefined) this.lost = true;
    else this.pieces.push(piece);
  }

  *take(): Generator<Buffer> {
    for (const piece of this.pieces.splice(0)) yield Buffer.from(this.spool.take(piece), 'latin1');
  }

  discard(): void {
    for (const piece of this.pieces.splice(0)) this.spool.take(piece);
  }
}

export class BatchRun {
  readonly stdout: SpooledBytes;
  readonly result: Promise<AttemptResult>;
  private readonly log: SpooledBytes;
  private readonly bufferedLines = new LineBuffer();
  private logShown = false;
  private midLine = false;
  private attempt?: Attempt;

  /** The caller has acquired a slot for it. It releases that whenever none of its processes is running. */
  constructor(
    readonly batch: Batch,
    private readonly setup: AttemptSetup,
    private readonly context: BatchContext,
    private readonly signal: AbortSignal,
  ) {
    this.stdout = new SpooledBytes(context.spool);
    this.log = new SpooledBytes(context.spool);
    this.result = this.run();
  }

  /** The batches before it are done, so its log can show as it is written. */
  showLog(): void {
    this.logShown = true;
    for (const bytes of this.log.take()) this.setup.onOutput(bytes);
  }

  async stop(failure: string): Promise<void> {
    await this.attempt?.stop(failure);
  }

  note(line: string): void {
    this.write(Buffer.from(`${line}\n`));
  }

  private write(bytes: Buffer): void {
    this.midLine = endsMidLine(bytes);
    if (this.logShown) return this.setup.onOutput(bytes);
    this.log.add(bytes);
    // A secret that it masks must be known at once, although its log may be shown late or never.
    const lines = this.bufferedLines.tooLong ? undefined : this.bufferedLines.push(bytes);
    if (lines) learnSecrets(lines.toString(), this.context.masks);
  }

  private async run(): Promise<AttemptResult> {
    const { context, signal } = this;
    const { retry } = this.setup.task;
    for (let attempt = 1; ; attempt++) {
      const result = await this.runAttempt(attempt);
      context.slots.release();
      if (result.failure === undefined) return { ...result, flaky: attempt > 1 };
      if (!retry || attempt > retry.count || signal.aborted) return result;
      this.note(
        `↻ Attempt ${attempt} of batch ${this.batch.number} failed: ${result.failure}. Trying again.`,
      );
      this.stdout.discard();
      await sleep(retryDelayMs(retry, attempt), undefined, { signal }).catch(() => undefined);
      if (!(await context.slots.acquire(signal))) return result;
    }
  }

  private async runAttempt(attempt: number): Promise<AttemptResult> {
    const { setup, context, stdout } = this;
    const { number: batch, firstLine, lastLine, bytes: stdin } = this.batch;
    const about = { id: setup.task.id, batch, attempt, firstLine, lastLine };
    context.emit({ type: 'batch-started', ...about });
    this.attempt = new Attempt(context.executor, {
      ...setup,
      batch,
      stdin,
      onOutput: (bytes) => this.write(bytes),
      onStdout: setup.onStdout && ((bytes) => stdout.add(bytes)),
    });
    const result = await this.attempt.result;
    this.attempt = undefined;
    if (this.midLine) this.note('');
    const failure = result.failure ?? (stdout.lost ? 'the disk has no room for its output' : undefined);
    context.emit({ type: 'batch-finished', ...about, status: failure === undefined ? 'success' : 'failure' });
    return { ...result, failure };
  }
}
