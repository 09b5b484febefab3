// The variables that a task sees: the run's, then its ancestors' exports in graph order, then its own.
import path from 'node:path';
import type { Graph } from '../graph/graph';
import type { Scope, Task } from '../graph/model';
import type { Variables } from '../system/variables';
import { NO_VALUES, type Values } from './values';
import { variableName } from '../system/windows';

/** Linux refuses to start a process with a longer `NAME=value`. */
const MAX_VARIABLE_BYTES = 131_071;
const BUILT_IN = /^(GITHUB_(?!TOKEN$)|RUNNER_|DAGRUN_EVENTS$)/;

function withVariables(env: Variables, more: Variables): Record<string, string> {
  const merged = { ...env };
  for (const [name, value] of Object.entries(more)) merged[variableName(merged, name)] = value;
  return merged;
}

export function withoutVariables(env: Variables, names: readonly string[]): Variables {
  const dropped = new Set(names.map((name) => variableName(env, name)));
  return Object.fromEntries(Object.entries(env).filter(([name]) => !dropped.has(name)));
}

/** The runner lets no step set NODE_OPTIONS for the others. */
export function isBlockedExport(name: string): boolean {
  return name.toUpperCase() === 'NODE_OPTIONS';
}

/**
 * Merges what several tasks export. The later task wins, and a repeated folder moves to its last place.
 * @param base as on the runner, its built-in variables cannot be overwritten
 */
export function mergeExports(all: readonly Values[], base: Variables): Pick<Values, 'env' | 'path'> {
  const entries = all
    .flatMap(({ env }) => Object.entries(env))
    .filter(([name]) => !isBlockedExport(name) && !(BUILT_IN.test(name) && name in base));
  const folders = all.flatMap((values) => values.path).reverse();
  return { env: Object.fromEntries(entries), path: [...new Set(folders)].reverse() };
}

export class Environments {
  /** What every task sees. */
  readonly base: Variables;
  /** What a task sees only if its `env` asks for it. */
  private readonly hidden: Variables;
  private readonly values = new Map<string, Values>();
  /** By task, those of its ancestors that export something. */
  private readonly exporters = new Map<string, Set<Task>>();
  private readonly order: ReadonlyMap<Task, number>;

  constructor(
    private readonly graph: Graph,
    env: Variables,
    secrets: readonly string[],
    withheld: Variables = {},
  ) {
    this.base = withoutVariables(env, secrets);
    this.hidden = { ...withheld, ...withoutVariables(env, Object.keys(this.base)) };
    this.order = new Map(graph.ordered.map((task, index) => [task, index]));
  }

  valuesOf(id: string): Values {
    return this.values.get(id) ?? NO_VALUES;
  }

  record(task: Task, values: Values): void {
    this.values.set(task.id, values);
    if (values.path.length === 0 && Object.keys(values.env).length === 0) return;
    for (const id of this.graph.withDescendants([task.id])) {
      if (id !== task.id) this.exporters.set(id, (this.exporters.get(id) ?? new Set<Task>()).add(task));
    }
  }

  /** The `env` of the task's expressions. It has the hidden variables too, since this is how a task asks for one. */
  context(task: Task): Variables {
    const literal = Object.entries(task.env).filter(
      (entry): entry is [string, string] => typeof entry[1] === 'string',
    );
    return {
      ...this.base,
      ...this.hidden,
      ...this.inherited(task, () => true).env,
      ...Object.fromEntries(literal),
    };
  }

  /** Throws if an expression fails, or if no process could be given the result. */
  of(task: Task, scope: Scope, from: (ancestor: Task) => boolean = () => true): Variables {
    const inherited = this.inherited(task, from);
    const added: Record<string, string> = { ...inherited.env };
    for (const [name, value] of Object.entries(task.env)) {
      added[name] = typeof value === 'string' ? value : value.text(scope);
    }
    for (const [name, value] of Object.entries(added)) checkVariable(name, value);

    const env = withVariables(this.base, { ...added, DAGRUN_TASK: task.id });
    if (inherited.path.length > 0) {
      const name = variableName(env, 'PATH');
      env[name] = [...inherited.path.toReversed(), env[name] ?? []].flat().join(path.delimiter);
    }
    return env;
  }

  private inherited(task: Task, from: (ancestor: Task) => boolean): Pick<Values, 'env' | 'path'> {
    const exporters = this.exporters.get(task.id);
    if (!exporters) return NO_VALUES;
    const sorted = [...exporters]
      .filter(from)
      .sort((a, b) => (this.order.get(a) ?? 0) - (this.order.get(b) ?? 0));
    const exported = sorted.map(({ id }) => this.valuesOf(id));
    return mergeExports(exported, this.base);
  }
}

function checkVariable(name: string, value: string): void {
  const entry = `${name}=${value}`;
  if (entry.includes('\0')) throw new Error(`the variable ${name} holds a NUL character`);
  if (process.platform === 'linux' && Buffer.byteLength(entry) > MAX_VARIABLE_BYTES) {
    throw new Error(`the variable ${name} is over the system's limit of 128 KiB; pass it in a file`);
  }
}
