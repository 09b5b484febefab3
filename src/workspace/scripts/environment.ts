// The environment that a package manager gives to a script.
import fs from 'node:fs';
import path from 'node:path';
import { findProgram } from '../../system/programs';
import type { Variables } from '../../system/variables';
import { variableName } from '../../system/windows';
import { readJson, textOf, variablesOf, type Fields } from '../files';
import { programOf, type Manager, type Member, type Project } from '../project';

/** The Node and the package manager on a task's PATH, found without starting either. */
export interface Tools {
  readonly node?: string;
  /** The package manager's program, with links and shims followed. */
  readonly program?: string;
  readonly version?: string;
  /** Infinity if the version is unknown, so that it is treated as the newest. */
  readonly major: number;
}

export function findTools(project: Project, env: Variables): Tools {
  const [node, found] = ['node', programOf(project.manager)].map((name) => {
    const file = findProgram(name, env);
    return file && fs.realpathSync.native(file);
  });
  const installed = found ? installedPackage(project, found) : undefined;
  // pnpm and Yarn switch to the version that the project pins, and npm does not.
  const { pinned } = project;
  const version = project.manager === 'npm' ? (installed?.version ?? pinned) : (pinned ?? installed?.version);
  // Scripts run `node $npm_execpath`, so on Windows it has to be the script behind `npm.cmd`.
  const program = found && /\.(cmd|bat)$/i.test(found) ? (installed?.script ?? found) : found;
  return { node, program, version, major: version ? parseInt(version) : Infinity };
}

/** The program lies in its package or one folder down, or is a shim in a `.bin` folder or beside `node_modules`. */
export function installedPackage(
  { manager }: Pick<Project, 'manager'>,
  program: string,
): { version?: string; script?: string } | undefined {
  const name = manager === 'berry' ? '@yarnpkg/cli-dist' : manager;
  for (const place of ['.', '..', `../${name}`, `node_modules/${name}`]) {
    const folder = path.join(program, '..', place);
    const manifest = readJson('.', path.join(folder, 'package.json'));
    if (manifest?.name !== name) continue;
    const script = variablesOf(manifest.bin)[programOf(manager)];
    return { version: textOf(manifest.version), script: script && path.join(folder, script) };
  }
  return undefined;
}

/** `npm_package_*` and the other variables that every script of a package gets. */
export function packageVariables({ root, manager }: Project, member: Member, tools: Tools): Variables {
  const folder = path.join(root, member.directory);
  const node = tools.node === process.execPath ? process.version : '?';
  const agent = `${programOf(manager)}/${tools.version ?? '?'}${manager === 'npm' ? '' : ' npm/?'}`;
  const variables = flatten(exportedFields(manager, member.manifest, tools.major), manager);
  variables.INIT_CWD = folder;
  variables.npm_config_user_agent = `${agent} node/${node} ${process.platform} ${process.arch}`;
  if (tools.program) variables.npm_execpath = tools.program;
  if (tools.node) variables.NODE = variables.npm_node_execpath = tools.node;
  if (manager !== 'yarn') variables.npm_package_json = path.join(folder, 'package.json');
  if (manager === 'npm') {
    variables.npm_command = tools.major >= 11 ? 'run' : 'run-script';
    variables.npm_config_local_prefix = root;
  } else if (manager === 'pnpm') {
    variables.npm_command = 'run-script';
    variables.PNPM_SCRIPT_SRC_DIR = folder;
    // Otherwise a script that calls pnpm may start an install, beside the tasks that are running.
    variables.pnpm_config_verify_deps_before_run = 'false';
  } else if (manager === 'yarn') {
    variables.YARN_WRAP_OUTPUT = 'false';
  } else {
    variables.PROJECT_CWD = root;
  }
  return variables;
}

/** Credentials, and the settings that would change what a nested `npm run` selects. */
const UNEXPORTED = /^[/@_]|^(key|cert|workspaces?|include-workspace-root|if-present)$/;

/** The entries of .npmrc as `npm_config_*`, except those that the environment already sets. */
export function npmrcVariables({ manager }: Project, tools: Tools, npmrc: Fields, env: Variables): Variables {
  const variables: Record<string, string> = {};
  if (manager === 'pnpm' && tools.major >= 11) return variables;
  for (const [key, value] of Object.entries(npmrc)) {
    const name = `npm_config_${key.replaceAll('-', '_').toLowerCase()}`;
    if (UNEXPORTED.test(key) || typeof value === 'object' || name in env || name.toUpperCase() in env)
      continue;
    const text = typeof value === 'string' ? value : value === true ? 'true' : '';
    variables[name] = text.replace(/\$\{(\w+)\}/g, (whole, variable: string) => env[variable] ?? whole);
  }
  return variables;
}

function exportedFields(manager: Manager, manifest: Fields, major: number): Fields {
  const { name, version, config, engines, bin } = manifest;
  if (manager === 'berry') return { name: name ?? '', version: version ?? '' };
  if (manager === 'npm') return { name, version, config, engines, bin: binsOf(manifest) };
  if (manager === 'yarn') return { ...manifest, bin: binsOf(manifest) };
  return major < 10 ? manifest : { name, version, config, engines, bin };
}

/** A manifest's programs by name. A lone path is named after the package. */
export function binsOf({ name, bin }: Fields): Variables {
  const bins = typeof bin === 'string' ? { [textOf(name) ?? '']: bin } : variablesOf(bin);
  return Object.fromEntries(
    Object.entries(bins).map(([program, file]) => [path.posix.basename(program), path.posix.normalize(file)]),
  );
}

/** `{ config: { port: 80 } }` becomes `npm_package_config_port=80`. The managers differ on null, false and line breaks. */
function flatten(fields: Fields, manager: Manager): Record<string, string> {
  const variables: Record<string, string> = {};
  const pending: [string, unknown][] = [['npm_package', fields]];
  for (const [name, value] of pending) {
    if (typeof value === 'object' && value !== null) {
      for (const [key, inner] of Object.entries(value)) {
        if (manager === 'npm') pending.push([`${name}_${key}`, inner]);
        else if (!key.startsWith('_') && key !== 'readme')
          pending.push([`${name}_${key.replace(/\W/g, '_')}`, inner]);
      }
    } else if (manager === 'npm' && value === false) {
      variables[name] = '';
    } else if (value === null) {
      if (manager !== 'yarn') variables[name] = '';
    } else if (value !== undefined) {
      const plain = typeof value === 'string' && (manager === 'npm' || !value.includes('\n'));
      variables[name] = plain ? value : JSON.stringify(value);
    }
  }
  return variables;
}

/** npm looks in every folder above the package, and the others only in the package and the root. */
export function binFolders({ root, manager }: Project, directory: string): string[] {
  let folder = path.join(root, directory);
  const folders = [folder];
  if (manager !== 'npm') folders.push(root);
  while (manager === 'npm' && folder !== path.dirname(folder)) folders.push((folder = path.dirname(folder)));
  return folders.map((each) => path.join(each, 'node_modules', '.bin'));
}

export function prependPath(env: Variables, folders: readonly string[]): Variables {
  const name = variableName(env, 'PATH');
  return { ...env, [name]: [...folders, env[name]].filter(Boolean).join(path.delimiter) };
}
