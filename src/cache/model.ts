// What the rest of dagrun knows of the cache. It runs in a worker thread, so all of this is plain data.
import type { Values } from '../execute/values';
import type { JobResult, Task } from '../graph/model';
import type { Workspace } from '../graph/workspace';
import type { Race } from '../report/model';
import type { Variables } from '../system/variables';

export interface CacheSetup {
  /** The selected tasks, without their expressions. */
  readonly tasks: readonly Task[];
  /** The others, so that a key does not depend on what else runs. */
  readonly unselected: readonly Task[];
  /** The tasks that are written as `on-demand`, even if a target names them. */
  readonly installs: readonly string[];
  readonly workspace?: Pick<Workspace, 'root' | 'packages' | 'rootDependencies'>;
  /** These three are absolute. */
  readonly root: string;
  readonly stateDirectory: string;
  readonly temporaryFolder: string;
  /** Differs for every run. */
  readonly runId: string;
  /** The default shell. */
  readonly shell?: string;
  /** What a task with no variables of its own sees. */
  readonly env: Variables;
  readonly ignoreEnv: readonly string[];
  readonly observe: 'auto' | 'all' | 'false';
  /** `plan` changes nothing on disk, and `false` is for observing alone. */
  readonly mode: 'true' | 'read-only' | 'plan' | 'false';
}

export type Lookup =
  | { readonly kind: 'hit'; readonly values: Values; readonly savedMs: number; readonly tookMs: number }
  /** `cause` is absent for a task that has no `cache`. */
  | {
      readonly kind: 'run';
      readonly cause?: string;
      readonly uncacheable?: boolean;
      /** Whether it left files when it last ran. */
      readonly writes?: boolean;
    };

/** How an attempt is to be started. */
export interface Preparation {
  /** The variables that it must not see. */
  readonly withheld: readonly string[];
  /** Goes before each of its commands, if it is observed. */
  readonly prefix?: readonly string[];
}

export interface AttemptEnd {
  readonly values: Values;
  readonly durationMs: number;
  /** Where the run keeps scripts and file commands. */
  readonly scriptFolder: string;
  /** One of its file commands was removed, so values may be lost. */
  readonly incomplete?: boolean;
  readonly leftRunning?: boolean;
  /** How many of its commands were started. */
  readonly commands?: number;
}

export interface TaskEnd {
  /** `success` for a hit too, and for a task that `skip` names. `failure` even with `continue-on-error`. */
  readonly result: JobResult;
  readonly values: Values;
}

/** What the run's report says of the cache and of what was observed. */
export interface Findings {
  readonly notices: readonly string[];
  readonly races: readonly Race[];
  /** With `observe: all`: for each task of which everything was seen, the tasks whose files it read. */
  readonly readFrom?: ReadonlyMap<string, readonly string[]>;
}

/** The paths that a task was last seen to read and write. */
export interface SeenFiles {
  readonly reads: readonly string[];
  readonly writes: readonly string[];
}

/** The result cache of one run. It hears of every task, since any of them may change what a cached one reads. */
export interface TaskCache {
  /**
   * Called once a task's needs have finished or lie dormant, and again after it has woken one. Restores the outputs
   * on a hit. The first call for an on-demand task only takes its key.
   * @param env what the task would see, leaving out its file commands and what on-demand ancestors export
   */
  lookup(id: string, env: Variables): Promise<Lookup>;
  /** Also removes the task's old outputs. */
  beforeAttempt(id: string, env: Variables): Promise<Preparation>;
  /** Gives a reason if the tracer got in the task's way, so that the attempt has to be made again. */
  afterAttempt(id: string, end: AttemptEnd): Promise<string | undefined>;
  /** Called once for every task but a dormant one, before its dependents' lookups. For a service: when it is ready. */
  afterTask(id: string, end: TaskEnd): Promise<void>;
  seenFiles(id: string): Promise<SeenFiles | undefined>;
  /** Called after the last task. */
  findings(): Promise<Findings>;
  /** Saves and uploads the results, and gives the run's warnings. */
  close(): Promise<string[]>;
}
