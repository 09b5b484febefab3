// `dagrun init`: writes a starting graph for each language that the project's root is set up for.
import fs from 'node:fs';
import path from 'node:path';
import { Document, isMap } from 'yaml';
import { ConfigError, messageOf } from '../../system/errors';
import type { Variables } from '../../system/variables';
import { linkWorkspace } from '../discover';
import { hasAny } from '../files';
import { findMembers } from '../members';
import { readProject } from '../project';
import { javascriptStarter } from './javascript';
import { goStarter, pythonStarter, readWorkflows, rustStarter } from './languages';
import { familyOf, INSTALL, type Starter, type StarterTask } from './starter';

const FILE = 'dagrun.yml';
const HEADER = '# `dagrun` runs these tasks, `dagrun plan` shows their order, and `dagrun ID` runs one.\n';
const LINE_WIDTH = 120;

type Tasks = Starter['tasks'];

/** Rejects with a `ConfigError` if the graph is not valid. */
type Load = (text: string) => Promise<unknown>;

export async function initGraphFile(
  root: string,
  env: Variables,
  load: Load,
): Promise<{ file: string; notes: string[] }> {
  const taken = [FILE, 'dagrun.yaml'].find((file) => hasAny(root, file));
  if (taken !== undefined)
    throw new ConfigError(`${taken} already exists, and init never overwrites a file.`);

  const project = hasAny(root, 'package.json', 'pnpm-workspace.yaml') ? readProject(root) : undefined;
  const workspace = project && linkWorkspace(project, findMembers(project), env);
  const js = project && workspace && javascriptStarter(project, workspace);
  const { tasks, notes } = combine(root, {
    js,
    go: goStarter(root),
    rust: rustStarter(root),
    python: pythonStarter(root),
  });
  notes.push(...settleOnDemand(tasks), ...missedInWorkflows(root, tasks, js?.scriptNames ?? []));
  // The project's own format check would otherwise fail on this very file.
  const usesPrettier = /prettier|oxfmt/.test(JSON.stringify(project?.manifest ?? {}));
  const header = `${HEADER}${usesPrettier ? '# prettier-ignore\n---\n' : ''}`;

  // `outputs` only help runs that cannot be observed, so a graph without them is better than one that is refused.
  const bare = render(new Map([...tasks].map(([id, task]) => [id, { ...task, outputs: [] }])));
  const ordered = separateOutputs(tasks);
  const full = render(tasks);
  const [problem, remaining] = await Promise.all([problemOf(load(full)), problemOf(load(bare))]);
  if (problem === undefined) notes.push(...ordered);
  else
    notes.push(
      remaining === undefined
        ? `No "outputs" were carried over. ${problem}`
        : `The graph needs an edit before it can run. ${remaining}`,
    );

  const file = path.join(root, FILE);
  try {
    fs.writeFileSync(file, header + (problem === undefined ? full : bare), { flag: 'wx' });
  } catch (error) {
    throw new ConfigError(`${FILE} cannot be written: ${messageOf(error)}`);
  }
  return { file, notes };
}

/** The first language keeps the plain ids. The others get their name in front, as in `go-test`. */
function combine(root: string, starters: Record<string, Starter | undefined>): Starter {
  if (!Object.values(starters).some(Boolean))
    throw new ConfigError(
      `There is no package.json, go.mod, go.work, Cargo.toml or pyproject.toml in ${root}.`,
    );
  const all: Starter = { tasks: new Map(), notes: [] };
  for (const [language, starter] of Object.entries(starters)) {
    const prefix = all.tasks.size === 0 ? '' : `${language}-`;
    for (const [id, task] of starter?.tasks ?? []) {
      const needs = task.needs && { needs: task.needs.map((need) => prefix + need) };
      all.tasks.set(prefix + id, { ...task, ...needs, ...(id === INSTALL && { 'on-demand': true }) });
    }
    all.notes.push(...(starter?.notes ?? []));
  }
  return all;
}

/** The given families, and all that they need. */
function withNeeds(tasks: Tasks, families: readonly string[]): Set<string> {
  const reached = new Set(families);
  for (const family of reached) {
    for (const [id, { needs = [] }] of tasks)
      if (familyOf(id) === family) needs.forEach((need) => reached.add(familyOf(need)));
  }
  return reached;
}

/** Leaves `on-demand` only on the installs, and on the tasks that a plain `dagrun` does not reach. */
function settleOnDemand(tasks: Tasks): string[] {
  const families = [...tasks].filter(([id]) => id === familyOf(id));
  const reached = withNeeds(
    tasks,
    families.filter(([, task]) => !task['on-demand']).map(([id]) => id),
  );
  // Only an install has `inputs`.
  const others = families.filter(([, task]) => !task.inputs);
  for (const [id, task] of others) task['on-demand'] = !reached.has(id);
  const waiting = others.filter(([id]) => !reached.has(id)).map(([id]) => id);
  const notes: string[] = [];
  if (waiting.length > 0)
    notes.push(`These are "on-demand", so they run only when named: ${waiting.join(', ')}.`);
  if (reached.size === 0) notes.push('No build or check was found. Add your tasks to the file.');
  return notes;
}

/** A note on the scripts that the project's workflows run, and a plain `dagrun` would not. */
function missedInWorkflows(root: string, tasks: Tasks, scriptNames: readonly string[]): string[] {
  const commands =
    readWorkflows(root).match(/^(?! *(#|-? ?name:)).*\b(npm|pnpm|yarn|bun|turbo|nx|lerna) .*/gm) ?? [];
  const words = new Set(commands.flatMap((command) => command.split(/[\s,="']+/)));
  const missed = [...words].filter(
    (word) => scriptNames.includes(word) && tasks.get(word)?.['on-demand'] !== false,
  );
  return missed.length === 0
    ? []
    : [`Your workflows run these, and a plain \`dagrun\` does not: ${missed.join(', ')}.`];
}

/**
 * The cache cannot tell whose files are whose when two tasks write into one folder at once. So the one with the
 * narrower glob waits for the other, or loses its `outputs` if it does not run by default. Gives notes on that.
 */
function separateOutputs(tasks: Tasks): string[] {
  const claims = [...tasks].flatMap(([id, task]) => {
    const { packages, needs = [], 'on-demand': onDemand } = tasks.get(familyOf(id)) ?? task;
    return (task.outputs ?? [])
      .filter((glob) => !glob.startsWith('!'))
      .map((glob) => {
        const folder = path.posix
          .join(packages ? 'package' : 'root', glob, '/')
          .replace(/[^/]*[*?{[(].*/, '');
        return { id, family: familyOf(id), task, needs, onDemand, glob, folder };
      });
  });
  claims.sort((a, b) => Number(a.onDemand) - Number(b.onDemand) || a.glob.length - b.glob.length);
  const notes = new Set<string>();
  for (const [index, { id, family, task, needs, onDemand, folder }] of claims.entries()) {
    for (const first of claims.slice(0, index)) {
      if (first.family === family || !(folder.startsWith(first.folder) || first.folder.startsWith(folder)))
        continue;
      const own = task.needs ?? needs;
      if (own.includes(first.family) || first.needs.includes(family)) continue;
      if (onDemand) task.outputs = [];
      else task.needs = [...own.filter((need) => need !== INSTALL), first.family];
      notes.add(
        `The outputs of ${first.id} and ${id} overlap, so ${id} ${onDemand ? 'lists none' : 'comes second'}.`,
      );
    }
  }
  return [...notes];
}

async function problemOf(loading: Promise<unknown>): Promise<string | undefined> {
  try {
    await loading;
    return undefined;
  } catch (error) {
    if (error instanceof ConfigError) return error.problems[0]?.message;
    throw error;
  }
}

/** One line for each task that fits on one. Those that run only when named come last. */
function render(tasks: Tasks): string {
  const rank = (id: string): number =>
    Number(tasks.get(familyOf(id))?.['on-demand'] === true && !tasks.get(id)?.inputs);
  const options = { singleQuote: true, lineWidth: 0, flowCollectionPadding: false };
  const sorted = [...tasks].sort(([a], [b]) => rank(a) - rank(b));
  const texts = sorted.map(([id, task]) => {
    const document = new Document(
      { [id]: writtenKeys(task, tasks.get(familyOf(id))) },
      { aliasDuplicateObjects: false },
    );
    const keys = document.get(id);
    if (!isMap(keys) || keys.items.length === 0) return '';
    for (const { value } of keys.items) Object.assign(value as object, { flow: true });
    const block = document.toString(options);
    keys.flow = true;
    const line = document.toString(options).replace(/: \{(.*)\}$/m, ': { $1 }');
    return line.length <= LINE_WIDTH ? line : block;
  });
  return texts.join('');
}

/** Leaves out each key that is empty or false, unless it overrides what the task's family has. */
function writtenKeys(task: StarterTask, family = task): Record<string, unknown> {
  const isSet = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : Boolean(value));
  const keys = Object.entries(task).filter(
    ([key, value]) => isSet(value) || isSet(family[key as keyof StarterTask]),
  );
  return Object.fromEntries(
    keys.map(([key, value]) => [key, key === 'needs' && task.needs?.length === 1 ? task.needs[0] : value]),
  );
}
