// What git says of the checkout. Paths are absolute and have forward slashes.
import fs from 'node:fs';
import path from 'node:path';
import { realPathOf, statOf } from '../../system/files';
import { git } from '../../system/git';
import { nameOf, slashed } from '../../system/paths';
import { SelectAll } from './base';

export interface Changes {
  /** The top of the repository. */
  readonly top: string;
  /** A moved file is listed at both ends, and a submodule as its folder. */
  readonly changed: readonly string[];
  /** Files and submodules whose changes git reports. */
  readonly watched: ReadonlySet<string>;
  /** Tracked files that git has been told not to look at, and that may therefore have changed. */
  readonly unwatched: readonly string[];
  /** Each tracked symbolic link, with where it points and where it ends after further links. */
  readonly links: ReadonlyMap<string, readonly string[]>;
  /** The names on the lines that the change took out of manifests, such as that of a renamed package. */
  readonly formerNames: readonly string[];
}

const LINK_MODE = '120000';

export async function readChanges(root: string, base: string, withUntracked: boolean): Promise<Changes> {
  const top = (await output(root, ['rev-parse', '--show-toplevel'])).replace(/\n$/, '');
  const list = async (...args: string[]): Promise<string[]> =>
    (await output(top, args)).split('\0').filter(Boolean);
  const submodules = `--ignore-submodules=${withUntracked ? 'none' : 'untracked'}`;
  const [differing, untracked, index] = await Promise.all([
    list('diff', '--name-only', '-z', '--no-renames', submodules, base, '--'),
    withUntracked ? list('ls-files', '-z', '--others', '--exclude-standard') : [],
    list('ls-files', '-z', '--stage', '-v'),
  ]);

  const watched = new Set<string>();
  const unwatched: string[] = [];
  const links = new Map<string, string[]>();
  for (const entry of index) {
    const [tag, mode] = entry.split(' ', 2);
    const file = path.posix.join(top, entry.slice(entry.indexOf('\t') + 1));
    // Any other tag is assume-unchanged, skip-worktree or a conflict. A sparse checkout's absent files don't matter.
    if (tag === 'H') watched.add(file);
    else if (statOf(file)) unwatched.push(file);
    if (mode === LINK_MODE && statOf(file)?.isSymbolicLink()) {
      const target = slashed(path.resolve(file, '..', fs.readlinkSync(file)));
      links.set(file, [target, realPathOf(file) ?? target]);
    }
  }
  const changed = [...differing, ...untracked].map((file) => path.posix.join(top, file));
  const hasManifest = differing.some((file) => nameOf(file) === 'package.json');
  return {
    top,
    changed,
    watched,
    unwatched,
    links,
    formerNames: hasManifest ? await namesRemoved(top, base) : [],
  };
}

async function namesRemoved(top: string, base: string): Promise<string[]> {
  const flags = ['--unified=0', '--text', '--no-color', '--no-ext-diff', '--no-textconv', '--no-renames'];
  const patch = await output(top, ['diff', ...flags, base, '--', ':(glob)**/package.json']);
  const removed = patch.match(/^-.*/gm)?.join('\n') ?? '';
  return [...removed.matchAll(/"name"\s*:\s*"([^"]+)"/g)].map(([, name = '']) => name);
}

async function output(cwd: string, args: readonly string[]): Promise<string> {
  const { ok, stdout, stderr } = await git(cwd, args);
  if (!ok) throw new SelectAll(`git could not list the changes (${stderr.trim()})`);
  return stdout;
}
