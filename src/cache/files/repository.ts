// Which files git tracks and which it ignores. Git is asked once, and its ignore rules are applied here,
// so that files which tasks create need no further call. Outside a repository, .gitignore files still count.
import os from 'node:os';
import ignore, { type Ignore } from 'ignore';
import { readText, statOf } from '../../system/files';
import { git, type GitResult } from '../../system/git';
import { parentOf, relativeTo, slashed, within } from '../../system/paths';

export function findTop(root: string): string | undefined {
  for (let folder = root; ; folder = parentOf(folder)) {
    if (statOf(`${folder}/.git`)) return folder;
    if (folder.lastIndexOf('/') <= 0) return undefined;
  }
}

async function personalRules(top: string): Promise<string> {
  const { stdout } = await git(top, ['config', '-z', '--path', 'core.excludesFile']);
  const configs = process.env.XDG_CONFIG_HOME ?? `${slashed(os.homedir())}/.config`;
  const files = [stdout.slice(0, -1) || `${configs}/git/ignore`, `${top}/.git/info/exclude`];
  return files.map((file) => readText(file) ?? '').join('\n');
}

interface Layer {
  readonly folder: string;
  readonly rules: Ignore;
}

/** What holds for the entries of a folder: all are ignored, none can be known to be, or these rules decide. */
type Rules = 'all' | 'unknown' | readonly Layer[];

export class Repository {
  /** Git's id for each tracked file's contents. */
  private readonly files = new Map<string, string>();
  private readonly folders = new Set<string>();
  /** When the run began. A folder stands for all that is in it. */
  private readonly untracked?: ReadonlySet<string>;
  private readonly rules = new Map<string, Rules>();
  private readonly compiled = new Map<string, Ignore>();
  /** What git said, if it refused to list the repository. */
  readonly complaint?: string;

  /** @param untracked whether to list the untracked paths too, without which all of them may predate the run */
  static async open(root: string, top: string | undefined, { untracked = false } = {}): Promise<Repository> {
    const found =
      top &&
      new Repository(
        top,
        ...(await Promise.all([
          git(top, ['ls-files', '-z', '--stage', '--recurse-submodules']),
          personalRules(top),
          untracked ? git(top, ['ls-files', '-z', '--others', '--directory']) : undefined,
        ])),
      );
    // A project in a folder that some repository ignores is no part of that repository.
    return found && !found.ignores(root, true)
      ? found
      : new Repository(root, { ok: true, stdout: '', stderr: '' }, '');
  }

  private constructor(
    readonly top: string,
    index: GitResult,
    private readonly personal: string,
    others?: GitResult,
  ) {
    if (others?.ok) this.untracked = new Set(others.stdout.split(/\/?\0/).map((name) => `${top}/${name}`));
    if (!index.ok) this.complaint = index.stderr.trim();
    this.folders.add(top);
    for (const [, id = '', name] of index.stdout.matchAll(/\d+ (\w+) \d\t([^\0]+)\0/g)) {
      const file = `${top}/${name ?? ''}`;
      this.files.set(file, id);
      for (let folder = parentOf(file); !this.folders.has(folder); folder = parentOf(folder)) {
        this.folders.add(folder);
      }
    }
  }

  /** For a folder: whether it holds a tracked file. */
  tracks(file: string): boolean {
    return this.files.has(file) || this.folders.has(file);
  }

  /** Whether git could bring back these contents of the file. */
  holds(file: string, hash: string): boolean {
    return this.files.get(file) === hash;
  }

  /** Whether an untracked path may have been there when the run began. */
  mayPredateRun(file: string): boolean {
    for (let at = file; at !== this.top && within(this.top, at); at = parentOf(at)) {
      // Git does not list what lies in a submodule.
      if (!this.untracked || this.untracked.has(at) || statOf(`${at}/.git`)) return true;
    }
    return false;
  }

  ignores(file: string, isFolder: boolean): boolean {
    return !this.tracks(file) && this.rulesIgnore(file, isFolder);
  }

  /** A task may have written a .gitignore. */
  forgetRules(): void {
    this.rules.clear();
  }

  private rulesIgnore(file: string, isFolder: boolean): boolean {
    const found = this.rulesIn(parentOf(file));
    if (typeof found === 'string') return found === 'all';
    for (const { folder, rules } of found) {
      const { ignored, unignored } = rules.test(relativeTo(folder, file) + (isFolder ? '/' : ''));
      if (ignored || unignored) return ignored;
    }
    return false;
  }

  private rulesIn(folder: string): Rules {
    const found = this.rules.get(folder) ?? this.readRules(folder);
    this.rules.set(folder, found);
    return found;
  }

  private readRules(folder: string): Rules {
    // Without the index, any file might be one that was added in spite of the rules.
    if (this.complaint !== undefined || !within(this.top, folder)) return 'unknown';
    if (folder === this.top) return [...this.layerIn(folder), ...this.layerOf(folder, this.personal)];
    if (this.rulesIgnore(folder, true)) return 'all';
    const above = this.rulesIn(parentOf(folder));
    if (typeof above === 'string') return above;
    if (!statOf(`${folder}/.git`)) return [...this.layerIn(folder), ...this.cleared(above, folder)];
    return this.tracks(folder) && !this.files.has(folder) ? this.layerIn(folder) : 'unknown';
  }

  /** The library applies a rule for a folder to all within it, even after a deeper file has lifted that rule. */
  private cleared(layers: readonly Layer[], inside: string): Layer[] {
    return layers.filter(({ folder, rules }) => !rules.ignores(`${relativeTo(folder, inside)}/`));
  }

  private layerIn(folder: string): Layer[] {
    return this.layerOf(folder, readText(`${folder}/.gitignore`) ?? '');
  }

  private layerOf(folder: string, text: string): Layer[] {
    if (!/^[^#\s]/m.test(text)) return [];
    const rules =
      this.compiled.get(text) ?? ignore({ ignorecase: false, allowRelativePaths: true }).add(text);
    this.compiled.set(text, rules);
    return [{ folder, rules }];
  }
}
