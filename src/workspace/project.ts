// The root of a JavaScript project, and which package manager it uses.
import { ConfigError } from '../system/errors';
import { fieldsOf, hasAny, readFile, readJson, textOf, type Fields } from './files';
import { readYaml } from './yaml';

/** `yarn` is Yarn 1, and `berry` is every later Yarn. */
export type Manager = 'npm' | 'pnpm' | 'yarn' | 'berry' | 'bun';

export interface Project {
  readonly root: string;
  readonly manifest: Fields;
  readonly manager: Manager;
  /** The package manager's version, where the manifest pins it. */
  readonly pinned?: string;
  /** pnpm-workspace.yaml or .yarnrc.yml, for the managers that have one. */
  readonly config: Fields;
}

/** A folder with a manifest. */
export interface Member {
  readonly directory: string;
  readonly manifest: Fields;
}

export const LOCKFILES: Readonly<Record<Manager, readonly string[]>> = {
  npm: ['npm-shrinkwrap.json', 'package-lock.json'],
  pnpm: ['pnpm-lock.yaml'],
  yarn: ['yarn.lock'],
  berry: ['yarn.lock'],
  bun: ['bun.lock', 'bun.lockb'],
};

export const CONFIG_FILES: Readonly<Partial<Record<Manager, string>>> = {
  pnpm: 'pnpm-workspace.yaml',
  berry: '.yarnrc.yml',
};

export function programOf(manager: Manager): string {
  return manager === 'berry' ? 'yarn' : manager;
}

export function readProject(root: string): Project {
  const manifest = readJson(root, 'package.json');
  if (!manifest && !hasAny(root, 'pnpm-workspace.yaml')) {
    throw new ConfigError(
      `There is no package.json in ${root}, so there are no packages or scripts to find.`,
    );
  }
  const { name, pinned } = declaredManager(manifest ?? {});
  const program = name ?? programByFiles(root);
  const manager = program === 'yarn' && isBerry(root, pinned) ? 'berry' : program;
  const configFile = CONFIG_FILES[manager];
  const config = configFile === undefined ? undefined : readYaml(root, configFile);
  return { root, manifest: manifest ?? {}, manager, pinned, config: config ?? {} };
}

function declaredManager(manifest: Fields): { name?: Manager; pinned?: string } {
  const engine = fieldsOf([fieldsOf(manifest.devEngines).packageManager].flat()[0]);
  const declared =
    textOf(manifest.packageManager) ?? `${textOf(engine.name) ?? ''}@${textOf(engine.version) ?? ''}`;
  const [, name, pinned] = /^(npm|pnpm|yarn|bun)(?:$|@(\d+\.\d+\.\d+[^+\s]*)?)/.exec(declared) ?? [];
  return { name: name as Manager | undefined, pinned };
}

function programByFiles(root: string): Manager {
  const has = (file: string): boolean => hasAny(root, file);
  const locked = (['pnpm', 'yarn', 'npm', 'bun'] as const).find((manager) => LOCKFILES[manager].some(has));
  return locked ?? (has('pnpm-workspace.yaml') ? 'pnpm' : has('.yarnrc.yml') ? 'yarn' : 'npm');
}

function isBerry(root: string, pinned: string | undefined): boolean {
  if (pinned !== undefined) return !pinned.startsWith('1.');
  return (
    hasAny(root, '.yarnrc.yml') || readFile(root, 'yarn.lock', (text) => /^__metadata:/m.test(text)) === true
  );
}
