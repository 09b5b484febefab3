// Which files git tracks and which it ignores. Git is asked once, and its ignore rules are applied here,
// so that files which tasks create need no further call. Outside a repository, .gitignore files still count.
import os from 'node:os';
import ignore, { type Ignore } from 'ignore';
import { git } from '../system/git';
import { parentOf, relativeTo, slashed, within } from '../system/paths';
import { readText, statOf } from './disk';
import { trackedFiles } from './git-index';

/** TypeScript's record of what it has built, which only ever saves it work. */
export const BUILD_INFO = '.tsbuildinfo';

export function findTop(root: string): string | undefined {
  for (let folder = root; ; folder = parentOf(folder)) {
    if (statOf(`${folder}/.git`)) return folder;
    if (folder.lastIndexOf('/') <= 0) return undefined;
  }
}

async function personalRules(top: string): Promise<string> {
  const { stdout } = await git(top, ['config', '--path', 'core.excludesFile']);
  const configs = process.env.XDG_CONFIG_HOME ?? `${slashed(os.homedir())}/.config`;
  const files = [stdout.trim() || `${configs}/git/ignore`, `${top}/.git/info/exclude`];
  return files.map((file) => readText(file) ?? '').join('\n');
}

interface Layer {
  readonly folder: string;
  readonly rules: Ignore;
}

/** What holds for the entries of a folder: all are ignored, none can be known to be, or these rules decide. */
type Verdict = 'all' | 'unknown' | readonly Layer[];

export class Repository {
  private readonly files = new Set<string>();
  private readonly folders = new Set<string>();
  private readonly verdicts = new Map<string, Verdict>();
  private readonly compiled = new Map<string, Ignore>();

  static async open(root: string, top: string | undefined): Promise<Repository> {
    const found = top && new Repository(top, ...(await Promise.all([trackedFiles(top), personalRules(top)])));
    // A project in a folder that some repository ignores is no part of it, and its sources are not disposable.
    return found && !found.ignores(root, true) ? found : new Repository(root, [], '');
  }

  private constructor(
    private readonly top: string,
    private readonly tracked: readonly string[] | undefined,
    private readonly personal: string,
  ) {
    this.folders.add(top);
    for (const name of tracked ?? []) {
      const file = `${top}/${name}`;
      this.files.add(file);
      for (let folder = parentOf(file); !this.folders.has(folder); folder = parentOf(folder)) {
        this.folders.add(folder);
      }
    }
  }

  /** For a folder: whether it holds a tracked file. */
  tracks(file: string): boolean {
    return this.files.has(file) || this.folders.has(file);
  }

  ignores(file: string, isFolder: boolean): boolean {
    return !this.tracks(file) && (file.endsWith(BUILD_INFO) || this.rulesIgnore(file, isFolder));
  }

  /** A task may have written a .gitignore. */
  forgetRules(): void {
    this.verdicts.clear();
  }

  private rulesIgnore(file: string, isFolder: boolean): boolean {
    const verdict = this.verdictIn(parentOf(file));
    if (typeof verdict === 'string') return verdict === 'all';
    for (const { folder, rules } of verdict) {
      const { ignored, unignored } = rules.test(relativeTo(folder, file) + (isFolder ? '/' : ''));
      if (ignored || unignored) return ignored;
    }
    return false;
  }

  private verdictIn(folder: string): Verdict {
    const verdict = this.verdicts.get(folder) ?? this.judge(folder);
    this.verdicts.set(folder, verdict);
    return verdict;
  }

  private judge(folder: string): Verdict {
    // Without the index, any file might be one that was added in spite of the rules.
    if (!this.tracked || !within(this.top, folder)) return 'unknown';
    if (folder === this.top) return [...this.layerIn(folder), ...this.layerOf(folder, this.personal)];
    if (this.rulesIgnore(folder, true)) return 'all';
    const above = this.verdictIn(parentOf(folder));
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
