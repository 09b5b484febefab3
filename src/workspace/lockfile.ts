// What a lockfile says of one dependency. A locked dependency stays fetched or linked, even where a fresh install
// would now choose otherwise. Yarn 1 and Bun decide from the manifests every time.
import path from 'node:path';
import { withParents } from '../system/paths';
import { fieldsOf, readFile, textOf, type Fields } from './files';
import { LOCKFILES, type Manager, type Project } from './project';

/**
 * Gives the folder that a package's dependency is linked to, or `false` if it is fetched from elsewhere.
 * Gives `undefined` when the lockfile has no entry that was made for this specifier.
 */
export type Locked = (directory: string, name: string, specifier: string) => string | false | undefined;

export const DEPENDENCY_FIELDS = [
  'peerDependencies',
  'devDependencies',
  'dependencies',
  'optionalDependencies',
] as const;

const PARSERS: Partial<Record<Manager, (text: string) => Locked | undefined>> = {
  npm: parseNpmLock,
  pnpm: parsePnpmLock,
  berry: parseBerryLock,
};

export function readLockfile({ root, manager }: Project): Locked {
  const parser = PARSERS[manager];
  for (const file of LOCKFILES[manager]) {
    const locked = parser && readFile(root, file, parser);
    if (locked) return locked;
  }
  return () => undefined;
}

function parseNpmLock(text: string): Locked | undefined {
  // npm installs from a lockfile with merge conflicts, and repairs it.
  if (text.includes('\n<<<<<<<')) return undefined;
  const entries = fieldsOf(fieldsOf(JSON.parse(text)).packages);
  const entry = (key: string): Fields => fieldsOf(entries[key === '.' ? '' : key]);
  return (directory, name, specifier) => {
    if (!DEPENDENCY_FIELDS.some((field) => fieldsOf(entry(directory)[field])[name] === specifier))
      return undefined;
    const key = [...withParents(directory), '.']
      .map((folder) => path.posix.join(folder, 'node_modules', name))
      .find((each) => each in entries);
    return key && (entry(key).link === true ? textOf(entry(key).resolved) : false);
  };
}

// pnpm and Yarn write their lockfiles in one fixed layout. Parsing megabytes of YAML would take seconds.
const IMPORTERS = /^importers:\r?\n(?:(?: .*)?\r?\n)*/gm;
const IMPORTER_OR_DEPENDENCY =
  /^ {2}(\S.*):\r?$|^ {6}(\S.*):\r?\n {8}specifier: (.*)\r?\n {8}version: (.*)/gm;

function parsePnpmLock(text: string): Locked {
  const unquote = (scalar: string): string => scalar.replace(/^(['"])(.*)\1$/, '$2');
  const links = new Map<string, string | false>();
  let directory = '.';
  for (const match of (text.match(IMPORTERS) ?? []).join('').matchAll(IMPORTER_OR_DEPENDENCY)) {
    const [, importer, name = '', specifier = '', version = ''] = match;
    if (importer !== undefined) {
      directory = unquote(importer);
      continue;
    }
    // A link starts at the importer, and an injected copy at the root, with its peers in brackets after it.
    const [, link, copy] = /^link:(.*)|^file:([^(]*)/.exec(unquote(version)) ?? [];
    const target = link === undefined ? (copy ?? false) : path.posix.join(directory, link);
    links.set([directory, unquote(name), unquote(specifier)].join('\n'), target);
  }
  return (...key) => links.get(key.join('\n'));
}

function parseBerryLock(text: string): Locked {
  const links = new Map<string, string | false>();
  const entries = text.matchAll(/^"(.+)":\r?\n {2}version: .*\r?\n {2}resolution: "(.+)"/gm);
  for (const [, descriptors = '', resolution = ''] of entries) {
    const target = /^@?[^@]+@workspace:(.*)/.exec(resolution)?.[1] ?? false;
    for (const descriptor of descriptors.split(', ')) links.set(descriptor, target);
  }
  return (_, name, specifier) => links.get(`${name}@npm:${specifier}`) ?? links.get(`${name}@${specifier}`);
}
