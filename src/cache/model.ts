import type { Values } from '../execute/values';
import type { Graph } from '../graph/graph';
import type { JobResult, Task } from '../graph/model';
import type { Variables } from '../system/variables';
import type { Remote } from '../github/cache/model';
import type { Workspace } from '../graph/workspace';

export interface CacheSetup {
  readonly graph: Graph;
  /** The graph before `targets` narrowed it, so that a key does not depend on what else runs. */
  readonly whole: Graph;
  readonly workspace?: Workspace;
  /** Absolute, as is `stateDirectory`. */
  readonly root: string;
  readonly stateDirectory: string;
  /** The default shell. */
  readonly shell?: string;
  /** What a task with no variables of its own sees. */
  readonly env: Variables;
  readonly readOnly: boolean;
  readonly remote?: Remote;
  holdsSecret(text: string): boolean;
  warn(message: string): void;
}

export type Lookup =
  | { readonly kind: 'hit'; readonly values: Values; readonly savedMs: number }
  /** `cause` is absent for a task that has no `cache`. */
  | { readonly kind: 'run'; readonly cause?: string };

export interface Ended {
  /**
   * `success` for a hit too, and for a task that `skip` names; `failure` even with `continue-on-error`.
   * A service ends here when it is ready.
   */
  readonly result: JobResult;
  /** Whether its script ran in this run. */
  readonly ran: boolean;
  readonly values: Values;
  /** Some of its values may have been lost. */
  readonly incomplete?: boolean;
  readonly durationMs: number;
}

/** The result cache of one run. It hears of every task, since any of them may be a cached task's ancestor. */
export interface TaskCache {
  /**
   * Called once a task's needs have finished or lie dormant (`on-demand`), before it waits for a slot, and
   * before an on-demand task goes dormant; that first call only takes its key.
   * Restores the outputs on a hit. It is not called for a skipped task.
   * @param env what the task would see, leaving out its file commands and what on-demand ancestors export
   */
  lookup(task: Task, env: Variables): Promise<Lookup>;
  /** Called as each attempt starts. Deletes its old outputs, and gives the environment that it really gets. */
  starting(task: Task, env: Variables): Variables;
  /** Called once for every task but a dormant one, before any lookup of the tasks that wait for it. */
  ended(task: Task, ended: Ended): void;
  /** Uploads, trims and gives the run's warnings. Stops early when the signal is aborted. */
  close(signal: AbortSignal): Promise<void>;
}
