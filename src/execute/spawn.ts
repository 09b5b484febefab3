// Starts one command of a task: a child of dagrun that leads a new process group.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import { pipeline, type Readable } from 'node:stream';
import type { ScriptCommand } from '../graph/workspace';
import { WINDOWS } from '../system/windows';
import { type NamedPipes, type OnData, PipeReader } from './pipes';

export interface Exit {
  readonly code?: number;
  readonly signal?: NodeJS.Signals;
  /** Why it did not start. */
  readonly error?: Error;
}

export interface Stdio {
  /** Gets standard error, and standard output too unless there is an `onStdout`. */
  readonly onOutput: OnData;
  readonly onStdout?: OnData;
  /** A file's path, or a stream. Without it, standard input is empty. */
  readonly stdin?: string | Readable;
}

export interface Spawned {
  /** Also the id of its process group, except on Windows. Undefined if it did not start. */
  readonly pid?: number;
  readonly exit: Promise<Exit>;
  /** The pipes that lead to `onOutput`. */
  readonly log: readonly PipeReader[];
  readonly stdout?: PipeReader;
}

export function spawnCommand(
  { argv: [program, ...args], env, verbatim }: ScriptCommand,
  cwd: string,
  { onOutput, onStdout, stdin }: Stdio,
  pipes: NamedPipes,
): Spawned {
  const childFds: number[] = [];
  const forChild = (fd: number | undefined): number | 'pipe' => {
    if (fd !== undefined) childFds.push(fd);
    return fd ?? 'pipe';
  };
  try {
    const input =
      stdin === undefined
        ? 'ignore'
        : forChild(typeof stdin === 'string' ? fs.openSync(stdin, 'r') : pipes.forInput(stdin));
    const logPipe = pipes.forOutput();
    const error = forChild(logPipe?.fd);
    const stdoutPipe = onStdout && pipes.forOutput();
    const output = onStdout ? forChild(stdoutPipe?.fd) : error;
    const child = spawn(program, args, {
      cwd,
      env,
      stdio: [input, output, error],
      detached: !WINDOWS,
      windowsVerbatimArguments: verbatim,
    });
    const exit = new Promise<Exit>((resolve) => {
      child.once('error', (cause) => resolve({ error: cause }));
      child.once('exit', (code, signal) => resolve({ code: code ?? undefined, signal: signal ?? undefined }));
    });

    if (typeof stdin === 'object' && child.stdin) pipeline(stdin, child.stdin, () => undefined);
    const stdout = stdoutPipe?.stream ?? child.stdout;
    const logged = [logPipe?.stream ?? child.stderr, onStdout ? null : stdout];
    return {
      pid: child.pid,
      exit,
      log: logged.flatMap((stream) => (stream ? new PipeReader(stream, onOutput) : [])),
      stdout: onStdout && stdout ? new PipeReader(stdout, onStdout) : undefined,
    };
  } finally {
    // The child has its own copies. Ours would keep the pipes from ever ending.
    for (const fd of childFds) fs.closeSync(fd);
  }
}
