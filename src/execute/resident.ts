// A bash that stays, and starts one task after another. Forking it costs far less than forking Node. And when
// bash executes a file with no `#!` line, the fork resets itself to a new shell, with its own `$$`, options and
// variables, so that a bash script does not even pay for loading bash.
import { type ChildProcessByStdio, spawn } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import type { Variables } from '../graph/model';

// `set -m` gives the job a process group. A known length lets `read` take a command in one call.
export const RESIDENT_SCRIPT = `while read -r __dagrun && read -rN "$__dagrun" __dagrun; do
  set -m; (eval "$__dagrun") & set +m
  echo $!; wait $!; echo $?; times
done
`;

/** Variables that change how bash itself starts or reads commands. */
const DISTURBING = /^(BASH|__dagrun$|SHELLOPTS$|POSIXLY_CORRECT$|TMOUT$|EXECIGNORE$)/;
/** Variables that a running bash cannot simply export, or that a process reads only as it is loaded. */
const SPECIAL =
  /^(LD_|LC_|MALLOC_|GLIBC_|COMP_|HIST|EPOCH|FUNC|PS\d$|OPT(IND|ERR|ARG)$|(E?UID|PPID|GROUPS|S?RANDOM|SECONDS|LINENO|DIRSTACK|PIPESTATUS|IFS|PWD|OLDPWD|SHLVL|_)$)/;

export function suitsResidents(env: Variables): boolean {
  return !Object.keys(env).some((name) => DISTURBING.test(name));
}

/** As ASCII, so that a command's length is the same in every locale. */
export function quote(text: string): string {
  if (/^[ -&(-~]*$/.test(text)) return `'${text}'`;
  const bytes = Buffer.from(text).toString('latin1');
  return `$'${bytes.replace(/[^ -&(-[\]-~]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).padStart(2, '0')}`)}'`;
}

/** Commands that turn a resident's environment into the task's, or undefined if only a new process can have it. */
export function changeEnvironment(base: Variables, env: Variables): string | undefined {
  let unset = '';
  let exported = '';
  const plain = (name: string): boolean =>
    /^[A-Za-z_]\w*$/.test(name) && !DISTURBING.test(name) && !SPECIAL.test(name);
  for (const name in base) {
    if (name in env) continue;
    if (!plain(name)) return undefined;
    unset += ` ${name}`;
  }
  for (const name in env) {
    const value = env[name] ?? '';
    if (value === base[name]) continue;
    if (!plain(name)) return undefined;
    exported += ` ${name}=${quote(value)}`;
  }
  // The rest undoes the traces of the resident and of its `cd`.
  for (const name of ['OLDPWD', 'SHLVL']) {
    const value = base[name];
    if (value === undefined) unset += ` ${name}`;
    else exported += ` ${name}=${quote(value)}`;
  }
  return `unset -v${unset} __dagrun;${exported && `export${exported};`}BASH_SUBSHELL=0;SECONDS=0`;
}

export interface ResidentJob {
  started(pid: number): void;
  /** With no status, the resident itself was killed. */
  ended(status: number | undefined, cpuMs: number | undefined): void;
}

export class Resident {
  alive = true;
  private readonly shell: ChildProcessByStdio<Writable, Readable, null>;
  private job?: ResidentJob;
  private lines: string[] = [];
  private partial = '';
  private cpuMs = 0;

  constructor(bash: string, script: string, env: Variables) {
    // Detached, so that a Ctrl+C reaches only us, and we decide what stops.
    this.shell = spawn(bash, [script], {
      argv0: 'bash',
      env,
      detached: true,
      stdio: ['pipe', 'pipe', 'ignore'],
    });
    const died = (): void => {
      this.alive = false;
      this.job?.ended(undefined, undefined);
      this.job = undefined;
    };
    this.shell.once('error', died).once('close', died);
    this.shell.stdin.on('error', () => undefined);
    this.shell.stdout.setEncoding('latin1').on('data', (text: string) => this.receive(text));
  }

  get pid(): number | undefined {
    return this.shell.pid;
  }

  run(command: string, job: ResidentJob): void {
    this.job = job;
    this.lines = [];
    this.shell.stdin.write(`${command.length}\n${command}`, 'latin1');
  }

  close(): void {
    this.shell.kill('SIGKILL');
  }

  /** A job is four lines: its pid, its status, and `times` for the shell and for its children. */
  private receive(text: string): void {
    const lines = (this.partial + text).split('\n');
    this.partial = lines.pop() ?? '';
    for (const line of lines) {
      const count = this.lines.push(line);
      if (count === 1) this.job?.started(Number(line));
      if (count < 4) continue;
      const { job, cpuMs } = this;
      this.job = undefined;
      this.cpuMs = 0;
      for (const [, minutes, seconds, ms] of line.matchAll(/(\d+)m(\d+)\D(\d+)s/g)) {
        this.cpuMs += Number(minutes) * 60_000 + Number(seconds) * 1000 + Number(ms);
      }
      job?.ended(Number(this.lines[1]), this.cpuMs - cpuMs);
    }
  }
}
