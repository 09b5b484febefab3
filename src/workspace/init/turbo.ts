// Turborepo's task definitions, from the root's turbo.json and each package's.
import path from 'node:path';
import { parse, printParseErrorCode, type ParseError } from 'jsonc-parser';
import { fieldsOf, readFile, stringsOf, type Fields } from '../files';
import type { Package } from '../../graph/workspace';

/** By id: `build`, `web#build` or `//#build`. Each is complete, with what it inherits filled in. */
export type Definitions = ReadonlyMap<string, Fields>;

export interface Turbo {
  readonly tasks: Definitions;
  /** What has no counterpart in a graph. */
  readonly dropped: readonly string[];
}

/** Carried over, or needless: a cached task's key covers every variable, and the files outside packages. */
const SETTLED = new Set([
  ...['$schema', 'tasks', 'pipeline', 'extends', 'globalEnv', 'globalDependencies', 'ui', 'daemon'],
  ...['dependsOn', 'outputs', 'cache', 'env', 'description', 'persistent'],
]);

export function readTurbo(root: string, packages: Iterable<Package>): Turbo | undefined {
  const dropped: string[] = [];
  const readTasks = (directory: string): [string, Fields][] | undefined => {
    for (const file of ['turbo.json', 'turbo.jsonc'].map((name) => path.posix.join(directory, name))) {
      const config = readFile(root, file, parseJsonc);
      if (!config) continue;
      const tasks = Object.entries(fieldsOf(config.tasks ?? config.pipeline));
      const unsettled = (fields: unknown): string[] =>
        Object.keys(fieldsOf(fields)).filter((key) => !SETTLED.has(key));
      dropped.push(
        ...unsettled(config).map((key) => `"${key}" in ${file}`),
        ...(stringsOf(config.extends).some((name) => name !== '//') ? [`"extends" in ${file}`] : []),
        ...tasks.flatMap(([id, task]) => unsettled(task).map((key) => `"${key}" of ${id} in ${file}`)),
      );
      return tasks.map(([id, task]) => [id, fieldsOf(task)]);
    }
    return undefined;
  };

  const rootTasks = readTasks('.');
  if (!rootTasks) return undefined;
  const tasks = new Map(rootTasks);
  for (const { name, directory } of packages) {
    for (const [script, task] of readTasks(directory) ?? []) {
      const id = `${name}#${script}`;
      tasks.set(id, extend(tasks.get(id) ?? tasks.get(script) ?? {}, task));
    }
  }
  return { tasks, dropped };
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

/** A package's own file replaces the root's keys one by one, and may splice the root's list into its own. */
function extend(base: Fields, own: Fields): Fields {
  const merged = { ...base, ...own };
  for (const key of ['dependsOn', 'outputs'].filter((each) => each in own)) {
    merged[key] = stringsOf(own[key]).flatMap((item) =>
      item === '$TURBO_EXTENDS$' ? stringsOf(base[key]) : item,
    );
  }
  return merged;
}
