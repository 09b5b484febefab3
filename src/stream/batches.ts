// A task with `chunk`: its batches run side by side, and their output is passed on in batch order.
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { uptimeMs } from '../system/clock';
import type { AttemptResult, AttemptSetup, Running } from '../execute/attempt';
import { outputsOf } from '../execute/file-commands';
import type { Chunk } from '../graph/model';
import { disarm } from '../log/commands';
import { type BatchContext, BatchRun } from './batch';
import { type Batch, batchesOf } from './chunks';
import type { ConsumerInput } from './fan-out';
import { RateLimiter } from './rate-limit';

/** Limits on the batches that have started but whose output has not been passed on yet. */
const MAX_PENDING = 256;
const MAX_PENDING_BYTES = 64 * 2 ** 20;
const MAX_QUOTED_LINES = 20;
const MAX_QUOTED_BYTES = 8192;

export class Batches implements Running {
  readonly result: Promise<AttemptResult>;
  /** Once this is aborted, no new batch starts. */
  private readonly closing = new AbortController();
  /** Once this is aborted, no retry starts. Until then, batches before a failed one still get their retries. */
  private readonly stopping = new AbortController();
  private readonly pending = new Set<BatchRun>();
  private pendingBytes = 0;
  private unfinished = 0;
  private wakeUp?: () => void;
  private readonly results: AttemptResult[] = [];
  private failure?: string;
  private linesIn = 0;

  constructor(
    private readonly setup: AttemptSetup,
    private readonly chunk: Chunk,
    private readonly input: ConsumerInput,
    private readonly context: BatchContext,
  ) {
    setMaxListeners(0, this.stopping.signal);
    this.result = this.run();
  }

  async stop(failure: string): Promise<void> {
    this.failure ??= failure;
    this.stopping.abort();
    this.close();
    await Promise.all([...this.pending].map((run) => run.stop(failure)));
  }

  private close(): void {
    this.closing.abort();
    this.input.destroy();
    this.wakeUp?.();
  }

  private async run(): Promise<AttemptResult> {
    const { signal } = this.closing;
    const { rate } = this.setup.task;
    const limiter = rate && new RateLimiter(rate);
    let delivered = Promise.resolve();
    try {
      for await (const batch of batchesOf(this.input, this.chunk)) {
        while (this.isAtLimit() && !signal.aborted)
          await new Promise<void>((resolve) => (this.wakeUp = resolve));
        const waitMs = limiter?.reserve(uptimeMs()) ?? 0;
        if (waitMs > 0) await sleep(waitMs, undefined, { signal });
        if (!(await this.context.slots.acquire(signal))) break;
        const run = this.start(batch);
        delivered = delivered.then(() => this.deliver(run));
      }
    } catch (error) {
      // `close` makes the read or the sleep above throw.
      if (!signal.aborted) throw error;
    }
    await delivered;
    return this.total();
  }

  private isAtLimit(): boolean {
    const { parallel = Infinity } = this.chunk;
    return (
      this.unfinished >= parallel || this.pending.size >= MAX_PENDING || this.pendingBytes > MAX_PENDING_BYTES
    );
  }

  private start(batch: Batch): BatchRun {
    const run = new BatchRun(batch, this.setup, this.context, this.stopping.signal);
    this.pending.add(run);
    this.pendingBytes += batch.bytes.length;
    this.linesIn = batch.lastLine;
    this.unfinished++;
    // The task may have been stopped just after this batch got its slot.
    if (this.failure !== undefined) void run.stop(this.failure);
    void run.result.then(({ failure }) => {
      this.unfinished--;
      if (failure !== undefined) this.close();
      this.wakeUp?.();
    });
    return run;
  }

  private async deliver(run: BatchRun): Promise<void> {
    // Batches after a failed one are not shown, so that the log ends with the failure.
    const shown = this.results.at(-1)?.failure === undefined;
    if (shown) run.showLog();
    const result = await run.result;
    if (shown) this.results.push(result);
    if (this.failure === undefined && result.failure !== undefined) {
      const { number, firstLine, lastLine } = run.batch;
      const lines = firstLine === lastLine ? `line ${firstLine}` : `lines ${firstLine} to ${lastLine}`;
      run.note(`The input of batch ${number} (${lines}):\n${quote(run.batch)}`);
      void this.stop(`batch ${number} (${lines}): ${result.failure}`);
    }
    for (const bytes of run.stdout.take()) if (this.failure === undefined) await this.setup.onStdout?.(bytes);
    this.pending.delete(run);
    this.pendingBytes -= run.batch.bytes.length;
    this.wakeUp?.();
  }

  private total(): AttemptResult {
    const { results, failure, linesIn } = this;
    const values = results.map((result) => result.values);
    return {
      failure,
      timedOut: results.at(-1)?.timedOut,
      exitCode: results.at(-1)?.exitCode ?? null,
      flaky: results.some(({ flaky }) => flaky),
      leftRunning: results.some(({ leftRunning }) => leftRunning),
      values: {
        outputs: outputsOf(values.flatMap(({ outputs }) => Object.entries(outputs))),
        env: Object.fromEntries(values.flatMap(({ env }) => Object.entries(env))),
        path: values.flatMap(({ path }) => path),
      },
      summary: results.flatMap(({ summary }) => summary || []).join('\n'),
      stream: { linesIn, batches: results.length },
    };
  }
}

/** Whole lines only, since half a secret is not masked. */
function quote({ bytes, firstLine, lastLine }: Batch): string {
  const lines = bytes
    .toString('utf8', 0, MAX_QUOTED_BYTES)
    .split('\n')
    .slice(0, -1)
    .slice(0, MAX_QUOTED_LINES);
  const more = lastLine - firstLine + 1 - lines.length;
  return [...lines, ...(more > 0 ? [`… and ${more} more`] : [])]
    .map((line) => `  > ${disarm(line)}`)
    .join('\n');
}
