// The packages that a change can touch.
import path from 'node:path';
import { git } from '../../system/git';
import type { Variables } from '../../system/variables';
import { ConfigError } from '../../system/errors';
import { plural } from '../../system/format';
import { isInert } from '../inert-files';
import { findBase, SelectAll } from './base';
import type { Workspace } from '../../graph/workspace';

export interface Affected {
  /** Absent when everything is selected. */
  readonly packages?: ReadonlySet<string>;
  readonly notice: string;
}

export async function affectedPackages(
  workspace: Workspace,
  base: true | string,
  env: Variables,
  cancel: AbortSignal,
): Promise<Affected> {
  try {
    const { commit, label } = await findBase(workspace.root, base, env, cancel);
    const onRunner = env.GITHUB_ACTIONS === 'true';
    const files = await changedFiles(workspace.root, commit, !onRunner);
    // As with `affected: main` on a push to main, where selecting nothing would leave main untested.
    if (onRunner && files.length === 0) throw new SelectAll(`nothing here differs from ${label}`);
    const changed = await changedPackages(workspace, files);
    const packages = withDependents(workspace, changed);
    const shared = workspace.rootDependencies.find((name) => packages.has(name));
    if (shared !== undefined)
      throw new SelectAll(`the change reaches ${shared}, which the root package.json depends on`);
    const counts = `${changed.size} changed, ${packages.size - changed.size} through their dependencies`;
    return {
      packages,
      notice: `Affected since ${label}: ${packages.size} of ${plural(workspace.packages.size, 'package')} (${counts}).`,
    };
  } catch (error) {
    if (!(error instanceof SelectAll || error instanceof ConfigError)) throw error;
    return { notice: `Every package is selected, because ${error.message.replace(/\s*\n\s*/g, ' ')}.` };
  }
}

async function gitOutput(root: string, args: readonly string[]): Promise<string> {
  const { ok, stdout, stderr } = await git(root, args);
  if (!ok) throw new SelectAll(`git could not list the changes (${stderr.trim()})`);
  return stdout;
}

/** From the top of the repository. A move counts as a change at both ends. */
async function changedFiles(root: string, commit: string, untracked: boolean): Promise<string[]> {
  const submodules = `--ignore-submodules=${untracked ? 'none' : 'untracked'}`;
  const diff = ['diff', '--name-only', '-z', '--no-renames', '--no-relative', submodules];
  const others = ['ls-files', '-z', '--others', '--exclude-standard', '--full-name', ':/'];
  const lists = await Promise.all([
    gitOutput(root, [...diff, commit, '--']),
    untracked ? gitOutput(root, others) : '',
  ]);
  return lists.join('').split('\0').filter(Boolean);
}

async function changedPackages(
  { root, packages }: Workspace,
  files: readonly string[],
): Promise<Set<string>> {
  const prefix = (await gitOutput(root, ['rev-parse', '--show-prefix'])).replace(/\n$/, '');
  const tracked = await gitOutput(root, ['ls-files', '--', 'package.json', 'pnpm-workspace.yaml']);
  // Changes in a folder that git ignores would go unseen.
  if (tracked === '' && !files.includes(`${prefix}package.json`))
    throw new SelectAll('git does not track this workspace');

  const byFolder = new Map(
    [...packages.values()].map((pkg) => [path.posix.join(prefix, pkg.directory), pkg.name]),
  );
  const changed = new Set<string>();
  for (const file of files) {
    // A package inside another is part of both, and a submodule is listed as the folder itself.
    const parts = file.split('/');
    const owners = parts.flatMap((_, index) => byFolder.get(parts.slice(0, index + 1).join('/')) ?? []);
    for (const owner of owners) changed.add(owner);
    if (owners.length === 0 && !isInert(file.startsWith(prefix) ? file.slice(prefix.length) : file)) {
      throw new SelectAll(`${file} changed, which is outside every package`);
    }
  }
  return changed;
}

function withDependents({ packages }: Workspace, changed: ReadonlySet<string>): Set<string> {
  const dependents = new Map([...packages.keys()].map((name): [string, string[]] => [name, []]));
  for (const pkg of packages.values()) {
    for (const { name } of pkg.dependencies) dependents.get(name)?.push(pkg.name);
  }
  const reached = new Set(changed);
  for (const name of reached) dependents.get(name)?.forEach((dependent) => reached.add(dependent));
  return reached;
}
