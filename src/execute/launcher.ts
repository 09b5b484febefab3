// On Linux, commands are started by a small bash that waits for them. Forking it is much cheaper than forking Node,
// and unlike Node it learns how much CPU time each command used. It never runs a task's script itself.
// It has none of dagrun's variables, so a task that dumps its parent's environment shows no secret.
import { spawn } from 'node:child_process';
import { Duplex } from 'node:stream';
import type { ScriptCommand } from '../graph/workspace';
import { quoteForSh } from '../system/arguments';
import { findProgram } from '../system/programs';
import type { Variables } from '../system/variables';
import { readProcessInfo } from './process-table';

export interface Exit {
  /** From a launcher, as from any shell, a death by signal is 128 more than the signal's number. */
  readonly code?: number;
  readonly signal?: NodeJS.Signals;
  /** From a launcher only. Leaves out processes whose parent did not wait for them. */
  readonly cpuMs?: number;
  /** Why it did not start, or why its result is unknown. */
  readonly error?: Error;
}

export interface Started {
  /** Also the id of its process group, except on Windows. Undefined if it did not start. */
  readonly pid?: number;
  readonly exit: Promise<Exit>;
}

/** Paths for standard input, output and error. */
type StdioFiles = readonly [string, string, string];

/**
 * Reads a length and then a job, runs the job, and prints its exit code, until dagrun closes the socket.
 * - It ignores the signals that stop a whole process tree, because dagrun still needs it for clean-up tasks.
 * - Its own LC_ALL, which is not exported, saves it from loading each job's locale.
 * - Job control (`-m`) gives the job a new process group. It is off during the wait, which would otherwise also
 *   return for a job that is only paused.
 */
const LOOP = `trap '' HUP INT TERM; LC_ALL=C
while read -r length <&3 && read -r -N "$length" job <&3; do
  set -m; (trap - HUP INT TERM; eval "$job") & set +m
  wait $!; echo "exit $?" >&3
done`;

/** bash cannot export a variable with any other name, but passes on those that it was started with. */
const IDENTIFIER = /^[A-Za-z_]\w*$/;
/** bash computes or protects these, so `env` has to set them. */
const BASH_VARIABLE =
  /^(BASH.*|SHELLOPTS|E?UID|PPID|GROUPS|S?RANDOM|SECONDS|EPOCH(SECONDS|REALTIME)|LINENO|HISTCMD|FUNCNAME|DIRSTACK|PIPESTATUS|OPTIND|MAILCHECK|EXECIGNORE)$/;

/** One launcher for each command that is running. Idle ones are reused. */
export class Launchers {
  /** Not from the run's PATH, where a project may have its own. */
  private readonly bash =
    process.platform === 'linux' ? findProgram('bash', { PATH: '/usr/bin:/bin' }) : undefined;
  private readonly idle: Launcher[] = [];
  private closed = false;

  /** Settles once the command has opened its files. Undefined on a system without launchers. */
  start(command: ScriptCommand, cwd: string, files: StdioFiles): Promise<Started> | undefined {
    if (this.bash === undefined) return undefined;
    const inherited = Object.fromEntries(
      Object.entries(command.env).filter(([name]) => !IDENTIFIER.test(name)),
    );
    const job = jobText(command, cwd, files);
    let launcher = this.idle.pop();
    if (!launcher?.canServe(inherited)) {
      launcher?.close();
      launcher = new Launcher(this.bash, inherited, (done) =>
        this.closed ? done.close() : this.idle.push(done),
      );
    }
    return launcher.run(job);
  }

  close(): void {
    this.closed = true;
    for (const launcher of this.idle.splice(0)) launcher.close();
  }
}

/** What the forked launcher runs to become the command. It prints its pid once it has opened its files. */
function jobText({ argv, env }: ScriptCommand, cwd: string, [stdin, stdout, stderr]: StdioFiles): string {
  const exported: string[] = [];
  const throughEnv: string[] = [];
  for (const [name, value] of Object.entries(env)) {
    if (IDENTIFIER.test(name)) (BASH_VARIABLE.test(name) ? throughEnv : exported).push(`${name}=${value}`);
  }
  const words = throughEnv.length > 0 ? ['/usr/bin/env', ...throughEnv, ...argv] : argv;
  if ([...exported, ...words].some((word) => word.includes('\0')))
    throw new Error('its command or a variable holds a NUL character');
  return [
    `cd -P -- ${quoteForSh(cwd)}`,
    'export -n PWD OLDPWD SHLVL',
    `export ${exported.map(quoteForSh).join(' ')}`,
    `exec 2>${quoteForSh(stderr)} >${quoteForSh(stdout)} <${quoteForSh(stdin)}`,
    'echo "pid $BASHPID" >&3',
    `exec ${words.map(quoteForSh).join(' ')} 3>&-`,
  ].join(' && ');
}

class Launcher {
  private readonly pid?: number;
  /** Undefined once the launcher has ended, or if it could not start. */
  private socket?: Duplex;
  private usedCpuMs = 0;
  /** `started` is dropped once it has been called. */
  private job?: { started?: (pid?: number) => void; exited(exit: Exit): void };

  constructor(
    bash: string,
    private readonly inherited: Variables,
    private readonly onIdle: (launcher: Launcher) => void,
  ) {
    // With -p, bash passes exported functions on without loading them. Detached, it never gets the terminal's Ctrl+C.
    const shell = spawn(bash, ['-p', '-c', LOOP], {
      env: inherited,
      stdio: ['ignore', 'ignore', 'ignore', 'pipe'],
      detached: true,
    });
    const ended = (error: Error): void => {
      this.close();
      this.finish({ error });
    };
    shell.once('error', ended);
    shell.once('exit', (_, signal) =>
      ended(new Error(`its parent process ${signal ? `got ${signal}` : 'ended'}`)),
    );
    this.pid = shell.pid;
    if (this.pid === undefined || !(shell.stdio[3] instanceof Duplex)) return;
    // Each line is one short write, so it arrives whole.
    this.socket = shell.stdio[3].on('data', (lines: Buffer) => this.onLines(lines.toString()));
    this.socket.on('error', () => undefined);
  }

  canServe(inherited: Variables): boolean {
    return this.socket !== undefined && JSON.stringify(inherited) === JSON.stringify(this.inherited);
  }

  run(job: string): Promise<Started> {
    this.socket?.write(`${Buffer.byteLength(job)}\n${job}`);
    return new Promise((resolve) => {
      const exit: Promise<Exit> = new Promise((exited) => {
        this.job = { started: (pid) => resolve({ pid, exit }), exited };
      });
    });
  }

  close(): void {
    this.socket?.end();
    this.socket = undefined;
  }

  private onLines(lines: string): void {
    for (const [, kind, number] of lines.matchAll(/(pid|exit) (\d+)/g)) {
      if (kind === 'pid') this.onStart(Number(number));
      else this.onExit(Number(number));
    }
  }

  private onStart(pid: number): void {
    this.job?.started?.(pid);
    delete this.job?.started;
  }

  private onExit(code: number): void {
    const before = this.usedCpuMs;
    const total = readProcessInfo(this.pid ?? 0)?.childrenCpuMs;
    this.usedCpuMs = total ?? before;
    if (this.job?.started)
      this.finish({ error: new Error('its working directory or a pipe could not be opened') });
    else this.finish({ code, cpuMs: total === undefined ? undefined : total - before });
    this.onIdle(this);
  }

  private finish(exit: Exit): void {
    this.job?.started?.();
    this.job?.exited(exit);
    this.job = undefined;
  }
}
