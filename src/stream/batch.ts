// One batch: its attempts, and what they wrote, held until the batches before it have had their turn.
import { setTimeout as sleep } from 'node:timers/promises';
import type { RunEvent } from '../report/events';
import { Attempt, type AttemptResult, type AttemptSetup } from '../execute/attempt';
import type { Executor } from '../execute/executor';
import type { Masks } from '../log/masks';
import { learnSecrets } from '../log/output';
import type { Piece, Spool } from '../log/spool';
import { retryDelayMs } from '../schedule/outcomes';
import type { Batch } from './chunks';
import { endsMidLine, LineBuffer } from './lines';
import type { Seats } from './seats';

export interface BatchHost {
  readonly executor: Executor;
  readonly spool: Spool;
  readonly masks: Masks;
  readonly seats: Seats;
  emit(event: RunEvent): void;
}

/** Bytes in the spool, which holds text: as Latin-1, each byte is one character. */
class Held {
  private pieces: Piece[] = [];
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
  readonly stdout: Held;

  readonly result: Promise<AttemptResult>;
  private readonly log: Held;
  private readonly heldLines = new LineBuffer();
  private first = false;
  private midLine = false;
  private attempt?: Attempt;

  /** It comes with a seat, and gives that up whenever no process of it runs. */
  constructor(
    readonly batch: Batch,
    private readonly setup: AttemptSetup,
    private readonly host: BatchHost,
    private readonly signal: AbortSignal,
  ) {
    this.stdout = new Held(host.spool);
    this.log = new Held(host.spool);
    this.result = this.run();
  }

  /** The batches before it are done, so its log can show as it is written. */
  takeTurn(): void {
    this.first = true;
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
    if (this.first) return this.setup.onOutput(bytes);
    this.log.add(bytes);
    // Its turn may come late, or never.
    const lines = this.heldLines.tooLong ? undefined : this.heldLines.push(bytes);
    if (lines) learnSecrets(lines.toString(), this.host.masks);
  }

  private async run(): Promise<AttemptResult> {
    const { host, signal } = this;
    const { retry } = this.setup.task;
    for (let attempt = 1; ; attempt++) {
      const result = await this.runAttempt(attempt);
      host.seats.leave();
      if (result.failure === undefined) return { ...result, flaky: attempt > 1 };
      if (!retry || attempt > retry.count || signal.aborted) return result;
      this.note(
        `↻ Attempt ${attempt} of batch ${this.batch.number} failed: ${result.failure}. Trying again.`,
      );
      this.stdout.discard();
      await sleep(retryDelayMs(retry, attempt), undefined, { signal }).catch(() => undefined);
      if (!(await host.seats.take(signal))) return result;
    }
  }

  private async runAttempt(attempt: number): Promise<AttemptResult> {
    const { setup, host, stdout } = this;
    const { number: batch, firstLine, lastLine, bytes: stdin } = this.batch;
    const about = { id: setup.task.id, batch, attempt, firstLine, lastLine };
    host.emit({ type: 'batch-started', ...about });
    this.attempt = new Attempt(host.executor, {
      task: setup.task,
      env: (own) => setup.env(own),
      wrap: setup.wrap,
      batch,
      stdin,
      onOutput: (bytes) => this.write(bytes),
      onStdout: setup.onStdout && ((bytes) => stdout.add(bytes)),
    });
    const result = await this.attempt.result;
    this.attempt = undefined;
    if (this.midLine) this.note('');
    const failure = result.failure ?? (stdout.lost ? 'the disk has no room for its output' : undefined);
    host.emit({ type: 'batch-finished', ...about, status: failure === undefined ? 'success' : 'failure' });
    return { ...result, failure };
  }
}
