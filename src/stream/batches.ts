// A task with `chunk`: its batches run side by side, and their output goes on in batch order.
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { uptimeMs } from '../system/clock';
import type { AttemptResult, AttemptSetup, Running } from '../execute/attempt';
import { outputsOf } from '../execute/file-commands';
import type { Chunk } from '../graph/model';
import { disarm } from '../log/commands';
import { type BatchHost, BatchRun } from './batch';
import { type Batch, batchesOf } from './chunks';
import type { Inflow } from './outlet';
import { Pace } from './pace';

/** How far the batches may run ahead of the first one whose output has yet to go on. */
const MAX_AHEAD = 256;
const MAX_AHEAD_BYTES = 64 * 2 ** 20;
const MAX_QUOTED_LINES = 20;
const MAX_QUOTED_BYTES = 8192;

export class Batches implements Running {
  readonly result: Promise<AttemptResult>;
  /** No more batches start after this. */
  private readonly closing = new AbortController();
  /** Nor any retries. Until then, those ahead of a failed batch get theirs, or a flaky one would take the blame. */
  private readonly stopping = new AbortController();
  private readonly ahead = new Set<BatchRun>();
  private aheadBytes = 0;
  private unfinished = 0;
  private wakeUp?: () => void;
  private readonly results: AttemptResult[] = [];
  private failure?: string;
  private linesIn = 0;

  constructor(
    private readonly setup: AttemptSetup,
    private readonly chunk: Chunk,
    private readonly input: Inflow,
    private readonly host: BatchHost,
  ) {
    setMaxListeners(0, this.stopping.signal);
    this.result = this.run();
  }

  async stop(failure: string): Promise<void> {
    this.failure ??= failure;
    this.stopping.abort();
    this.close();
    await Promise.all([...this.ahead].map((run) => run.stop(failure)));
  }

  private close(): void {
    this.closing.abort();
    this.input.destroy();
    this.wakeUp?.();
  }

  private async run(): Promise<AttemptResult> {
    const { signal } = this.closing;
    const { rate } = this.setup.task;
    const pace = rate && new Pace(rate);
    let delivered = Promise.resolve();
    try {
      for await (const batch of batchesOf(this.input, this.chunk)) {
        while (this.isCrowded() && !signal.aborted)
          await new Promise<void>((resolve) => (this.wakeUp = resolve));
        const waitMs = pace?.book(uptimeMs()) ?? 0;
        if (waitMs > 0) await sleep(waitMs, undefined, { signal });
        if (!(await this.host.seats.take(signal))) break;
        const run = this.start(batch);
        delivered = delivered.then(() => this.deliver(run));
      }
    } catch (error) {
      // Closing interrupts the reading and the pause.
      if (!signal.aborted) throw error;
    }
    await delivered;
    return this.total();
  }

  private isCrowded(): boolean {
    const { parallel = Infinity } = this.chunk;
    return this.unfinished >= parallel || this.ahead.size >= MAX_AHEAD || this.aheadBytes > MAX_AHEAD_BYTES;
  }

  private start(batch: Batch): BatchRun {
    const run = new BatchRun(batch, this.setup, this.host, this.stopping.signal);
    this.ahead.add(run);
    this.aheadBytes += batch.bytes.length;
    this.linesIn = batch.lastLine;
    this.unfinished++;
    // The signal may have come between the seat and the start.
    if (this.failure !== undefined) void run.stop(this.failure);
    void run.result.then(({ failure }) => {
      this.unfinished--;
      if (failure !== undefined) this.close();
      this.wakeUp?.();
    });
    return run;
  }

  private async deliver(run: BatchRun): Promise<void> {
    // The log ends with the batch that failed.
    const shown = this.results.at(-1)?.failure === undefined;
    if (shown) run.takeTurn();
    const result = await run.result;
    if (shown) this.results.push(result);
    if (this.failure === undefined && result.failure !== undefined) {
      const { number, firstLine, lastLine } = run.batch;
      const lines = firstLine === lastLine ? `line ${firstLine}` : `lines ${firstLine} to ${lastLine}`;
      run.note(`The input of batch ${number} (${lines}):\n${quote(run.batch)}`);
      void this.stop(`batch ${number} (${lines}): ${result.failure}`);
    }
    for (const bytes of run.stdout.take()) if (this.failure === undefined) await this.setup.onStdout?.(bytes);
    this.ahead.delete(run);
    this.aheadBytes -= run.batch.bytes.length;
    this.wakeUp?.();
  }

  private total(): AttemptResult {
    const { results, failure, linesIn } = this;
    const values = results.map((result) => result.values);
    return {
      failure,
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
