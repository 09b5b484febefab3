// One run of a task's script, from its start until its shell exits.
import { constants } from 'node:os';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Task } from '../graph/model';
import type { ScriptCommand } from '../graph/workspace';
import type { TaskReport } from '../report/model';
import { deliverSignals } from '../system/cancellation';
import { after, uptimeMs } from '../system/clock';
import { messageOf } from '../system/errors';
import { formatDuration } from '../system/format';
import type { Variables } from '../system/variables';
import { WINDOWS } from '../system/windows';
import { type AttemptFiles, NOTHING_WRITTEN, type Written } from './attempt-files';
import type { Executor, Wrap } from './executor';
import type { Exit } from './launcher';
import type { OnData, PipeReader } from './pipes';
import { isGroupAlive } from './process-table';
import type { Spawned, Stdio } from './spawn';
import { addUsage, type Usage } from './usage';

/** How long helpers, such as the `tee` of `exec > >(tee log)`, get to finish after the shell has exited. */
const HELPER_GRACE_MS = 100;
/** The same under a wrapper. A tracer holds the log open, and exits only after it has written its trace. */
const WRAPPER_GRACE_MS = 500;
const GROUP_POLL_MS = 20;
/** A stream may go on after the shell's exit, unless it stays open and silent for this long. */
const SILENT_STREAM_MS = 1000;

export interface AttemptSetup {
  readonly task: Task;
  /** The whole environment, given the attempt's own variables, such as GITHUB_OUTPUT. May throw. */
  env(own: Variables): Variables;
  readonly onOutput: (bytes: Buffer) => void;
  /** Gets standard output, which then does not go to `onOutput`. */
  readonly onStdout?: OnData;
  readonly stdin?: Buffer | Readable;
  /** Its number, if it is one of a task's batches. */
  readonly batch?: number;
  /** Called for each of the attempt's commands. */
  readonly wrap?: Wrap;
}

export interface AttemptResult extends Written, Usage {
  /** Why it failed, if it did. */
  readonly failure?: string;
  /** The failure is that the task's `timeout` ran out. */
  readonly timedOut?: boolean;
  readonly exitCode: number | null;
  /** One of its batches passed only on a retry. */
  readonly flaky?: boolean;
  /** Some process of the task was still alive a moment after its shell had exited. */
  readonly leftRunning?: boolean;
  /** How many of its commands were started. */
  readonly commands?: number;
  readonly stream?: TaskReport['stream'];
}

export interface Running {
  /** Never rejects. */
  readonly result: Promise<AttemptResult>;
  /** Stops its whole process tree. It then fails for the given reason, even if it exits with 0. */
  stop(failure: string): Promise<void>;
}

export class Attempt implements Running {
  readonly result: Promise<AttemptResult>;
  private files?: AttemptFiles;
  /** The process groups that may still have members. On Windows, the pid of the running command. */
  private readonly groups = new Set<number>();
  private starting?: Promise<Spawned>;
  private stopped?: { readonly failure: string; readonly done: Promise<void> };
  private usage: Usage = {};
  private leftRunning = false;
  private commands = 0;
  private timedOut = false;
  private hasExited = false;

  constructor(
    private readonly executor: Executor,
    private readonly setup: AttemptSetup,
  ) {
    const { timeoutMs } = setup.task;
    const timer = timeoutMs === undefined ? undefined : after(timeoutMs, () => void this.timeOut(timeoutMs));
    this.result = this.run()
      .catch((error: unknown) => ({ ...NOTHING_WRITTEN, exitCode: null, failure: couldNotRun(error) }))
      .finally(() => clearTimeout(timer));
  }

  get wasStopped(): boolean {
    return this.stopped !== undefined;
  }

  stop(failure: string): Promise<void> {
    const { task, batch } = this.setup;
    const marks = [`DAGRUN_TASK=${task.id}`, ...(batch === undefined ? [] : [`DAGRUN_BATCH=${batch}`])];
    const terminate = (): Promise<void> => this.executor.terminate([...this.groups], marks);
    // A command that is being started has no process group to signal yet.
    this.stopped ??= { failure, done: this.starting?.then(terminate, terminate) ?? terminate() };
    return this.stopped.done;
  }

  /** What it has written to GITHUB_OUTPUT and the like so far. */
  written(): Written {
    return this.files?.read() ?? NOTHING_WRITTEN;
  }

  private async timeOut(timeoutMs: number): Promise<void> {
    // If dagrun was busy, the task may have exited in time and Node not have reported it yet.
    await deliverSignals();
    if (this.hasExited || this.stopped) return;
    this.timedOut = true;
    await this.stop(`timed out after ${formatDuration(timeoutMs)}`);
  }

  private async run(): Promise<AttemptResult> {
    const { executor, setup } = this;
    const files = (this.files = executor.folders.take());
    const own = setup.batch === undefined ? files.env : { ...files.env, DAGRUN_BATCH: String(setup.batch) };
    const stdin = Buffer.isBuffer(setup.stdin) ? files.write('input', setup.stdin) : setup.stdin;
    const commands = executor.commandsOf(setup.task, files, setup.env(own));
    // A package script's hooks must not use up its input.
    const main = commands.find(({ env }) => env.npm_lifecycle_event === setup.task.script) ?? commands.at(-1);
    let exit: Exit = { code: 0 };
    for (const command of commands) {
      const spawned = await this.spawn(command, command === main ? stdin : undefined);
      exit = await this.waitForExit(spawned);
      // The wait for helpers is dagrun's own, and does not count against the timeout.
      this.hasExited = exit.code !== 0 || command === commands.at(-1);
      await this.waitForHelpers(spawned);
      if (exit.code !== 0 || this.stopped) break;
    }
    const written = files.read();
    this.files = undefined;
    // A background process may still need the script. On Windows there is no telling whether there is one.
    if (!this.leftRunning && !WINDOWS) executor.folders.release(files);
    const failure = this.stopped?.failure ?? describeFailure(exit) ?? written.mistake;
    // The next attempt must not find this one's server on its port.
    if (failure !== undefined && setup.task.retry) await this.stop(failure);
    const { usage, timedOut, leftRunning } = this;
    const exitCode = exit.code ?? null;
    return { ...written, ...usage, failure, timedOut, leftRunning, commands: this.commands, exitCode };
  }

  private spawn(command: ScriptCommand, stdin: Stdio['stdin']): Promise<Spawned> {
    const { task, onOutput, onStdout, wrap } = this.setup;
    this.starting = this.executor
      .spawn(task, command, { stdin, onOutput, onStdout }, wrap)
      .then((spawned) => {
        if (spawned.pid === undefined) return spawned;
        this.groups.add(spawned.pid);
        this.commands++;
        return spawned;
      });
    return this.starting;
  }

  /** Waits for the process, and for the end of its standard output if that feeds a stream. */
  private async waitForExit({ pid, exit, stdout }: Spawned): Promise<Exit> {
    if (pid !== undefined) {
      this.usage = addUsage(this.usage, await this.executor.sampler.measure(pid, exit));
      if (WINDOWS) this.groups.delete(pid);
    }
    // If its launcher was killed, the command may still be running, and its exit code is lost.
    const { error } = await exit;
    if (error) void this.stop(couldNotRun(error));
    await this.stopped?.done;
    if (stdout) await this.finishStream(stdout);
    return exit;
  }

  private async finishStream(stdout: PipeReader): Promise<void> {
    stdout.drain();
    while (!stdout.ended && !this.stopped) {
      // Ending the stream here could cut it short, and waiting could take for ever.
      if (await stdout.isSilentFor(SILENT_STREAM_MS))
        await this.stop('a background process still holds its output: wait for it, or redirect it');
    }
    await stdout.endsWithin(HELPER_GRACE_MS);
    stdout.close();
  }

  /** Gives the command's other processes a moment to end, and notes whether any stay. */
  private async waitForHelpers({ pid, log }: Spawned): Promise<void> {
    const deadlineMs = uptimeMs() + (this.setup.wrap ? WRAPPER_GRACE_MS : HELPER_GRACE_MS);
    for (const pipe of log) if (!(await pipe.endsWithin(deadlineMs - uptimeMs()))) this.leftRunning = true;
    if (pid === undefined || WINDOWS) return;
    while (isGroupAlive(pid)) {
      if (uptimeMs() >= deadlineMs) {
        this.leftRunning = true;
        this.executor.backgroundGroups.add(pid);
        return;
      }
      await sleep(GROUP_POLL_MS);
    }
    this.groups.delete(pid);
  }
}

function describeFailure({ code, signal }: Exit): string | undefined {
  if (signal) return `killed by ${signal}`;
  if (code === 0) return undefined;
  // A shell reports a death by signal as 128 more than the signal's number.
  const name = Object.entries(constants.signals).find(([, number]) => number + 128 === code)?.[0];
  return `exit code ${code ?? 'unknown'}${name ? ` (${name})` : ''}`;
}

function couldNotRun(error: unknown): string {
  return `it could not run: ${messageOf(error)}`;
}
