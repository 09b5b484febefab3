// Which folders are workspace packages, and what each is called.
import path from 'node:path';
import picomatch from 'picomatch';
import { globSync } from 'tinyglobby';
import { ConfigError } from '../system/errors';
import { groupBy } from '../system/lists';
import { fieldsOf, readJson, stringsOf, textOf, type Fields } from './files';
import type { Manager, Member, Project } from './project';

export interface NamedMember extends Member {
  readonly name: string;
}

/** In the order of their folders. */
export function findMembers(project: Project): NamedMember[] {
  const { root, manager } = project;
  const found = new Map<string, Member>([['.', { directory: '.', manifest: project.manifest }]]);
  // Yarn 2+ lets a package list workspaces of its own. The loop also visits the entries that it adds.
  for (const parent of found.values()) {
    const patterns = manager === 'pnpm' ? stringsOf(project.config.packages) : patternsOf(parent.manifest);
    // Under Bun, an exclusion applies only to the patterns before it.
    const lists =
      manager === 'bun'
        ? patterns.map((pattern, index) => [
            pattern,
            ...patterns.slice(index + 1).filter((later) => later.startsWith('!')),
          ])
        : [patterns];
    for (const directory of lists.flatMap((list) => matchFolders(project, parent.directory, list))) {
      if (found.has(directory)) continue;
      found.set(directory, { directory, manifest: readJson(root, `${directory}/package.json`) ?? {} });
    }
    if (manager !== 'berry') break;
  }
  found.delete('.');
  const members = [...found.values()]
    // Yarn 1 ignores a package without a name or a version.
    .filter(({ manifest }) => manager !== 'yarn' || (textOf(manifest.name) && textOf(manifest.version)))
    .sort((a, b) => (a.directory < b.directory ? -1 : 1));
  return nameMembers(manager, members);
}

function patternsOf({ workspaces }: Fields): string[] {
  return stringsOf(fieldsOf(workspaces).packages ?? workspaces);
}

function matchFolders({ root, manager }: Project, parent: string, patterns: readonly string[]): string[] {
  const { include, exclude } = splitPatterns(manager, patterns);
  if (include.length === 0) return [];
  const manifest = manager === 'pnpm' ? 'package.{json,json5,yaml}' : 'package.json';
  const inside = (pattern: string): string => path.posix.join(pattern, manifest);
  const files = globSync(include.map(inside), {
    cwd: path.join(root, parent),
    ignore: [
      ...exclude.map(inside),
      '**/node_modules/**',
      ...(manager === 'pnpm' ? ['**/bower_components/**'] : []),
    ],
    expandDirectories: false,
  });
  const all = new Set(files);
  const other = files.find((file) => !all.has(file.replace(/\w+$/, 'json')));
  if (other !== undefined) throw new ConfigError(`${other} is not supported. Write it as package.json.`);
  return files.map((file) => path.posix.join(parent, path.posix.dirname(file)));
}

function splitPatterns(
  manager: Manager,
  patterns: readonly string[],
): { include: string[]; exclude: string[] } {
  const include: string[] = [];
  let exclude: string[] = [];
  for (const written of patterns) {
    const pattern = path.posix.join('.', written.replace(/^!/, '').replaceAll('\\', '/'), '.');
    if (written.startsWith('!')) {
      // Yarn 1 has no exclusions.
      if (manager !== 'yarn') exclude.push(pattern);
      continue;
    }
    include.push(pattern);
    // Under npm, a pattern cancels each earlier exclusion that covers it.
    if (manager === 'npm') exclude = exclude.filter((excluded) => !picomatch.isMatch(pattern, excluded));
  }
  return { include, exclude };
}

function nameMembers(manager: Manager, members: readonly Member[]): NamedMember[] {
  const nameOf = ({ directory, manifest }: Member): string =>
    textOf(manifest.name) ?? (manager === 'npm' ? nameFromFolder(directory) : directory);
  const byName = groupBy(members, nameOf);
  for (const [name, [first, second]] of byName) {
    if (!second || manager === 'pnpm') continue;
    throw new ConfigError(
      `Two workspace packages are named "${name}": ${first.directory} and ${second.directory}. Rename one.`,
    );
  }
  return members.map((member) => ({
    ...member,
    name: byName.get(nameOf(member))?.length === 1 ? nameOf(member) : member.directory,
  }));
}

/** The last folder, with the one before it if that is a scope. */
function nameFromFolder(directory: string): string {
  const parts = directory.split('/');
  return parts.slice(parts.at(-2)?.startsWith('@') ? -2 : -1).join('/');
}
