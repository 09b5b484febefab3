// A small shell that stays, and starts one task after another. Starting a process costs it far less than it costs
// Node. It leads the process group that the task runs in, so it serves on only while it is alone there.
import { type ChildProcessByStdio, spawn } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { uptimeMs } from '../system/clock';
import type { Exit } from './launcher';
import { GroupWatch } from './newcomers';
import { readInfo } from './proc';

/** The system counts CPU time in steps of this, so a shorter job is not worth measuring. */
const TICK_MS = 10;

export class Resident {
  alive = true;
  private readonly shell: ChildProcessByStdio<Writable, Readable, null>;
  private readonly watch = new GroupWatch();
  private ended?: (exit: Exit) => void;
  private timer?: NodeJS.Timeout;
  private startMs = 0;
  /** What earlier jobs used. Undefined after one that was not measured. */
  private cpuBeforeMs?: number;

  constructor(dash: string) {
    // Detached, so that a Ctrl+C reaches only us. With no environment, it bears none of the marks of a task.
    this.shell = spawn(dash, [], { env: {}, detached: true, stdio: ['pipe', 'pipe', 'ignore'] });
    const died = (error: string): void => {
      this.alive = false;
      this.finish({ error });
    };
    this.shell.once('error', ({ message }) => died(message));
    this.shell.once('close', (_, signal) => died(`its parent process ${signal ? `got ${signal}` : 'ended'}`));
    // One that could not start has no streams.
    if (this.pid === undefined) return;
    this.shell.stdin.on('error', () => undefined);
    this.shell.stdout.on('data', (status: Buffer) => this.finish({ code: Number(status.toString()) }));
  }

  get pid(): number | undefined {
    return this.shell.pid;
  }

  /** For commands that print nothing. */
  tell(commands: string): void {
    this.shell.stdin.write(`${commands}\n`);
  }

  /** For commands that print nothing but an exit code. */
  run(commands: string): Promise<Exit> {
    this.tell(commands);
    this.startMs = uptimeMs();
    if (this.cpuBeforeMs === undefined)
      this.timer = this.timer?.refresh() ?? setTimeout(() => (this.cpuBeforeMs ??= this.cpuMs()), TICK_MS);
    return new Promise((resolve) => (this.ended = resolve));
  }

  isAlone(): boolean {
    try {
      return this.alive && this.pid !== undefined && !this.watch.findsOthers(this.pid);
    } catch {
      // No file descriptor is left to look with, which is no fault of the job that has just ended.
      return false;
    }
  }

  /** It exits once its job has ended. */
  dismiss(): void {
    this.alive = false;
    this.shell.stdin.end();
  }

  private finish(exit: Exit): void {
    const { cpuBeforeMs = Infinity } = this;
    this.cpuBeforeMs = uptimeMs() - this.startMs >= TICK_MS ? this.cpuMs() : undefined;
    const usedMs = (this.cpuBeforeMs ?? 0) - cpuBeforeMs;
    this.ended?.({ ...exit, cpuMs: usedMs > 0 ? usedMs : undefined });
    this.ended = undefined;
  }

  /** This includes a job's time only once the job has ended. */
  private cpuMs(): number | undefined {
    return readInfo(this.pid ?? 0)?.cpuMs;
  }
}
