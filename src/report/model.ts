// The JSON report. Users store it, so a field's meaning never changes within a version.
import type { Cause, Status } from './cause';

export type { Status };

export type Result = 'success' | 'failure' | 'cancelled';

export interface TaskReport {
  readonly id: string;
  readonly name: string;
  readonly level: number;
  readonly needs: readonly string[];
  readonly status: Status;
  /** Why it has that status, in words. Empty for a plain success. */
  readonly reason: string;
  /** The same for programs. Absent for a plain success. */
  readonly cause?: Cause;
  /** From the start of the run; null if the task never started. */
  readonly startMs: number | null;
  readonly durationMs: number;
  readonly exitCode: number | null;
  readonly attempts: number;

  /** The matrix or package task that it is a member of. */
  readonly family?: string;
  readonly stdin?: readonly string[];
  /** How long it was ready but had to wait for a slot, a lock or memory. */
  readonly queuedMs?: number;
  /** For a service: how long after its start it was ready. */
  readonly readyAfterMs?: number;
  /** It failed, but has `continue-on-error`. */
  readonly tolerated?: boolean;
  /** It passed on a retry. */
  readonly flaky?: boolean;
  /** It did not run, but counts as passed: `skip` named it, or nothing demanded it. */
  readonly excused?: 'skip' | 'on-demand';
  /** For an `on-demand` task that had to run: the first task that needed it. */
  readonly wokenBy?: string;
  /** Why that task was not found in the cache without it. */
  readonly wokenFor?: string;
  /** The failed task because of which this one was skipped or cancelled. */
  readonly blockedBy?: string;
  /** Of its whole process tree, where the system tells. */
  readonly cpuMs?: number;
  /** How long its threads were ready to run but had no core, estimated from samples. */
  readonly cpuWaitMs?: number;
  readonly peakMemoryBytes?: number;
  /** On a hit, how long the task took when it ran. On a miss, the cause. */
  readonly cache?: { readonly savedMs?: number; readonly miss?: string };
  readonly stream?: { readonly linesIn?: number; readonly linesOut?: number; readonly batches?: number };
  /** In a merged report: the index in `legs` of the run that this entry, and so `startMs`, comes from. */
  readonly leg?: number;
}

/** Two tasks used one file, and no `needs` put them in order. */
export interface Race {
  /** `other` read the file, or wrote it too. */
  readonly kind: 'read-write' | 'write-write';
  readonly writer: string;
  readonly other: string;
  readonly file: string;
  /** The line to add to `other`, such as `needs: [gen]`. */
  readonly advice: string;
}

/** A `needs` on the critical path over which no file or value passed. */
export interface UnusedNeed {
  readonly task: string;
  readonly need: string;
  /** How much shorter the critical path would be without it. */
  readonly savesMs: number;
}

/** What tells a report from those of other runs and plans. */
export interface Origin {
  /** GitHub's id of the workflow run. */
  readonly runId?: string;
  /** Of that run. A re-run keeps the id. */
  readonly attempt?: number;
  /** From the Action: a digest of the job, its title and its matrix. All legs of one job share it. */
  readonly job?: string;
  /** Outside GitHub Actions: the commit that was checked out. */
  readonly commit?: string;
  /** A digest of `targets`, if any were given. */
  readonly targets?: string;
}

export interface Report {
  readonly version: 1;
  readonly title: string;
  readonly result: Result;
  /** ISO 8601. */
  readonly startedAt: string;
  readonly durationMs: number;
  readonly slots: number;
  readonly cores: number;
  readonly criticalPath: readonly string[];
  /** What the reader should know of the run as a whole, such as why `affected` selected everything. */
  readonly notices: readonly string[];
  /** In graph order. */
  readonly tasks: readonly TaskReport[];
  readonly origin?: Origin;
  /** Found by observing the tasks, as `unusedNeeds` is. */
  readonly races?: readonly Race[];
  readonly unusedNeeds?: readonly UnusedNeed[];

  /**
   * In a merged report: the runs that went into it. They had a machine and a clock each, so `durationMs`,
   * `slots`, `cores` and `criticalPath` above are the slowest one's.
   */
  readonly legs?: readonly Leg[];
  /** In a merged report: the planned shards that sent no report. */
  readonly missingShards?: readonly number[];
}

export interface Leg extends Omit<Report, 'legs' | 'missingShards'> {
  /** Its number in the plan, if it was checked against one and is part of it. */
  readonly shard?: number;
}

export interface Failure {
  /** The lines of its output that explain it. */
  readonly excerpt: string;
  /** The places that the excerpt names, such as `src/a.ts:3`, at the commit. */
  readonly links: readonly { readonly place: string; readonly url: string }[];
  /** The command line that runs it again. */
  readonly rerun?: string;
}

/** Tasks' own text, already masked. It goes into the summary, which the runner masks too, and nowhere else. */
export interface TaskTexts {
  /** By the id of the failed task. */
  readonly failures: ReadonlyMap<string, Failure>;
  /** What tasks wrote to GITHUB_STEP_SUMMARY, by id, in graph order. */
  readonly summaries: ReadonlyMap<string, string>;
}

/** What a run's tasks and a plan's have in common. */
export type GraphTask = Pick<TaskReport, 'id' | 'name' | 'level' | 'needs' | 'family' | 'stdin'>;

export interface PlannedTask extends GraphTask {
  /** From the timing history. */
  readonly expectedMs?: number;
  /** What is known in advance, such as "cached" or why it would miss. */
  readonly note?: string;
  /** Why it would not run: the cache has it, `skip` names it, or it is `on-demand` and nothing needs it. */
  readonly spared?: 'cached' | 'skip' | 'on-demand';
}

/** What `plan` shows. */
export interface Plan {
  readonly title: string;
  readonly notices: readonly string[];
  /** In graph order. */
  readonly tasks: readonly PlannedTask[];
  /** What the tasks that were asked about were last seen to read and write. */
  readonly files?: readonly {
    readonly id: string;
    readonly reads: readonly string[];
    readonly writes: readonly string[];
  }[];
  /** Only once some task has been measured. */
  readonly estimate?: { readonly shortestMs: number; readonly slots: number; readonly onSlotsMs: number };
  /** With more than one shard. `tasks` is all that the leg runs, so prerequisites may be in several. */
  readonly legs?: readonly {
    readonly shard: number;
    readonly tasks: readonly string[];
    readonly expectedMs?: number;
  }[];
}
