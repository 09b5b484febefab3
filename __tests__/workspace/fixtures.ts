import { execFileSync } from 'node:child_process';
import os from 'node:os';
import { pathToFileURL } from 'node:url';
import { CLEAN_ENV, Project } from '../support/project';

/** Manifests by name, as files under packages/. */
export function packages(manifests) {
  return Object.fromEntries(
    Object.entries(manifests).map(([name, fields]) => [
      `packages/${name}/package.json`,
      { name, version: '1.0.0', ...fields },
    ]),
  );
}

/** The files of an npm workspace. */
export function workspaceOf(manifests, root = {}) {
  return { 'package.json': { private: true, workspaces: ['packages/*'], ...root }, ...packages(manifests) };
}

/** Every edge, as `app > lib`. */
export function edgesOf(workspace) {
  return [...workspace.packages.values()].flatMap((pkg) =>
    pkg.dependencies.map(({ name }) => `${pkg.name} > ${name}`),
  );
}

export class Repository extends Project {
  /** With files, it starts with one commit on `main`, whose id is `first`. */
  constructor(files) {
    super();
    this.git('init', '--initial-branch=main');
    if (files) this.first = this.commit(files);
  }

  /** Runs git, whatever the settings of the person who runs the tests. */
  git(...args) {
    const env = { ...CLEAN_ENV, GIT_CONFIG_GLOBAL: os.devNull, GIT_CONFIG_NOSYSTEM: '1' };
    const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
    return execFileSync('git', [...identity, '-c', 'maintenance.auto=false', ...args], {
      cwd: this.dir,
      env,
      encoding: 'utf8',
      stdio: 'pipe',
    }).trim();
  }

  commit(files = {}) {
    this.write(files);
    this.git('add', '--all');
    this.git('commit', '--allow-empty', '--message=Change');
    return this.git('rev-parse', 'HEAD');
  }

  /** A copy as actions/checkout makes it. A depth of 0 brings the whole history. */
  checkout(ref, depth = 1) {
    const clone = new Repository();
    clone.git('remote', 'add', 'origin', pathToFileURL(this.dir).href);
    clone.git('fetch', '--no-tags', ...(depth ? [`--depth=${depth}`] : []), 'origin', ref);
    clone.git('checkout', '--detach', 'FETCH_HEAD');
    return clone;
  }
}

/** What the runner sets for an event. */
export function eventEnv(name, payload = {}) {
  const GITHUB_EVENT_PATH = new Project({ 'event.json': payload }).path('event.json');
  return { GITHUB_ACTIONS: 'true', GITHUB_EVENT_NAME: name, GITHUB_EVENT_PATH };
}
