// Starts one command of a task as the leader of a new process group, and connects its input and output.
import { type ChildProcess, spawn } from 'node:child_process';
import fs from 'node:fs';
import { pipeline, type Readable } from 'node:stream';
import type { ScriptCommand } from '../graph/workspace';
import { WINDOWS } from '../system/windows';
import type { Exit, Launchers, Started } from './launcher';
import { type NamedPipes, type OnData, PipeReader } from './pipes';

const NO_INPUT = '/dev/null';

export interface Stdio {
  /** Gets standard error, and standard output too unless there is an `onStdout`. */
  readonly onOutput: OnData;
  readonly onStdout?: OnData;
  /** A file's path, or a stream. Without it, standard input is empty. */
  readonly stdin?: string | Readable;
}

export interface Spawned extends Started {
  /** The pipes that lead to `onOutput`. */
  readonly log: readonly PipeReader[];
  readonly stdout?: PipeReader;
}

export async function spawnCommand(
  command: ScriptCommand,
  cwd: string,
  { onOutput, onStdout, stdin }: Stdio,
  { pipes, launchers }: { pipes: NamedPipes; launchers: Launchers },
): Promise<Spawned> {
  const inputPipe = typeof stdin === 'object' ? pipes.forInput(stdin) : undefined;
  const inputFile = typeof stdin === 'object' ? inputPipe?.file : (stdin ?? NO_INPUT);
  let logPipe, stdoutPipe, started: (Started & { child?: ChildProcess }) | undefined;
  try {
    logPipe = pipes.forOutput();
    stdoutPipe = onStdout && pipes.forOutput();
    const [output, error] = [(onStdout ? stdoutPipe : logPipe)?.file, logPipe?.file];
    const launched =
      inputFile && output && error && launchers.start(command, cwd, [inputFile, output, error]);
    // Other systems, and a Linux without bash or mkfifo, have no launchers.
    started = launched
      ? await launched
      : spawnWithNode(command, cwd, [inputPipe?.fd ?? inputFile, output, error]);
  } finally {
    // The process has the input pipe open by now. If it did not start, nobody will read its output either.
    const unread = started?.pid === undefined ? [logPipe, stdoutPipe] : [];
    for (const pipe of [inputPipe, ...unread]) if (pipe) fs.closeSync(pipe.fd);
  }

  const { pid, exit, child } = started;
  if (pid === undefined) return { exit, log: [] };
  if (typeof stdin === 'object' && child?.stdin) pipeline(stdin, child.stdin, () => undefined);
  const stdout = stdoutPipe?.read() ?? child?.stdout ?? undefined;
  const logged = [logPipe?.read() ?? child?.stderr, onStdout ? undefined : stdout];
  return {
    pid,
    exit,
    log: logged.flatMap((stream) => (stream ? new PipeReader(stream, onOutput) : [])),
    stdout: onStdout && stdout && new PipeReader(stdout, onStdout),
  };
}

/** @param stdio descriptors or paths. Node makes a pipe of its own for each that is undefined. */
function spawnWithNode(
  { argv: [program, ...args], env, verbatim }: ScriptCommand,
  cwd: string,
  stdio: readonly (number | string | undefined)[],
): Started & { child: ChildProcess } {
  const opened: number[] = [];
  const open = (file: string, flags: string): number | 'ignore' => {
    // Windows has no such file.
    if (file === NO_INPUT) return 'ignore';
    const fd = fs.openSync(file, flags);
    opened.push(fd);
    return fd;
  };
  try {
    const child = spawn(program, args, {
      cwd,
      env,
      stdio: stdio.map((each, index) =>
        typeof each === 'string' ? open(each, index === 0 ? 'r' : 'w') : (each ?? 'pipe'),
      ),
      detached: !WINDOWS,
      windowsVerbatimArguments: verbatim,
    });
    const exit = new Promise<Exit>((resolve) => {
      child.once('error', (error) => resolve({ error }));
      child.once('exit', (code, signal) => resolve({ code: code ?? undefined, signal: signal ?? undefined }));
    });
    return { child, pid: child.pid, exit };
  } finally {
    // The child has its own copies. Ours would keep the pipes from ever ending.
    for (const fd of opened) fs.closeSync(fd);
  }
}
