// When a script has to be left to its package manager, because running it directly could differ.
import fs from 'node:fs';
import path from 'node:path';
import type { Variables } from '../../system/variables';
import { WINDOWS } from '../../system/windows';
import { fieldsOf } from '../files';
import type { Member, Project } from '../project';
import { findProgram } from '../../system/programs';
import type { Settings } from '../settings';
import type { Tools } from './tools';
import { binsOf } from './variables';

/**
 * Settings that change how a script starts. Which of their sources count differs between versions, so the
 * package manager gets the script if any source has one, and is left to decide.
 */
const STARTING_SETTINGS = [
  'script-shell',
  'shell-emulator',
  'node-options',
  'use-node-version',
  'modules-dir',
  'prefer-symlinked-executables',
  'enable-global-virtual-store',
  'shared-workspace-lockfile',
  'sync-injected-deps-after-scripts',
  '--modules-folder',
  'env',
  'plugins',
  'inject-environment-files',
];

const ROOT_FILES = ['.pnp.cjs', '.pnp.js', '.env.yarn'];

/** Settings of the package's own, or an addon that needs the node-gyp that comes with the package manager. */
const PACKAGE_FILES = ['.npmrc', '.yarnrc', '.yarnrc.yml', 'binding.gyp'];

export interface Start {
  readonly project: Project;
  readonly member: Member;
  readonly tools: Tools;
  readonly settings: Settings;
  /** The script and its hooks. */
  readonly texts: readonly string[];
  readonly bins: readonly string[];
  /** The task's environment, and what the script would get from us on top. */
  readonly env: Variables;
  readonly added: Variables;
}

export function needsManager(start: Start): boolean {
  const { project, member, tools, settings, texts } = start;
  const { root, manager } = project;
  if (manager === 'bun' || (manager === 'pnpm' && tools.major < 9)) return true;
  return (
    STARTING_SETTINGS.some((name) => settings.has(name)) ||
    (texts.length > 1 && mayDropHooks(settings)) ||
    holdsAny(root, ROOT_FILES) ||
    holdsAny(path.join(root, member.directory), PACKAGE_FILES) ||
    'executionEnv' in fieldsOf(member.manifest.pnpm) ||
    texts.some((text) => text.includes('node-gyp') || readsMissingVariable(text, start)) ||
    (manager === 'berry' && (settings.get('node-linker') !== 'node-modules' || !isPlainForYarn(start)))
  );
}

function holdsAny(folder: string, names: readonly string[]): boolean {
  return names.some((name) => fs.existsSync(folder + path.sep + name));
}

function mayDropHooks(settings: Settings): boolean {
  return settings.has('ignore-scripts') || (settings.get('enable-pre-post-scripts') ?? 'true') !== 'true';
}

/** Package managers also export their defaults, such as `npm_config_cache`, which only they know. */
function readsMissingVariable(text: string, { env, added }: Start): boolean {
  const names = text.match(/\b(?:npm_(?:config|package)_\w+|BERRY_BIN_FOLDER)\b(?!=)/g) ?? [];
  return names.some((name) => !(name in env || name in added));
}

/**
 * Yarn 2+ has a shell of its own, and offers only the programs of a package's declared dependencies.
 * Plain words joined by `&&` mean the same in `sh`, if each program is the one that Yarn would start.
 */
function isPlainForYarn({ member, texts, bins, env }: Start): boolean {
  const { dependencies, devDependencies } = member.manifest;
  const declared = { ...fieldsOf(dependencies), ...fieldsOf(devDependencies) };
  const isSameProgram = (word: string): boolean => {
    if (word === 'run' || word in binsOf(member.manifest)) return false;
    const link = bins.map((bin) => path.join(bin, word)).find((file) => fs.existsSync(file));
    if (link === undefined) return findProgram(word, env) !== undefined;
    const owner = /.*\/node_modules\/((?:@[^/]+\/)?[^/]+)\//.exec(fs.realpathSync.native(link))?.[1];
    return owner !== undefined && Object.hasOwn(declared, owner);
  };
  return (
    !WINDOWS &&
    texts
      .flatMap((text) => text.split('&&'))
      .every((command) => {
        const word = /^ *([\w.-]+)(?: [\w@%+=:,./ -]*)?$/.exec(command)?.[1];
        return word !== undefined && isSameProgram(word);
      })
  );
}
