import { getExecOutput } from '@actions/exec';
import { messageOf } from './errors';

export interface GitResult {
  /** False too when git is not installed. */
  readonly ok: boolean;
  readonly stdout: string;
  readonly stderr: string;
}

export async function git(cwd: string, args: readonly string[]): Promise<GitResult> {
  try {
    const { exitCode, stdout, stderr } = await getExecOutput('git', [...args], {
      cwd,
      silent: true,
      ignoreReturnCode: true,
      // Nobody is there to answer a prompt, and a task may be using the index.
      env: { ...process.env, GIT_TERMINAL_PROMPT: '0', GIT_OPTIONAL_LOCKS: '0' },
    });
    return { ok: exitCode === 0, stdout, stderr };
  } catch (error) {
    return { ok: false, stdout: '', stderr: messageOf(error) };
  }
}
