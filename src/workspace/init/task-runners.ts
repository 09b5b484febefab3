// The task definitions of Turborepo and Nx, in one form.
import path from 'node:path';
import { parse, printParseErrorCode, type ParseError } from 'jsonc-parser';
import type { Package } from '../../graph/workspace';
import { fieldsOf, readFile, stringsOf, textOf, type Fields } from '../files';

export interface RunnerTask {
  /** In Turborepo's spelling: `build`, `^build`, `web#build` or `//#build`. */
  readonly dependsOn?: readonly string[];
  /** From the package's folder. */
  readonly outputs?: readonly string[];
  readonly cache?: boolean;
  readonly persistent?: boolean;
}

export interface Runner {
  /** By id: `build`, `web#build` or `//#build`. What a package inherits is filled in. */
  readonly tasks: Map<string, RunnerTask>;
  /** The settings that have no counterpart in a graph. */
  readonly dropped: string[];
  /** Nx has targets that are not package scripts, from plugins or executors. Only Nx can run those. */
  hasOwnTargets: boolean;
}

/** Carried over, or not needed: the cache finds a task's variables and input files by itself. */
const KNOWN_TURBO_KEYS = new Set([
  ...['$schema', 'tasks', 'pipeline', 'extends', 'globalEnv', 'globalDependencies', 'ui', 'daemon'],
  ...['dependsOn', 'inputs', 'outputs', 'cache', 'env', 'description', 'persistent'],
]);

/** Has no tasks if the project uses neither. */
export function readRunner(root: string, packages: readonly Package[]): Runner {
  const runner: Runner = { tasks: new Map(), dropped: [], hasOwnTargets: false };
  const nx = readFile(root, 'nx.json', parseJsonc);
  const shared = readTurbo(root, '.', runner) ?? (nx && nxTasks(nx.targetDefaults, runner));
  if (!shared) return runner;
  runner.hasOwnTargets ||= Array.isArray(nx?.plugins) && nx.plugins.length > 0;
  for (const [id, task] of shared) runner.tasks.set(id, task);
  for (const { name, directory } of packages) {
    for (const [script, own] of readTurbo(root, directory, runner) ??
      (nx ? readNxProject(root, directory, runner) : [])) {
      const id = `${name}#${script}`;
      runner.tasks.set(id, extend(runner.tasks.get(id) ?? runner.tasks.get(script) ?? {}, own));
    }
  }
  return runner;
}

function readTurbo(root: string, directory: string, { dropped }: Runner): [string, RunnerTask][] | undefined {
  for (const file of ['turbo.json', 'turbo.jsonc'].map((name) => path.posix.join(directory, name))) {
    const config = readFile(root, file, parseJsonc);
    if (!config) continue;
    const tasks = Object.entries(fieldsOf(config.tasks ?? config.pipeline));
    const unknownKeys = (fields: unknown): string[] =>
      Object.keys(fieldsOf(fields)).filter((key) => !KNOWN_TURBO_KEYS.has(key));
    dropped.push(
      ...unknownKeys(config).map((key) => `"${key}" in ${file}`),
      ...(stringsOf(config.extends).some((name) => name !== '//') ? [`"extends" in ${file}`] : []),
      ...tasks.flatMap(([id, task]) => unknownKeys(task).map((key) => `"${key}" of ${id} in ${file}`)),
    );
    // In the root's file, a task without `dependsOn` waits for nothing.
    return tasks.map(([id, task]) => [
      id,
      taskOf({ ...(directory === '.' && { dependsOn: [] }), ...fieldsOf(task) }),
    ]);
  }
  return undefined;
}

function readNxProject(root: string, directory: string, runner: Runner): [string, RunnerTask][] {
  const [manifest, project] = ['package.json', 'project.json'].map((name) =>
    readFile(root, `${directory}/${name}`, parseJsonc),
  );
  return nxTasks({ ...fieldsOf(fieldsOf(manifest?.nx).targets), ...fieldsOf(project?.targets) }, runner);
}

function nxTasks(targets: unknown, runner: Runner): [string, RunnerTask][] {
  return Object.entries(fieldsOf(targets)).map(([name, value]) => {
    const { dependsOn, outputs, cache, continuous, executor, command } = fieldsOf(value);
    if ((executor ?? command) !== undefined && executor !== 'nx:run-script') runner.hasOwnTargets = true;
    const fields = {
      dependsOn: Array.isArray(dependsOn) ? dependsOn.flatMap(nxDependency) : undefined,
      // A path with no placeholder starts at the workspace's root.
      outputs:
        outputs &&
        stringsOf(outputs).map((glob) =>
          glob.replace(/^(!?)(?=[\w.])/, '$1{workspaceRoot}/').replace('{projectRoot}/', ''),
        ),
    };
    return [name, taskOf({ ...fields, cache, persistent: continuous })];
  });
}

function nxDependency(entry: unknown): string[] {
  if (typeof entry === 'string') return [entry];
  const { target, projects, dependencies } = fieldsOf(entry);
  const name = textOf(target) ?? '';
  if (dependencies === true || projects === 'dependencies') return [`^${name}`];
  if (projects === undefined || projects === 'self') return [name];
  return stringsOf([projects].flat()).map((project) => `${project}#${name}`);
}

/** Has only the keys that are written, so that a package's task can be laid over the shared one. */
function taskOf({ dependsOn, outputs, cache, persistent }: Fields): RunnerTask {
  return {
    ...(dependsOn !== undefined && { dependsOn: stringsOf(dependsOn) }),
    ...(outputs !== undefined && { outputs: stringsOf(outputs) }),
    ...(typeof cache === 'boolean' && { cache }),
    ...(typeof persistent === 'boolean' && { persistent }),
  };
}

/** A package's own task replaces the shared one key by key, and may splice a shared list into its own. */
function extend(shared: RunnerTask, own: RunnerTask): RunnerTask {
  const spliced = (key: 'dependsOn' | 'outputs'): readonly string[] | undefined =>
    own[key]?.flatMap((item) =>
      item === '$TURBO_EXTENDS$' || item === '...' ? (shared[key] ?? []) : item,
    ) ?? shared[key];
  return { ...shared, ...own, dependsOn: spliced('dependsOn'), outputs: spliced('outputs') };
}

function parseJsonc(text: string): Fields {
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true });
  const [first] = errors;
  if (!first) return fieldsOf(value);
  throw new Error(
    `${printParseErrorCode(first.error)} on line ${text.slice(0, first.offset).split('\n').length}`,
  );
}
