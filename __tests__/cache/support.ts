import fs from 'node:fs';
import path from 'node:path';
import { commitAll } from '../support/commit';
import { Project } from '../support/project';

/** A committed project that ignores `dist`. Each graph is given as a value. */
export function repository(graph, files = {}) {
  const project = new Project({
    'dagrun.yml': graph,
    '.gitignore': 'dist\nnode_modules\n*.log\n.env*\n',
    ...files,
  });
  commitAll(project.dir);
  return project;
}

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

/** The files of one kind in the local store: `entries` or `bundles`. */
export function stored(project, kind) {
  const folder = project.path(`.dagrun/cache/v1/${kind}`);
  return fs.existsSync(folder) ? fs.readdirSync(folder).map((name) => path.join(folder, name)) : [];
}

/** Script text that says `waiting` and then waits for `release(project, name)`. */
export const pause = (name = 'go') => `echo wait''ing; until [ -e ${name}.log ]; do sleep 0.02; done`;

export const release = (project, name = 'go') => project.write({ [`${name}.log`]: '' });

/** Starts a run, and gives it once a task has reached its `pause`. */
export async function paused(project, env = {}) {
  const running = project.startRun(['--logs', 'live'], { env });
  await running.printed('waiting');
  return running;
}
