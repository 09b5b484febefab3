// What is known of each task so far: for other tasks' expressions while the run lasts, and then for the report.
import type { AttemptResult } from '../execute/attempt';
import { outputsOf } from '../execute/file-commands';
import type { Values } from '../execute/values';
import type { JobResult, Scope, Task } from '../graph/model';
import { type Cause, describeCause } from '../report/cause';
import type { TaskReport } from '../report/model';
import { countsAsPassed, type Outcome } from '../schedule/model';
import { memoize } from '../system/lists';
import type { RunContext } from './context';

interface TaskRecord {
  attempts: number;
  queuedMs: number;
  startMs?: number;
  readyMs?: number;
  endMs?: number;
  lastAttempt?: AttemptResult;
  cache?: TaskReport['cache'];
  wokenBy?: string;
  wokenFor?: string;
  /** What `success()`, `failure()` and `cancelled()` gave in its `if`. Its other expressions get the same. */
  status?: Scope['status'];
  /** What other tasks' expressions see as its `result`. */
  result?: JobResult;
  report?: TaskReport;
}

export class TaskRecords {
  private readonly records = new Map<string, TaskRecord>();

  constructor(private readonly context: RunContext) {}

  /** In graph order. */
  get reports(): TaskReport[] {
    return this.context.graph.ordered.flatMap(({ id }) => this.records.get(id)?.report ?? []);
  }

  of(id: string): TaskRecord {
    return memoize(this.records, id, () => ({ attempts: 0, queuedMs: 0 }));
  }

  /** What the task's expressions can read. */
  scope(task: Task): Scope {
    const { environments } = this.context;
    return {
      task: (id) => ({ result: this.of(id).result ?? 'success', outputs: environments.valuesOf(id).outputs }),
      get env() {
        return environments.context(task);
      },
      status: this.of(task.id).status ?? { success: true, failure: false, cancelled: false },
    };
  }

  /** Passes on what the task wrote to its file commands, and the outputs that it printed with `::set-output`. */
  setValues(task: Task, values: Values): void {
    const { printer, environments } = this.context;
    const printed = printer.takeOutputs(task.id);
    const outputs =
      printed.length > 0 ? outputsOf([...printed, ...Object.entries(values.outputs)]) : values.outputs;
    environments.record(task, { ...values, outputs });
  }

  finish(task: Task, outcome: Outcome): TaskReport {
    const record = this.of(task.id);
    const { attempts, startMs, readyMs, endMs, lastAttempt } = record;
    const { status } = outcome;
    const flaky = status === 'success' && (attempts > 1 || lastAttempt?.flaky === true);
    const cause: Cause | undefined = flaky ? { type: 'flaky', attempts } : outcome.cause;
    record.result = status === 'cached' || countsAsPassed(task, outcome) ? 'success' : status;
    record.report = {
      id: task.id,
      name: task.name,
      level: this.context.graph.level(task.id),
      needs: task.needs,
      ...outcome,
      reason: describeCause(cause),
      cause,
      startMs: startMs === undefined ? null : Math.round(startMs),
      durationMs: startMs === undefined ? 0 : Math.round(endMs ?? startMs) - Math.round(startMs),
      // A service that passed was stopped by us, so its exit code means nothing.
      exitCode: task.service && status === 'success' ? null : (lastAttempt?.exitCode ?? null),
      attempts,
      family: task.family,
      stdin: task.stdin.length > 0 ? task.stdin : undefined,
      queuedMs: Math.round(record.queuedMs) || undefined,
      readyAfterMs: readyMs === undefined ? undefined : Math.round(readyMs - (startMs ?? 0)),
      tolerated: (status === 'failure' && task.continueOnError) || undefined,
      flaky: flaky || undefined,
      wokenBy: record.wokenBy,
      wokenFor: record.wokenFor,
      cpuMs: lastAttempt?.cpuMs,
      cpuWaitMs: lastAttempt?.cpuWaitMs,
      peakMemoryBytes: lastAttempt?.peakMemoryBytes,
      cache: record.cache,
      stream: lastAttempt?.stream,
    };
    return record.report;
  }
}
