// A bash that stays, and starts one task after another. Forking it costs far less than forking Node.
import { type ChildProcessByStdio, spawn } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import type { Variables } from '../graph/model';
import type { Exit, Started } from './launcher';
import { readInfo } from './process-table';

// `set -m` gives the job a process group. A known length lets `read` take a command in one call.
export const RESIDENT_SCRIPT = `while read -r __dagrun && read -rN "$__dagrun" __dagrun; do
  set -m; (eval "$__dagrun") & set +m
  echo $!; wait $!; echo $?
done
`;

/** The system counts CPU time in steps of this, so a shorter job is not worth measuring. */
const TICK_MS = 10;

interface Listener {
  started(pid: number | undefined): void;
  ended(exit: Exit): void;
}

export class Resident {
  alive = true;
  private readonly shell: ChildProcessByStdio<Writable, Readable, null>;
  private job?: Listener;
  private lines = 0;
  private partial = '';
  private timer?: NodeJS.Timeout;
  private cpuBeforeMs?: number;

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
      this.job?.started(undefined);
      this.job?.ended({ error: 'its parent process was killed' });
      this.job = undefined;
    };
    this.shell.once('error', died).once('close', died);
    this.shell.stdin.on('error', () => undefined);
    this.shell.stdout.setEncoding('latin1').on('data', (text: string) => this.receive(text));
  }

  get pid(): number | undefined {
    return this.shell.pid;
  }

  /** @param free called as soon as it can take the next command */
  run(command: string, free: () => void): Started {
    let started: Listener['started'];
    const pid = new Promise<number | undefined>((resolve) => (started = resolve));
    const exit = new Promise<Exit>((resolve) => {
      const ended = (result: Exit): void => {
        free();
        resolve(result);
      };
      this.job = { started, ended };
    });
    this.lines = 0;
    this.cpuBeforeMs = undefined;
    this.timer = setTimeout(() => (this.cpuBeforeMs = this.cpuMs()), TICK_MS);
    this.shell.stdin.write(`${command.length}\n${command}`, 'latin1');
    return { pid, exit };
  }

  close(): void {
    this.shell.kill('SIGKILL');
  }

  /** A job is two lines: its pid, and then its status. */
  private receive(text: string): void {
    const lines = (this.partial + text).split('\n');
    this.partial = lines.pop() ?? '';
    for (const line of lines) {
      if (this.lines++ === 0) this.job?.started(Number(line));
      else this.finish(Number(line));
    }
  }

  private finish(code: number): void {
    const { job, cpuBeforeMs } = this;
    clearTimeout(this.timer);
    this.job = undefined;
    const usedMs = cpuBeforeMs === undefined ? 0 : (this.cpuMs() ?? 0) - cpuBeforeMs;
    job?.ended({ code, cpuMs: usedMs > 0 ? usedMs : undefined });
  }

  /** This includes a job's time only once the job has ended. */
  private cpuMs(): number | undefined {
    return readInfo(this.pid ?? 0)?.cpuMs;
  }
}
