// One run of a task's script, from its start to the end of its shell.
import { constants } from 'node:os';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { ProcessTable } from './process-table';
import { after, comesWithin } from '../system/clock';
import type { Task } from '../graph/model';
import type { Variables } from '../system/variables';
import { messageOf } from '../system/errors';
import { formatDuration } from '../system/format';
import type { TaskReport } from '../report/model';
import { type AttemptFiles, NOTHING_WRITTEN, type Written } from './attempt-files';
import type { Executor } from './executor';
import type { Exit, Launched, Wiring } from './launcher';
import type { OnData } from './pipes';
import type { Command } from './shell';
import { addUsage, type Usage } from './usage-sampler';
import { HAS_PROCESS_GROUPS } from '../system/windows';

/** How long output may trail the shell's exit, as that of `exec > >(tee log)` does. */
const TRAILING_OUTPUT_MS = 100;
/** A stream may go on after the shell's exit, unless it stays open and silent for this long. */
const SILENT_STREAM_MS = 1000;

export interface AttemptSetup {
  readonly task: Task;
  /** The whole environment, given the attempt's own variables, such as its file commands. May throw. */
  env(own: Variables): Variables;
  readonly onOutput: (bytes: Buffer) => void;
  /** Takes standard output away from the log. */
  readonly onStdout?: OnData;
  readonly stdin?: Buffer | Readable;
  /** Its number, if it is one of a task's batches. */
  readonly batch?: number;
  /** Given each command's resolved program and its arguments, returns what to start instead, such as a tracer. */
  readonly wrap?: (argv: readonly string[]) => readonly string[];
}

export interface AttemptResult extends Written, Readonly<Usage> {
  /** Why it failed, if it did. */
  readonly failure?: string;
  /** The failure is that the task's `timeout` ran out. */
  readonly timedOut?: boolean;
  readonly exitCode: number | null;
  /** A part of it passed on a retry. */
  readonly flaky?: boolean;
  /** Some process of the task was still alive a moment after its shell had ended. */
  readonly leftRunning?: boolean;
  readonly stream?: TaskReport['stream'];
}

export interface Running {
  /** Never rejects. */
  readonly result: Promise<AttemptResult>;
  /** Ends its whole process tree. It fails for that reason, even if it exits with 0. */
  stop(failure: string): Promise<void>;
}

export class Attempt implements Running {
  readonly result: Promise<AttemptResult>;
  private desk?: AttemptFiles;
  private current?: Launched;
  private readonly groups: number[] = [];
  private stopped?: { readonly failure: string; readonly gone: Promise<void> };
  private readonly usage: Usage = {};
  private leftSomething = false;
  private leftRunning = false;
  private timedOut = false;

  constructor(
    private readonly executor: Executor,
    private readonly setup: AttemptSetup,
  ) {
    const { timeoutMs } = setup.task;
    const timer =
      timeoutMs === undefined
        ? undefined
        : after(timeoutMs, () => {
            this.timedOut = !this.stopped;
            void this.stop(`timed out after ${formatDuration(timeoutMs)}`);
          });
    this.result = this.run()
      .catch((error: unknown) => ({ ...NOTHING_WRITTEN, exitCode: null, failure: explain(error) }))
      .finally(() => clearTimeout(timer));
  }

  get wasStopped(): boolean {
    return this.stopped !== undefined;
  }

  stop(failure: string): Promise<void> {
    this.stopped ??= { failure, gone: this.reap() };
    return this.stopped.gone;
  }

  /** What it has written to its file commands so far. */
  written(): Written {
    return this.desk?.read() ?? NOTHING_WRITTEN;
  }

  private async run(): Promise<AttemptResult> {
    const { executor, setup } = this;
    const desk = (this.desk = executor.desks.take());
    let exit: Exit = { code: 0 };
    const own = setup.batch === undefined ? desk.env : { ...desk.env, DAGRUN_BATCH: String(setup.batch) };
    const stdin = Buffer.isBuffer(setup.stdin) ? desk.write('input', setup.stdin) : setup.stdin;
    const commands = executor.commandsOf(setup.task, desk, setup.env(own));
    // A package script's hooks must not use up its input.
    const reader =
      commands.find(({ env }) => env.npm_lifecycle_event === setup.task.script) ?? commands.at(-1);
    for (const command of commands) {
      exit = await this.runCommand(command, command === reader ? stdin : undefined);
      if (exit.code !== 0 || this.stopped) break;
    }
    const written = desk.read();
    // What lives on may still need the script.
    if (!this.leftSomething) executor.desks.clear(desk);
    this.desk = undefined;
    const failure = this.stopped?.failure ?? describe(exit) ?? written.mistake;
    // The next attempt must not meet this one's server on its port.
    if (failure !== undefined && setup.task.retry) await this.stop(failure);
    return {
      ...written,
      ...this.usage,
      failure,
      timedOut: this.timedOut,
      exitCode: exit.code ?? null,
      leftRunning: this.leftRunning,
    };
  }

  private async runCommand(command: Command, stdin: Wiring['stdin']): Promise<Exit> {
    const { executor, setup, usage } = this;
    const launched = executor.launcher.start(command, executor.directoryOf(setup.task), {
      stdin,
      wrap: setup.wrap,
      onOutput: setup.onOutput,
      // What it writes after its end can no longer reach a consumer.
      onStdout: setup.onStdout && ((bytes) => (this.desk ? setup.onStdout : setup.onOutput)?.(bytes)),
    });
    this.current = launched;
    const { group, host } = launched;
    if (group !== undefined) this.groups.push(group);
    const sampled = group === undefined ? {} : executor.watcher.watch(group, host !== undefined);

    const exit = await launched.exit;
    if (exit.error !== undefined) void this.stop(exit.error);
    await this.stopped?.gone;
    this.current = undefined;
    const vacated = !this.stopped && host?.reclaim() === true;
    if (vacated || !HAS_PROCESS_GROUPS) this.groups.pop();
    if (group !== undefined && executor.watcher.leave(group, vacated)) this.leftSomething = true;
    await this.readTheRest(launched);
    if (group !== undefined && executor.watcher.leftovers.has(group)) {
      await sleep(TRAILING_OUTPUT_MS);
      if (new ProcessTable().members({ groups: [group] }).length > 0) this.leftRunning = true;
    }

    addUsage(usage, sampled, exit.cpuMs);
    return exit;
  }

  private async readTheRest({ log, stdout }: Launched): Promise<void> {
    if (stdout && !stdout.drain()) {
      this.leftSomething = true;
      while (!this.stopped && !(await comesWithin(SILENT_STREAM_MS, stdout.closed))) {
        // Ending the stream here could cut it short, and waiting could take for ever.
        if (!stdout.stirred())
          await this.stop('a background process still holds its output: wait for it, or redirect it');
      }
    }
    for (const output of log.filter((open) => !open.drain())) {
      this.leftSomething = true;
      await comesWithin(TRAILING_OUTPUT_MS, output.closed);
      if (!output.drain()) this.leftRunning = true;
    }
  }

  private async reap(): Promise<void> {
    const { reaper, mark } = this.executor;
    this.current?.host?.dismiss();
    const { task, batch } = this.setup;
    const marks = [mark, `DAGRUN_TASK=${task.id}`, ...(batch === undefined ? [] : [`DAGRUN_BATCH=${batch}`])];
    await reaper.stop({ groups: this.groups, marks });
  }
}

function describe({ code, signal }: Exit): string | undefined {
  if (signal) return `killed by ${signal}`;
  if (code === 0) return undefined;
  // A shell reports a death by signal as 128 more than the signal's number.
  const name = Object.entries(constants.signals).find(([, number]) => number + 128 === code)?.[0];
  return `exit code ${code ?? 'unknown'}${name ? ` (${name})` : ''}`;
}

function explain(error: unknown): string {
  return `it could not run: ${messageOf(error)}`;
}
