// Starts one process in a process group of its own, with its output on a real pipe.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import type { Variables } from '../graph/model';
import { Fifos, type OnData, OutputPipe } from './pipes';
import { changeEnvironment, quote, Resident, RESIDENT_SCRIPT, suitsResidents } from './resident';
import { type Command, findProgram } from './shell';
import { WINDOWS } from './windows';

export interface Exit {
  /** As a shell gives it: 128 more than the number of a signal that killed the process. */
  readonly code?: number;
  readonly signal?: NodeJS.Signals;
  readonly cpuMs?: number;
  /** It did not start, or we lost sight of it. */
  readonly error?: string;
}

export interface Launched {
  /** Also its process group. Undefined if it never started. */
  readonly pid: Promise<number | undefined>;
  readonly exit: Promise<Exit>;
  readonly output: Pick<OutputPipe, 'drain' | 'closed'>;
}

/** Each costs two file descriptors more than a plain child, and with this many tasks at once they gain little. */
const MAX_RESIDENTS = 32;

export class Launcher {
  private readonly fifos: Fifos;
  private readonly residents = new Set<Resident>();
  private idle: Resident[] = [];
  /** The bash that residents run, where they can. */
  private readonly bash?: string;

  /** @param base the environment that tasks differ little from */
  constructor(
    private readonly scratch: string,
    private readonly base: Variables,
  ) {
    this.fifos = new Fifos(scratch);
    if (process.platform === 'linux' && suitsResidents(base) && this.canExecuteScripts()) {
      this.bash = findProgram('bash', base);
    }
  }

  /** The processes that are ours rather than a task's. */
  get helpers(): number[] {
    return [...this.residents].flatMap(({ pid }) => pid ?? []);
  }

  /** Throws, in words for the user, if the command cannot start. */
  start(command: Command, directory: string, onData: OnData): Launched {
    if (!fs.statSync(directory, { throwIfNoEntry: false })?.isDirectory()) {
      throw new Error(`its working directory does not exist: ${directory}`);
    }
    const program = findProgram(command.argv[0], command.env, directory);
    if (program === undefined) throw new Error(`"${command.argv[0]}" is not on its PATH`);
    if (WINDOWS) return this.spawn(program, command, directory, onData);

    const pipe = new OutputPipe(this.fifos, onData);
    const change = this.bash === undefined ? undefined : changeEnvironment(this.base, command.env);
    const resident = change === undefined ? undefined : this.resident();
    if (!resident) return this.spawn(program, command, directory, onData, pipe);

    const [name, ...args] = command.argv;
    const words =
      command.bashScript !== undefined && program === this.bash
        ? [command.bashScript]
        : ['-a', name, program, ...args];
    const line = `exec </dev/null >${quote(pipe.fifo)} 2>&1;cd -P ${quote(directory)}||exit;${change ?? ''};exec ${words.map(quote).join(' ')}`;
    return { ...this.fork(resident, line), output: pipe };
  }

  close(): void {
    for (const resident of this.residents) resident.close();
  }

  private fork(resident: Resident, line: string): Pick<Launched, 'pid' | 'exit'> {
    let started: (pid: number | undefined) => void;
    const pid = new Promise<number | undefined>((resolve) => (started = resolve));
    const exit = new Promise<Exit>((resolve) => {
      const ended = (code: number | undefined, cpuMs: number | undefined): void => {
        started(undefined);
        this.idle.push(resident);
        resolve(code === undefined ? { error: 'its parent process was killed' } : { code, cpuMs });
      };
      resident.run(line, { started, ended });
    });
    return { pid, exit };
  }

  private spawn(program: string, command: Command, cwd: string, onData: OnData, pipe?: OutputPipe): Launched {
    const out = pipe ? fs.openSync(pipe.fifo, 'w') : 'pipe';
    try {
      const [argv0, ...args] = command.argv;
      const child = spawn(program, args, {
        argv0,
        cwd,
        env: command.env,
        stdio: ['ignore', out, out],
        detached: !WINDOWS,
        windowsVerbatimArguments: command.verbatim,
      });
      for (const stream of [child.stdout, child.stderr]) stream?.on('data', onData);
      const exit = new Promise<Exit>((resolve) => {
        child.once('error', ({ message }) => resolve({ error: message }));
        child.once('exit', (code, signal) =>
          resolve({ code: code ?? undefined, signal: signal ?? undefined }),
        );
      });
      const output = pipe ?? {
        drain: () => false,
        closed: new Promise<void>((resolve) => child.once('close', () => resolve())),
      };
      return { pid: Promise.resolve(child.pid), exit, output };
    } finally {
      if (typeof out === 'number') fs.closeSync(out);
    }
  }

  private resident(): Resident | undefined {
    this.idle = this.idle.filter(({ alive }) => alive);
    if (this.idle.length > 0 || this.residents.size >= MAX_RESIDENTS || this.bash === undefined)
      return this.idle.pop();
    const resident = new Resident(this.bash, this.residentScript(), this.base);
    this.residents.add(resident);
    return resident;
  }

  private residentScript(): string {
    const file = path.join(this.scratch, 'resident.sh');
    if (!fs.existsSync(file)) fs.writeFileSync(file, RESIDENT_SCRIPT, { mode: 0o700 });
    return file;
  }

  /** Not on a temporary folder that is mounted `noexec`. */
  private canExecuteScripts(): boolean {
    try {
      fs.accessSync(this.residentScript(), fs.constants.X_OK);
      return true;
    } catch {
      return false;
    }
  }
}
