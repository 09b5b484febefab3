import { execFileSync } from 'node:child_process';
import os from 'node:os';
import { CLEAN_ENV } from './project';

/** Commits all that is in a folder to `main`, making it a repository if need be. */
export function commitAll(cwd) {
  const env = { ...CLEAN_ENV, GIT_CONFIG_GLOBAL: os.devNull };
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid'];
  const git = (...args) => execFileSync('git', [...identity, ...args], { cwd, env, stdio: 'pipe' });
  git('init', '--initial-branch=main');
  git('add', '--all');
  git('commit', '--allow-empty', '--message=Change');
}
