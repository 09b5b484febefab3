// dagrun starts most scripts itself, which is quicker. These are the cases where that could give another result.
import fs from 'node:fs';
import path from 'node:path';
import type { Variables } from '../../system/variables';
import { WINDOWS } from '../../system/windows';
import { fieldsOf, hasAny } from '../files';
import type { Member, Project } from '../project';
import { findProgram } from '../../system/programs';
import type { Settings } from '../settings';
import { binsOf, type Tools } from './environment';

/**
 * Settings that change how a script starts. Versions differ on which files they read, so the package manager
 * runs the script if any file or variable has one of them.
 */
const SCRIPT_SETTINGS = [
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

/** Plug'n'Play, and the variables that Yarn loads. */
const ROOT_FILES = ['.pnp.cjs', '.pnp.js', '.env.yarn'];

/** Settings of the package's own, or an addon that needs the node-gyp that comes with the package manager. */
const PACKAGE_FILES = ['.npmrc', '.yarnrc', '.yarnrc.yml', 'binding.gyp'];

interface ScriptContext {
  readonly project: Project;
  readonly member: Member;
  readonly tools: Tools;
  readonly settings: Settings;
  /** The script and its hooks. */
  readonly texts: readonly string[];
  readonly bins: readonly string[];
  /** The task's environment. */
  readonly env: Variables;
  /** What dagrun would add to it. */
  readonly added: Variables;
}

export function needsManager(context: ScriptContext): boolean {
  const { project, member, tools, settings, texts } = context;
  const { root, manager } = project;
  if (manager === 'bun' || (manager === 'pnpm' && tools.major < 9)) return true;
  return (
    SCRIPT_SETTINGS.some((name) => settings.has(name)) ||
    (texts.length > 1 && maySkipHooks(settings)) ||
    hasAny(root, ...ROOT_FILES) ||
    hasAny(path.join(root, member.directory), ...PACKAGE_FILES) ||
    'executionEnv' in fieldsOf(member.manifest.pnpm) ||
    texts.some((text) => text.includes('node-gyp') || readsMissingVariable(text, context)) ||
    (manager === 'berry' && (settings.get('node-linker') !== 'node-modules' || !isPlainForYarn(context)))
  );
}

function maySkipHooks(settings: Settings): boolean {
  return settings.has('ignore-scripts') || (settings.get('enable-pre-post-scripts') ?? 'true') !== 'true';
}

/** Package managers also export their defaults, such as `npm_config_cache`, which only they know. */
function readsMissingVariable(text: string, { env, added }: ScriptContext): boolean {
  const names = text.match(/\b(?:npm_(?:config|package)_\w+|BERRY_BIN_FOLDER)\b(?!=)/g) ?? [];
  return names.some((name) => !(name in env || name in added));
}

/**
 * Yarn 2+ has a shell of its own, and offers only the programs of a package's declared dependencies.
 * Plain words joined by `&&` mean the same in `sh`, if each program is the one that Yarn would start.
 */
function isPlainForYarn({ member, texts, bins, env }: ScriptContext): boolean {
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
