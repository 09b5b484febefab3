// The package manager's settings, from wherever it looks for them.
import os from 'node:os';
import path from 'node:path';
import { parse as parseIni } from 'ini';
import type { Variables } from '../system/variables';
import { WINDOWS } from '../system/windows';
import { fieldsOf, readFile, type Fields } from './files';
import type { Project } from './project';
import { readYaml } from './yaml';

/** By name, in the form `script-shell`. */
export type Settings = ReadonlyMap<string, string>;

const SETTING_VARIABLE = /^(?:p?npm_config|yarn)_/i;

/** A later source wins: the user's files, the project's, then the environment. */
export function readSettings(project: Project, env: Variables, npmrc = readNpmrc(project, env)): Settings {
  const { root, manager } = project;
  const home = env.HOME ?? os.homedir();
  const sources: (Fields | undefined)[] = [];
  if (manager === 'pnpm') {
    const folder = pnpmConfigFolder(home, env);
    sources.push(readFile(folder, 'rc', parseIni), readYaml(folder, 'config.yaml'));
  }
  if (manager === 'berry') sources.push(readYaml(home, '.yarnrc.yml'));
  sources.push(npmrc);
  if (manager === 'yarn')
    sources.push(readFile(home, '.yarnrc', parseYarnrc), readFile(root, '.yarnrc', parseYarnrc));
  // The settings that matter here are written in TOML just as in an INI file.
  if (manager === 'bun') sources.push(fieldsOf(readFile(root, 'bunfig.toml', parseIni)?.install));
  sources.push(project.config);

  const settings = new Map<string, string>();
  for (const [name, value] of sources.flatMap((source) => Object.entries(source ?? {}))) {
    settings.set(name.replace(/[A-Z]/g, '-$&').toLowerCase(), String(value));
  }
  for (const name of Object.keys(env)) {
    const value = SETTING_VARIABLE.test(name) && env[name];
    if (!value) continue;
    settings.set(name.replace(SETTING_VARIABLE, '').replaceAll('_', '-').toLowerCase(), value);
  }
  return settings;
}

/** The user's .npmrc, with the project's over it. */
export function readNpmrc({ root, manager }: Project, env: Variables): Fields {
  if (manager === 'berry') return {};
  const user =
    env.npm_config_userconfig ?? env.NPM_CONFIG_USERCONFIG ?? path.join(env.HOME ?? os.homedir(), '.npmrc');
  return { ...readFile(root, user, parseIni), ...readFile(root, '.npmrc', parseIni) };
}

/** Only the names, from lines of the form `name value`. */
function parseYarnrc(text: string): Fields {
  return Object.fromEntries((text.match(/(?<=^"?)[\w.-]+/gm) ?? []).map((name) => [name, true]));
}

function pnpmConfigFolder(home: string, env: Variables): string {
  if (env.XDG_CONFIG_HOME) return path.join(env.XDG_CONFIG_HOME, 'pnpm');
  if (WINDOWS && env.LOCALAPPDATA) return path.join(env.LOCALAPPDATA, 'pnpm/config');
  return path.join(home, process.platform === 'darwin' ? 'Library/Preferences/pnpm' : '.config/pnpm');
}
