// A checkout that a user works in, and that remembers which bytes are theirs.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { commitAll } from '../support/commit';
import { CLEAN_ENV, Project } from '../support/project';
import { at } from './property-cases';
import { remove, snapshot } from './support';

const SOURCE = /^(src|conf)\/|^(current|lock|dagrun\.yml|\.gitignore)$/;

/** Whether the path is one that only tasks write to, unless a user strays there. */
export const isAmongOutputs = (name) => !SOURCE.test(name) && !name.startsWith('node_modules/');

export function copyOf(project, filter) {
  const copy = new Project();
  fs.cpSync(project.dir, copy.dir, { recursive: true, verbatimSymlinks: true, filter });
  return copy;
}

export class Checkout {
  /** Outside the checkout: the state folder, and a program on PATH. */
  machine = new Project();
  flavour = undefined;
  /** The source files' earlier texts, latest last. */
  edits = [];
  /** By path, what the user has saved among the outputs. */
  saved = new Map();
  count = 0;
  /** In words, for the message of a failure. */
  history = [];
  isOffLimits = () => false;

  constructor({ definitions, places, targets }) {
    this.targets = targets;
    this.places = places;
    this.ids = Object.keys(definitions);
    this.project = new Project({
      'dagrun.yml': definitions,
      '.gitignore': 'out*\nshared\nnode_modules\n*.log\n',
      'src/a': '1\n',
      'src/sub/a': '22\n',
      'conf/a': '1\n',
      lock: '1\n',
    });
    fs.mkdirSync(this.machine.path('state'));
    this.link('src');
    this.replaceProgram(1);
    commitAll(this.project.dir);
  }

  get env() {
    const PATH = `${this.machine.path('bin')}${path.delimiter}${CLEAN_ENV.PATH}`;
    return {
      PATH,
      DAGRUN_DIR: this.machine.path('state'),
      ...(this.flavour !== undefined && { FLAVOUR: this.flavour }),
    };
  }

  git(...args) {
    const env = { ...CLEAN_ENV, GIT_CONFIG_GLOBAL: os.devNull };
    return execFileSync('git', args, { cwd: this.project.dir, env, encoding: 'utf8' });
  }

  apply([step, ...args]) {
    const name = this[step](...args);
    this.history.push(`${step} ${name ?? JSON.stringify(args)}`);
  }

  generatedFile(position) {
    const isFile = ([name, text]) => isAmongOutputs(name) && !name.endsWith('/') && !text.startsWith('->');
    const files = Object.entries(snapshot(this.project.dir)).filter(isFile);
    return at(files, position)?.[0];
  }

  save(name) {
    if (this.isOffLimits(name)) return 'nothing';
    const text = `by the user ${++this.count}\n`;
    this.project.write({ [name]: text });
    this.saved.set(name, text);
    return name;
  }

  // The rest are the steps of a history.

  edit(name, text) {
    this.edits.push([name, this.project.exists(name) ? this.project.read(name) : undefined]);
    this.project.write({ [name]: text });
  }

  revert() {
    const [name, text] = this.edits.pop() ?? [];
    if (text !== undefined) this.project.write({ [name]: text });
    else if (name) this.remove(name);
  }

  remove(name) {
    remove(this.project, name);
  }

  rename(from, to) {
    if (this.project.exists(from)) fs.renameSync(this.project.path(from), this.project.path(to));
  }

  chmod(name, mode) {
    if (this.project.exists(name)) fs.chmodSync(this.project.path(name), mode);
  }

  link(target) {
    this.remove('current');
    fs.symlinkSync(target, this.project.path('current'));
  }

  setVariable(value) {
    this.flavour = value;
  }

  replaceProgram(version) {
    this.machine.write({ 'bin/stamp': `#!/bin/sh\necho version ${version}\n` });
    fs.chmodSync(this.machine.path('bin/stamp'), 0o755);
  }

  tag() {
    this.git('tag', `v${++this.count}`);
  }

  /** The sources alone, committed, at another path. The cache comes along. */
  freshCheckout() {
    const { dir } = this.project;
    const isKept = (name) =>
      name === '' || name.startsWith('.git') || SOURCE.test(name) || SOURCE.test(`${name}/`);
    this.project = copyOf(this.project, (file) => isKept(path.relative(dir, file)));
    this.saved.clear();
    if (this.git('status', '--porcelain') !== '') commitAll(this.project.dir);
  }

  saveAmongOutputs(task, name) {
    const { id, folder } = at(this.places, task);
    return this.save(`${folder}/${id}.${name}`);
  }

  editGenerated(position) {
    const name = this.generatedFile(position);
    return name && this.save(name);
  }

  removeGenerated(position) {
    const name = this.generatedFile(position);
    if (name) this.remove(name);
    this.saved.delete(name);
    return name;
  }
}
