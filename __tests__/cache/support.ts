import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { commitAll } from '../support/commit';
import { runInProcess } from '../support/in-process';
import { CLEAN_ENV, Project } from '../support/project';
import { testWith } from '../support/tools';

/** A project that ignores `dist`, and whose every run has one `observe` setting. Each graph is given as a value. */
class CachedProject extends Project {
  constructor(observe, graph, files = {}) {
    super({ 'dagrun.yml': graph, '.gitignore': 'dist\nnode_modules\n*.log\n.env*\n', ...files });
    this.observe = observe;
  }

  /** From src/. `startRun` and `cli` go through dist/. */
  run(args = [], { env } = {}) {
    return runInProcess(this, ['--observe', this.observe, ...args], env);
  }

  start([command, ...args], options) {
    return super.start([command, '--observe', this.observe, ...args], options);
  }

  startAction(inputs, options) {
    return super.startAction({ observe: this.observe, ...inputs }, options);
  }
}

function modeOf(observe, test) {
  const folder = (graph, files) => new CachedProject(observe, graph, files);
  const repository = (graph, files) => {
    const project = folder(graph, files);
    commitAll(project.dir);
    return project;
  };
  return { observe, isObserved: observe !== 'false', folder, repository, test };
}

const canTrace = () => spawnSync('strace', ['-f', '--seccomp-bpf', '-e', 'trace=%file', 'true']).status === 0;

/** `repository` makes a committed project, and `folder` one that has no `.git`. */
export const WIDE = modeOf('false', test);
export const OBSERVED = modeOf(
  'auto',
  process.platform === 'linux' ? testWith('strace', canTrace) : test.skip,
);

/** Runs the tests with wide keys, and again with observed ones. */
export const inBothModes = (tests) =>
  describe.each([
    ['unobserved', WIDE],
    ['observed', OBSERVED],
  ])('%s', (_, mode) => tests(mode));

export const { repository } = WIDE;

export const git = (project, ...args) =>
  execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], {
    cwd: project.dir,
    env: CLEAN_ENV,
    encoding: 'utf8',
    stdio: 'pipe',
  });

/** Leaves what a new job has: the tracked files, and the cache. */
export const freshCheckout = (project) => git(project, 'clean', '-qfdx', '-e', '.dagrun');

export const CHECK = { run: 'true', cache: true };

/** A task that copies `src` to `dist`. */
export const COPY = {
  run: 'mkdir -p dist && cp -a src/. dist',
  inputs: 'src',
  outputs: 'dist/**',
  cache: true,
};

/** By task: `hit`, the cause of a miss, or else its status. */
export function verdictsOf({ code, stdout, stderr, report }, expectedCode = 0) {
  if (code !== expectedCode) throw new Error(`The run ended with ${code}:\n${stdout}${stderr}`);
  const verdict = (task) =>
    task.status === 'cached' ? 'hit' : (task.cache?.miss ?? task.excused ?? task.status);
  return Object.fromEntries(report.tasks.map((task) => [task.id, verdict(task)]));
}

export async function verdicts(project, env = {}, args = []) {
  return verdictsOf(await project.run(args, { env }));
}

export const FIRST = 'it has no earlier result';

export const printed = ({ stdout, stderr }) => stdout + stderr;

export function remove(project, ...names) {
  for (const name of names) fs.rmSync(project.path(name), { recursive: true, force: true });
}

/** Every file, link and folder below a folder, with its mode and contents. */
export function snapshot(folder, prefix = '') {
  const found = {};
  for (const name of fs.readdirSync(folder).sort()) {
    if (name === '.git' || name === '.dagrun') continue;
    const file = path.join(folder, name);
    const stats = fs.lstatSync(file);
    const mode = (stats.mode & 0o777).toString(8);
    if (stats.isSymbolicLink()) found[prefix + name] = `-> ${fs.readlinkSync(file)}`;
    else if (stats.isFile()) found[prefix + name] = `${mode} ${fs.readFileSync(file, 'utf8')}`;
    else Object.assign(found, { [`${prefix}${name}/`]: mode }, snapshot(file, `${prefix}${name}/`));
  }
  return found;
}

/** The files in the local store that hold outputs. */
export function bundles(project) {
  const names = fs.readdirSync(project.path('.dagrun/cache'), { recursive: true });
  return names
    .filter((name) => name.endsWith('.bundle'))
    .map((name) => project.path(`.dagrun/cache/${name}`));
}

/** Script text that says `waiting` and then waits for `release(project, name)`. No key holds the state folder. */
export const pause = (name = 'go') => `echo wait''ing; until [ -e .dagrun/${name} ]; do sleep 0.02; done`;

export const release = (project, name = 'go') => project.write({ [`.dagrun/${name}`]: '' });

/** Starts a run, and gives it once a task has reached its `pause`. */
export async function paused(project, env = {}, args = []) {
  const running = project.startRun(['--logs', 'live', ...args], { env });
  await running.printed('waiting');
  return running;
}
