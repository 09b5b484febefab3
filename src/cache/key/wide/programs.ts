// The programs that a script names, which may be replaced while no file of the checkout changes.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import type { Task } from '../../../graph/model';
import { readText, realPathOf } from '../../../system/files';
import { memoize } from '../../../system/lists';
import { slashed, within } from '../../../system/paths';
import { findProgram } from '../../../system/programs';
import type { Variables } from '../../../system/variables';
import { variableName } from '../../../system/windows';
import { manifestIn, variablesOf } from '../../../workspace/files';
import type { Checkout } from '../../checkout';
import { Derived } from '../../derived';
import type { GitState } from '../git-state';
import { type Field, groupOf, type KeyNode, nodeOf } from '../node';

const VERSION_TIMEOUT_MS = 30_000;

const MOST_SCRIPT_BYTES = 2 ** 17;

function wordsOf(script: string): string[] {
  return [...new Set(script.split(/[^\w./+@-]+/))].filter((word) => /[a-z]/i.test(word)).sort();
}

/** The text of the scripts in the folder's package.json that this one may run through a package manager, at any depth. */
function packageScripts(folder: string, script: string): string {
  const scripts = /\b(npm|pnpm|yarn|bun|node --run)\b/.test(script)
    ? variablesOf(manifestIn(folder).scripts)
    : {};
  const texts = new Set([script]);
  for (const text of texts) {
    const names = text.split(/[\s;&|()'"]+/).flatMap((name) => [name, `pre${name}`, `post${name}`]);
    for (const body of names.map((name) => scripts[name])) if (typeof body === 'string') texts.add(body);
  }
  return [...texts].slice(1).join('\n');
}

export class Programs {
  private readonly nodeVersions = new Map<string, Promise<string>>();
  /** By PATH and name. A script may install a program, so this lasts only until the next one has run. */
  private readonly found: Derived<string>;

  constructor(
    private readonly checkout: Checkout,
    private readonly git: GitState,
  ) {
    this.found = new Derived(checkout.view);
  }

  async of(task: Task, env: Variables): Promise<KeyNode> {
    const { folder } = this.checkout.of(task);
    const script = `${task.shell ?? this.checkout.setup.shell ?? ''} ${this.checkout.scriptOf(task)} ${task.args?.join(' ') ?? ''}`;
    const called = packageScripts(folder, script);
    const named = wordsOf(`${script} ${called}`);
    // Tools load these without being told to.
    const configs = [...this.checkout.view.entries(folder).keys()].filter((name) =>
      name.includes('.config.'),
    );
    const files = [...named, ...configs, ...(named.includes('make') ? ['Makefile'] : [])];
    const code = [called, ...files.map((name) => this.scriptIn(folder, name))];
    const words = wordsOf([script, ...code].join('\n'));
    const fields: Field[] = [];
    for (const word of words) {
      const file = this.find(word, env, folder);
      if (file !== '' && !this.isMadeByTask(task, file))
        fields.push([word, await this.checkout.contents.valueOf(file)]);
    }
    return groupOf({
      programs: nodeOf('programs', fields),
      'ignored files': task.inputs
        ? undefined
        : await this.ignoredFiles(task, wordsOf(`${script}\n${called}`.replace(/>+\s*\S+/g, ''))),
      // Most tools of a JavaScript project are scripts for Node, which they do not name.
      'version of Node': await this.nodeVersion(env, folder),
      git: words.includes('git') ? await this.git.now() : undefined,
    });
  }

  /** The named files that no listing has: ignored ones, such as a downloaded artifact, and those beside the checkout. */
  private async ignoredFiles(task: Task, words: readonly string[]): Promise<KeyNode> {
    const { checkout } = this;
    const { folder, outputs } = checkout.of(task);
    const fields: Field[] = [];
    for (const word of words) {
      const file = slashed(path.resolve(folder, word));
      const isBeside = word.startsWith('../') && !within(checkout.repository.top, file);
      if (
        checkout.view.info(file)?.type !== 'file' ||
        !(isBeside || checkout.repository.ignores(file, false))
      )
        continue;
      const isMade =
        this.isMadeByTask(task, file) || checkout.known.ownersOf(file).length > 0 || outputs?.excludes(file);
      if (!isMade && !checkout.isScratch(file))
        fields.push([checkout.nameOf(file), await checkout.contents.valueOf(file)]);
    }
    return nodeOf('files', fields);
  }

  /** The commands in a tracked file that the task names: all of a shell script or Makefile, and other code's calls of git. */
  private scriptIn(folder: string, name: string): string {
    const file = slashed(path.resolve(folder, name));
    const info = this.checkout.repository.tracks(file) ? this.checkout.view.info(file) : undefined;
    const text = info?.type === 'file' && info.size <= MOST_SCRIPT_BYTES ? (readText(file) ?? '') : '';
    if (/\.(ba)?sh$|Makefile$/.test(file) || /^#!.*sh\b/.test(text)) return text.replace(/^\s*#.*/gm, '');
    return /\.([cm]?[jt]s|py)$/.test(file) && /["'`]git["'` ]/.test(text) ? 'git' : '';
  }

  /** The real path, or else empty. */
  private find(name: string, env: Variables, folder: string): string {
    const folders = (env[variableName(env, 'PATH')] ?? '').split(path.delimiter);
    // Unlike `findProgram`, a task also searches the relative folders.
    const PATH = folders
      .map((each) => (path.isAbsolute(each) ? each : path.resolve(folder, each)))
      .join(path.delimiter);
    return this.found.of(`${name.includes('/') ? folder : PATH}\0${name}`, () => {
      const file = findProgram(name, { ...env, [variableName(env, 'PATH')]: PATH }, folder);
      return (file && realPathOf(file)) ?? '';
    });
  }

  /** Such a program may not be there yet, and the task that makes it is in the key. */
  private isMadeByTask(task: Task, file: string): boolean {
    const { checkout } = this;
    if (checkout.writersOf(file).length > 0) return true;
    const mayBeInstalled = checkout.isInstall(task) || checkout.installsAbove(task).length > 0;
    return mayBeInstalled && checkout.dependencyFolderOf(file) !== undefined;
  }

  private nodeVersion(env: Variables, folder: string): Promise<string> | string {
    const node = this.find('node', env, folder);
    if (node === '') return 'none';
    if (node === realPathOf(process.execPath)) return process.version;
    // A version manager's shim is small, or has another name. It picks a Node by the folder that it starts in.
    const isShim = !/\/node(\.exe)?$/.test(node) || (this.checkout.view.info(node)?.size ?? 0) < 2 ** 24;
    const options = { cwd: fs.existsSync(folder) ? folder : undefined, env, timeout: VERSION_TIMEOUT_MS };
    return memoize(
      this.nodeVersions,
      isShim ? `${node}\0${folder}` : node,
      () =>
        new Promise((resolve) =>
          execFile('node', ['--version'], options, (error, stdout) =>
            resolve(error ? 'broken' : stdout.trim()),
          ),
        ),
    );
  }
}
