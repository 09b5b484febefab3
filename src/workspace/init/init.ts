// `dagrun init`: a starting graph from the project's scripts and its turbo.json.
import fs from 'node:fs';
import path from 'node:path';
import { Document, isMap, isScalar } from 'yaml';
import type { Variables } from '../../system/variables';
import { messageOf, ConfigError } from '../../system/errors';
import { linkWorkspace } from '../discover';
import { variablesOf, type Fields } from '../files';
import { findMembers } from '../members';
import type { Workspace } from '../../graph/workspace';
import { CONFIG_FILES, LOCKFILES, programOf, readProject, type Manager, type Project } from '../project';
import { INSTALL, ROOT_PREFIX, splitId, Starter, type Entry } from './starter';
import { readTurbo, type Definitions } from './turbo';

const FILE = 'dagrun.yml';

/** The scripts that are safe to run on every change, unlike `clean`, `format` or `deploy`. */
const USUAL_SCRIPTS = ['build', 'lint', 'typecheck', 'type-check', 'check-types', 'format:check', 'test'];

const FROZEN_INSTALLS: Readonly<Record<Manager, string>> = {
  npm: 'npm ci',
  pnpm: 'pnpm install --frozen-lockfile',
  yarn: 'yarn install --frozen-lockfile',
  berry: 'yarn install --immutable',
  bun: 'bun install --frozen-lockfile',
};

export function initGraphFile(root: string, env: Variables): { file: string; notes: string[] } {
  const taken = [FILE, 'dagrun.yaml'].find((file) => fs.existsSync(path.join(root, file)));
  if (taken !== undefined)
    throw new ConfigError(`${taken} already exists, and init never overwrites a file.`);

  const project = readProject(root);
  const workspace = linkWorkspace(project, findMembers(project), env);
  const scripts = variablesOf(project.manifest.scripts);
  const turbo = readTurbo(root, workspace.packages.values());
  const definitions = turbo ? ownedByRoot(turbo.tasks, workspace) : usualDefinitions(workspace, scripts);
  const command = (script: string): string => `${programOf(project.manager)} run ${script}`;
  const { entries, dropped } = new Starter(definitions, workspace, { scripts, command });

  const notes = [...(turbo?.dropped ?? []), ...dropped].map((what) => `Not carried over: ${what}.`);
  const unusual = markUnusual(entries);
  if (unusual.length > 0)
    notes.push(`These run only when named, as they are "on-demand": ${unusual.join(', ')}.`);
  if (entries.size === 0)
    notes.push(`No script is named ${USUAL_SCRIPTS.join(', ')}. Add your tasks to the file.`);
  else
    notes.push(
      'Nothing is cached yet. Give a task "cache: true" once its "outputs" list all that it writes.',
    );

  const file = path.join(root, FILE);
  try {
    fs.writeFileSync(file, render([[INSTALL, installEntry(project, entries.size > 0)], ...entries]), {
      flag: 'wx',
    });
  } catch (error) {
    throw new ConfigError(`${FILE} cannot be written: ${messageOf(error)}`);
  }
  return { file, notes };
}

/** Without packages, Turborepo's plain ids name the root's scripts. */
function ownedByRoot(definitions: Definitions, workspace: Workspace): Definitions {
  if (workspace.packages.size > 0) return definitions;
  return new Map([...definitions].map(([id, task]) => [ROOT_PREFIX + splitId(id).script, task]));
}

/** A root script counts only where no package has it, since it would otherwise do their work again. */
function usualDefinitions(workspace: Workspace, rootScripts: Variables): Definitions {
  const isReal = (text: string | undefined): boolean => !!text && !/no test specified|\bdagrun\b/.test(text);
  const packages = [...workspace.packages.values()];
  const ids = new Map<string, string>();
  for (const script of USUAL_SCRIPTS) {
    if (packages.some((pkg) => isReal(pkg.scripts[script]))) ids.set(script, script);
    else if (isReal(rootScripts[script])) ids.set(script, ROOT_PREFIX + script);
  }
  const build = ids.get('build');
  const dependsOn = (script: string): string[] => {
    if (build === undefined) return [];
    if (build === 'build') return [script === 'test' ? 'build' : '^build'];
    // In a workspace, even a linter may read what the other packages build.
    return script === 'test' || (script !== 'build' && packages.length > 0) ? [build] : [];
  };
  return new Map([...ids].map(([script, id]): [string, Fields] => [id, { dependsOn: dependsOn(script) }]));
}

/** Marks each task that is neither a usual one nor needed by one, and gives their ids. */
function markUnusual(entries: ReadonlyMap<string, Entry>): string[] {
  const familyOf = (id: string): string => splitId(id.replace(/^\^/, '')).script;
  const usual = new Set(USUAL_SCRIPTS.flatMap((script) => [script, `root-${script}`]));
  for (const family of usual) {
    for (const [id, { needs = [] }] of entries) {
      if (familyOf(id) === family) needs.forEach((need) => usual.add(familyOf(need)));
    }
  }
  const unusual = [...entries].filter(([id]) => id === familyOf(id) && !usual.has(id));
  for (const [, entry] of unusual) entry['on-demand'] = true;
  return unusual.map(([id]) => id);
}

function installEntry({ root, manager }: Project, needed: boolean): Entry {
  const exists = (file: string): boolean => fs.existsSync(path.join(root, file));
  const lockfiles = LOCKFILES[manager].filter(exists);
  const run = lockfiles.length > 0 ? FROZEN_INSTALLS[manager] : `${programOf(manager)} install`;
  const settings = [CONFIG_FILES[manager] ?? [], manager === 'yarn' ? '.yarnrc' : [], '.npmrc'].flat();
  const inputs = [
    ...lockfiles,
    ...settings,
    ...['patches', '.yarn/patches'].filter(exists).map((folder) => `${folder}/**`),
  ];
  return { run, inputs: [...inputs, '**/package.json'], ...(needed && { 'on-demand': true }) };
}

function render(entries: readonly [string, Entry][]): string {
  const document = new Document(new Map(entries), { aliasDuplicateObjects: false });
  document.commentBefore =
    ' `dagrun` runs these tasks, `dagrun plan` shows their order, and `dagrun ID` runs one.';
  const pairs = isMap(document.contents) ? document.contents.items : [];
  for (const [index, { key, value }] of pairs.entries()) {
    if (isScalar(key)) key.spaceBefore = index > 0;
    for (const field of isMap(value) ? value.items : []) Object.assign(field.value as object, { flow: true });
  }
  return document.toString({ flowCollectionPadding: false, singleQuote: true, lineWidth: 110 });
}
