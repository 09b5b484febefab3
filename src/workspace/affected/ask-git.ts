// A git command that may reach origin. In a partial clone, even one that only looks up a commit can.
import { spawn } from 'node:child_process';
import { CANCEL_SIGNALS } from '../../system/cancellation';
import { killTree, WINDOWS } from '../../system/windows';

/** What changed cannot be known. The message completes "Every package is selected, because". */
export class Doubt extends Error {}

/** git itself waits for ever on a connection that is open but silent. */
const LIMIT_SECONDS = 60;

/** What git printed, or undefined when it fails. */
export function ask(root: string, args: readonly string[]): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    // In a process group of its own, since killing git alone would leave its ssh or HTTP helper waiting.
    const child = spawn('git', args, {
      cwd: root,
      detached: !WINDOWS,
      stdio: ['ignore', 'pipe', 'ignore'],
      env: { ...process.env, GIT_TERMINAL_PROMPT: '0' },
    });
    const stop = (reason: string): void => {
      release();
      reject(new Doubt(reason));
      if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
      if (WINDOWS) void killTree(child.pid);
      else process.kill(-child.pid, 'SIGTERM');
    };
    const cancel = (): void => stop('the run was cancelled');
    const timer = setTimeout(
      stop,
      LIMIT_SECONDS * 1000,
      `git was still waiting for origin after ${LIMIT_SECONDS} seconds`,
    );
    const release = (): void => {
      clearTimeout(timer);
      for (const signal of CANCEL_SIGNALS) process.off(signal, cancel);
    };
    for (const signal of CANCEL_SIGNALS) process.on(signal, cancel);

    let printed = '';
    child.stdout.setEncoding('utf8').on('data', (text: string) => (printed += text));
    child.on('error', () => resolve(undefined));
    child.on('close', (code) => {
      release();
      resolve(code === 0 ? printed.trim() : undefined);
    });
  });
}
