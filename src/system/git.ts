// The one way that dagrun runs git. Worker threads call it too, so it installs no signal handlers.
import { spawn } from 'node:child_process';
import { messageOf } from './errors';
import { realPathOf } from './files';
import { within, withParents } from './paths';
import { findProgram } from './programs';
import type { Variables } from './variables';
import { killTree, WINDOWS } from './windows';

export interface GitResult {
  /** False too when git is not installed, or was stopped. */
  readonly ok: boolean;
  readonly stdout: string;
  readonly stderr: string;
}

/**
 * Git exports these to its hooks and aliases. They are only right in the folder where git started the hook, and
 * would make a call from any other folder look at the wrong files.
 */
const INHERITED_FROM_GIT =
  /^GIT_(DIR|COMMON_DIR|(IMPLICIT_)?WORK_TREE|INDEX_FILE|PREFIX|(ALTERNATE_)?OBJECT_DIRECTOR(Y|IES)|QUARANTINE_PATH|\w+_PATHSPECS)$/;

/**
 * Never rejects. When `signal` aborts, git is stopped together with its ssh or HTTP helper.
 * @param args a command that reads no standard input
 */
export async function git(cwd: string, args: readonly string[], signal?: AbortSignal): Promise<GitResult> {
  const inherited = Object.entries(process.env).filter(([name]) => !INHERITED_FROM_GIT.test(name));
  // Nobody is there to answer a prompt, and a task may be using the index.
  const env = { ...Object.fromEntries(inherited), GIT_TERMINAL_PROMPT: '0', GIT_OPTIONAL_LOCKS: '0' };
  // Not left to @actions/exec, whose search prints an error for each folder of PATH that it cannot read.
  const program = findProgram('git', env);
  if (program === undefined) return { ok: false, stdout: '', stderr: 'git is not on PATH' };
  const allArgs = ['-C', cwd, ...safeDirectoryFlags(cwd), ...args];
  try {
    if (signal || args.includes('-z')) return await spawnGit(program, allArgs, env, signal);
    const { getExecOutput } = await import('@actions/exec');
    const options = { env, silent: true, ignoreReturnCode: true };
    const { exitCode, stdout, stderr } = await getExecOutput(`"${program}"`, allArgs, options);
    return { ok: exitCode === 0, stdout, stderr };
  } catch (error) {
    return { ok: false, stdout: '', stderr: messageOf(error) };
  }
}

/**
 * For the calls that @actions/exec cannot serve. It has no way to stop a process, and it takes quadratic time over
 * output without newlines, such as a `-z` list of a large repository's files.
 */
function spawnGit(program: string, args: string[], env: Variables, signal?: AbortSignal): Promise<GitResult> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const detached = signal !== undefined && !WINDOWS;
    const child = spawn(program, args, { env, detached, stdio: ['ignore', 'pipe', 'pipe'] });
    const stop = (): void => {
      reject(new Error('git was stopped'));
      if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
      if (WINDOWS) void killTree(child.pid);
      else process.kill(-child.pid, 'SIGTERM');
    };
    signal?.addEventListener('abort', stop);
    child.on('error', reject);
    let [stdout, stderr] = ['', ''];
    child.stdout.setEncoding('utf8').on('data', (text: string) => (stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text: string) => (stderr += text));
    child.on('close', (code) => {
      signal?.removeEventListener('abort', stop);
      resolve({ ok: code === 0, stdout, stderr });
    });
  });
}

/**
 * In a `container:` job the workspace belongs to another user, so git refuses to read it. The job checked it out
 * itself, so a repository in the workspace is trusted, and no other.
 */
function safeDirectoryFlags(cwd: string): string[] {
  const { GITHUB_ACTIONS, GITHUB_WORKSPACE } = process.env;
  const workspace = GITHUB_ACTIONS === 'true' && GITHUB_WORKSPACE && realPathOf(GITHUB_WORKSPACE);
  if (!workspace) return [];
  return withParents(realPathOf(cwd) ?? '.')
    .filter((folder) => within(workspace, folder))
    .flatMap((folder) => ['-c', `safe.directory=${folder}`]);
}
