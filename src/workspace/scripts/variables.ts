// The variables that a package manager gives to every script of a package.
import path from 'node:path';
import type { Variables } from '../../system/variables';
import { textOf, variablesOf, type Fields } from '../files';
import { programOf, type Manager, type Member, type Project } from '../project';
import type { Tools } from './tools';

type Draft = Record<string, string>;

/** All but PATH, the settings, and the script's own name and text. */
export function packageVariables({ root, manager }: Project, member: Member, tools: Tools): Variables {
  const folder = path.join(root, member.directory);
  const node = tools.node === process.execPath ? process.version : '?';
  const agent = `${programOf(manager)}/${tools.version ?? '?'}${manager === 'npm' ? '' : ' npm/?'}`;
  const draft = flatten(exportedFields(manager, member.manifest, tools.major), manager);
  draft.INIT_CWD = folder;
  draft.npm_config_user_agent = `${agent} node/${node} ${process.platform} ${process.arch}`;
  if (tools.program) draft.npm_execpath = tools.program;
  if (tools.node) draft.NODE = draft.npm_node_execpath = tools.node;
  if (manager !== 'yarn') draft.npm_package_json = path.join(folder, 'package.json');
  if (manager === 'npm') {
    draft.npm_command = tools.major >= 11 ? 'run' : 'run-script';
    draft.npm_config_local_prefix = root;
  } else if (manager === 'pnpm') {
    draft.npm_command = 'run-script';
    draft.PNPM_SCRIPT_SRC_DIR = folder;
    // Otherwise a script that calls pnpm may start an install, beside the tasks that are running.
    draft.pnpm_config_verify_deps_before_run = 'false';
  } else if (manager === 'yarn') {
    draft.YARN_WRAP_OUTPUT = 'false';
  } else {
    draft.PROJECT_CWD = root;
  }
  return draft;
}

/** Credentials, and the settings that would change what a nested `npm run` selects. */
const UNEXPORTED = /^[/@_]|^(key|cert|workspaces?|include-workspace-root|if-present)$/;

/** The entries of .npmrc that the environment does not already overrule. */
export function npmrcVariables({ manager }: Project, tools: Tools, npmrc: Fields, env: Variables): Variables {
  const draft: Draft = {};
  if (manager === 'pnpm' && tools.major >= 11) return draft;
  for (const [key, value] of Object.entries(npmrc)) {
    const name = `npm_config_${key.replaceAll('-', '_').toLowerCase()}`;
    if (UNEXPORTED.test(key) || typeof value === 'object' || name in env || name.toUpperCase() in env)
      continue;
    const text = typeof value === 'string' ? value : value === true ? 'true' : '';
    draft[name] = text.replace(/\$\{(\w+)\}/g, (whole, variable: string) => env[variable] ?? whole);
  }
  return draft;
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

function flatten(fields: Fields, manager: Manager): Draft {
  const draft: Draft = {};
  const pending: [string, unknown][] = [['npm_package', fields]];
  for (const [name, value] of pending) {
    if (typeof value === 'object' && value !== null) {
      for (const [key, inner] of Object.entries(value)) {
        if (manager === 'npm') pending.push([`${name}_${key}`, inner]);
        else if (!key.startsWith('_') && key !== 'readme')
          pending.push([`${name}_${key.replace(/\W/g, '_')}`, inner]);
      }
    } else if (manager === 'npm' && value === false) {
      draft[name] = '';
    } else if (value === null) {
      if (manager !== 'yarn') draft[name] = '';
    } else if (value !== undefined) {
      const plain = typeof value === 'string' && (manager === 'npm' || !value.includes('\n'));
      draft[name] = plain ? value : JSON.stringify(value);
    }
  }
  return draft;
}
