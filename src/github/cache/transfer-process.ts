import { spawn, type ChildProcess } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import type { Variables } from '../../system/variables';
import { messageOf } from '../../system/errors';
import { WINDOWS } from '../../system/windows';
import { outage, type Answer, type Call, type Trouble } from './protocol';

/** The Action's handle on the transfer process. It keeps the Action alive only while a call is open. */
export class TransferProcess {
  private readonly folder: string;
  private readonly child: ChildProcess;
  private readonly open = new Map<number, (answer: Answer) => void>();
  private calls = 0;

  constructor(entry: string, env: Variables) {
    // The library splits its tar command at spaces.
    const temp = env.RUNNER_TEMP && !/\s/.test(env.RUNNER_TEMP) ? env.RUNNER_TEMP : os.tmpdir();
    this.folder = fs.mkdtempSync(path.join(temp, 'dagrun-transfers-'));
    this.child = spawn(process.execPath, [entry], {
      cwd: this.folder,
      env: { ...env, RUNNER_TEMP: this.folder, GITHUB_WORKSPACE: undefined, RUNNER_DEBUG: undefined },
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      // In a group of its own, so that tar ends with it.
      detached: true,
      windowsHide: true,
    });
    this.child.on('message', (answer: Answer) => this.settle(answer));
    this.child.on('error', (error) => this.settleAll(outage(messageOf(error))));
    this.child.on('exit', (code, signal) =>
      this.settleAll(outage(`its client ended with ${signal ?? `exit code ${String(code)}`}`)),
    );
  }

  call(call: Omit<Call, 'id'>): Promise<Answer> {
    const id = this.calls++;
    return new Promise((resolve) => {
      this.open.set(id, resolve);
      this.hold('ref');
      this.child.send({ ...call, id });
    });
  }

  /** Open calls end as misses. */
  stop(): void {
    this.settleAll();
    const { pid, exitCode, signalCode } = this.child;
    try {
      if (pid !== undefined && exitCode === null && signalCode === null)
        process.kill(WINDOWS ? pid : -pid, 'SIGKILL');
      fs.rmSync(this.folder, { recursive: true, force: true, maxRetries: 2, retryDelay: 10 });
    } catch {
      // The runner ends stray processes and empties its temporary folder after the job.
    }
  }

  private settle(answer: Answer): void {
    this.open.get(answer.id)?.(answer);
    this.open.delete(answer.id);
    if (this.open.size === 0) this.hold('unref');
  }

  private settleAll(trouble?: Trouble): void {
    for (const id of this.open.keys()) this.settle({ id, trouble });
  }

  private hold(how: 'ref' | 'unref'): void {
    this.child[how]();
    this.child.channel?.[how]();
  }
}
