// What the rest of dagrun knows of a graph. Matrices, groups and packages are already expanded,
// and every id in a task names another plain task.
import type { Variables } from '../system/variables';

export type JobResult = 'success' | 'failure' | 'cancelled' | 'skipped';

/** What an expression can see of the run, at the moment its task's needs have finished. */
export interface Scope {
  task(id: string): { readonly result: JobResult; readonly outputs: Variables };
  readonly env: Variables;
  readonly status: { readonly success: boolean; readonly failure: boolean; readonly cancelled: boolean };
}

export interface Expression {
  readonly source: string;
  /** The ancestors whose result or outputs it reads. */
  readonly reads: readonly string[];
  /** Whether it calls a status function, and so may hold after a failure or a cancellation. */
  readonly checksStatus: boolean;
  /** As a condition. Without a status function, `success()` is implied. Throws if it cannot be evaluated. */
  holds(scope: Scope): boolean;
  /** As the value of a variable. Throws if it cannot be evaluated. */
  text(scope: Scope): string;
}

export type Probe =
  | { readonly kind: 'port'; readonly port: number }
  | { readonly kind: 'url'; readonly url: string }
  | { readonly kind: 'log'; readonly text: string }
  | { readonly kind: 'run'; readonly script: string };

export interface Service {
  /** Without a probe, a service is ready once it has started. */
  readonly probe?: Probe;
  readonly timeoutMs: number;
}

export interface Retry {
  /** Attempts after the first. */
  readonly count: number;
  readonly delayMs: number;
  /** What the delay is multiplied by after each attempt. */
  readonly backoff: number;
}

/** A `max-parallel` shared by the members of a matrix, a group or a package task. */
export interface Limit {
  readonly name: string;
  readonly size: number;
}

export interface Chunk {
  readonly lines?: number;
  readonly timeMs?: number;
  readonly overlap: number;
  /** The task's `max-parallel`: batches that may run at once. */
  readonly parallel?: number;
}

export interface CacheOptions {
  readonly upstream: 'sources' | 'outputs';
  readonly ignoreEnv: readonly string[];
  readonly values: boolean;
}

export interface Task {
  readonly id: string;
  readonly name: string;
  /** The id of the matrix, `for-each` or package task that this one is a member of. */
  readonly family?: string;
  readonly needs: readonly string[];

  /** A task with neither `run` nor `script` is a join: it starts no process. */
  readonly run?: string;
  /** The name of the script in the package's manifest. */
  readonly script?: string;
  /** What followed `--` on the command line, if this task was named before it. */
  readonly args?: readonly string[];
  /** The name of the workspace package that the task belongs to. */
  readonly package?: string;
  readonly shell?: string;
  /** Relative to the root, or absolute. */
  readonly directory: string;
  readonly env: Readonly<Record<string, string | Expression>>;

  /** Absent unless the graph sets it, because only a priority that is set lifts the task's needs. */
  readonly priority?: number;
  readonly timeoutMs?: number;
  readonly continueOnError: boolean;
  readonly condition?: Expression;
  readonly retry?: Retry;
  readonly delayMs: number;
  readonly cancels: readonly string[];
  /** Absent unless the graph sets it, so that measured CPU use can stand in. */
  readonly weight?: number;
  /** Bytes. */
  readonly memory?: number;
  readonly locks: readonly string[];
  readonly limits: readonly Limit[];
  readonly service?: Service;

  /** The tasks whose standard output this one reads. */
  readonly stdin: readonly string[];
  readonly chunk?: Chunk;
  /** Lines, or batches where there is a `chunk`. */
  readonly rate?: { readonly count: number; readonly perMs: number };

  readonly inputs?: readonly string[];
  readonly outputs?: readonly string[];
  readonly cache?: CacheOptions;
  /** False once the task is named as a target. */
  readonly onDemand: boolean;
}

/** A task with every default. */
export function plainTask(id: string): Task {
  return {
    id,
    name: id,
    needs: [],
    directory: '.',
    env: {},
    continueOnError: false,
    delayMs: 0,
    cancels: [],
    locks: [],
    limits: [],
    stdin: [],
    onDemand: false,
  };
}

export function isJoin(task: Task): boolean {
  return task.run === undefined && task.script === undefined;
}

/** The tasks that this one has an edge from, of either kind. */
export function parentsOf(task: Task): readonly string[] {
  return task.stdin.length === 0 ? task.needs : [...task.needs, ...task.stdin];
}
