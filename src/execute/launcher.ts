// Starts one process in a process group of its own, with its output on a real pipe.
import { type ChildProcess, spawn, type StdioOptions } from 'node:child_process';
import fs from 'node:fs';
import { pipeline, type Readable } from 'node:stream';
import type { Variables } from '../system/variables';
import { findProgram } from '../system/programs';
import { Fifos, inputPipe, type OnData, type Output, OutputPipes, streamOutput } from './pipes';
import { Residents } from './residents';
import type { Command } from './shell';
import { WINDOWS } from '../system/windows';

export interface Exit {
  /** As a shell gives it: 128 more than the number of a signal that killed the process. */
  readonly code?: number;
  readonly signal?: NodeJS.Signals;
  readonly cpuMs?: number;
  /** It did not start, or we lost sight of it. */
  readonly error?: string;
}

export interface Wiring {
  /** Standard error, and standard output too unless that is taken apart. */
  readonly onOutput: OnData;
  readonly onStdout?: OnData;
  /** A file or a stream. Otherwise standard input is at its end. */
  readonly stdin?: string | Readable;
  readonly wrap?: (argv: readonly string[]) => readonly string[];
}

export interface Started {
  /** Its process group, or on Windows its pid. Undefined if it never started. */
  readonly group: number | undefined;
  readonly exit: Promise<Exit>;
  /** The resident that started it, and that leads its group. */
  readonly host?: {
    /** For a group that is to be stopped. */
    dismiss(): void;
    /** Once the process has ended: gives whether it left nothing behind, so that the group is the next task's. */
    reclaim(): boolean;
  };
}

export interface Launched extends Started {
  readonly log: readonly Output[];
  readonly stdout?: Output;
}

/** A command whose program has been found. */
export interface Job extends Command {
  readonly program: string;
  readonly directory: string;
}

export class Launcher {
  readonly residents: Residents;
  private readonly fifos: Fifos;
  private readonly pipes: OutputPipes;

  /** @param base the environment that tasks differ little from */
  constructor(
    scratch: string,
    private readonly base: Variables,
  ) {
    this.fifos = new Fifos(scratch);
    this.pipes = new OutputPipes(this.fifos);
    this.residents = new Residents(base);
  }

  /** Spares the first task the wait for two processes. */
  prepare(): Promise<void> {
    return this.residents.errand(this.fifos.order());
  }

  /** As for a step, a task's own PATH need not hold its shell. */
  find(name: string, env: Variables, directory: string): string | undefined {
    return findProgram(name, env, directory) ?? findProgram(name, this.base, directory);
  }

  /** Throws, in words for the user, if the command cannot start. */
  start(command: Command, directory: string, wiring: Wiring): Launched {
    if (!fs.statSync(directory, { throwIfNoEntry: false })?.isDirectory()) {
      throw new Error(`its working directory does not exist: ${directory}`);
    }
    const program = this.find(command.argv[0], command.env, directory);
    if (program === undefined) throw new Error(`"${command.argv[0]}" is not on its PATH`);
    let job: Job = { ...command, program, directory };
    if (wiring.wrap) {
      const [name, ...args] = command.argv;
      // `sh -c SCRIPT` takes `$0` from the name that it was started by, unless one more argument gives it.
      if (args.length === 2 && args[0] === '-c') args.push(name);
      const [wrapper = program, ...rest] = wiring.wrap([program, ...args]);
      job = { ...job, program: wrapper, argv: [wrapper, ...rest], bashScript: undefined };
    }
    return WINDOWS ? startWithNodePipes(job, wiring) : this.startWithFifos(job, wiring);
  }

  private startWithFifos(job: Job, { onOutput, onStdout, stdin = '/dev/null' }: Wiring): Launched {
    const log = this.pipes.take(onOutput);
    const stdout = onStdout && this.pipes.take(onStdout);
    const forked = typeof stdin === 'string' && this.residents.start(job, stdin, stdout?.fifo, log.fifo);
    if (forked) return { ...forked, log: [log], stdout };

    const fds: number[] = [];
    const keep = (fd: number): number => (fds.push(fd), fd);
    try {
      const input = keep(typeof stdin === 'string' ? fs.openSync(stdin, 'r') : inputPipe(this.fifos, stdin));
      const error = keep(fs.openSync(log.fifo, 'w'));
      const output = stdout ? keep(fs.openSync(stdout.fifo, 'w')) : error;
      return { ...spawnJob(job, [input, output, error]), log: [log], stdout };
    } catch (error) {
      // Frees the pipes, once our own writing ends are closed.
      queueMicrotask(() => [log, stdout].map((pipe) => pipe?.drain()));
      throw error;
    } finally {
      for (const fd of fds) fs.closeSync(fd);
    }
  }
}

function startWithNodePipes(job: Job, { onOutput, onStdout, stdin }: Wiring): Launched {
  const { child, ...started } = spawnJob(job, [stdin === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe']);
  const source = typeof stdin === 'string' ? fs.createReadStream(stdin) : stdin;
  if (source && child.stdin) pipeline(source, child.stdin, () => undefined);
  const logged = onStdout ? [child.stderr] : [child.stdout, child.stderr];
  return {
    ...started,
    log: logged.flatMap((stream) => (stream ? streamOutput(stream, onOutput) : [])),
    stdout: onStdout && child.stdout ? streamOutput(child.stdout, onStdout) : undefined,
  };
}

function spawnJob(job: Job, stdio: StdioOptions): Started & { child: ChildProcess } {
  job.writeScript?.();
  const [argv0, ...args] = job.argv;
  const child = spawn(job.program, args, {
    argv0,
    cwd: job.directory,
    env: job.env,
    stdio,
    detached: !WINDOWS,
    windowsVerbatimArguments: job.verbatim,
  });
  const exit = new Promise<Exit>((resolve) => {
    child.once('error', ({ message }) => resolve({ error: message }));
    child.once('exit', (code, signal) => resolve({ code: code ?? undefined, signal: signal ?? undefined }));
  });
  return { child, group: child.pid, exit };
}
