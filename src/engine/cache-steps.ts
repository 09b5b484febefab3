// Everything that a run asks of the result cache, and tells it.
import type { TaskCache } from '../cache/model';
import type { AttemptResult, AttemptSetup } from '../execute/attempt';
import { withoutVariables } from '../execute/environment';
import type { Task } from '../graph/model';
import type { Decision } from '../schedule/model';
import type { Variables } from '../system/variables';
import type { RunContext } from './context';
import type { TaskRecords } from './records';

export interface Launch extends Pick<AttemptSetup, 'wrap'> {
  readonly env: Variables;
}

export class CacheSteps {
  constructor(
    private readonly cache: TaskCache,
    private readonly context: RunContext,
    private readonly records: TaskRecords,
  ) {}

  /** Restores the task's result, or finds that it has to run. */
  async lookUp(task: Task): Promise<Decision> {
    const { context, records } = this;
    const record = records.of(task.id);
    const startMs = context.now();
    // A key must be the same whether or not an on-demand ancestor has run, so it leaves out what those export.
    const env = context.environments.of(task, records.scope(task), ({ onDemand }) => !onDemand);
    const found = await this.cache.lookup(task.id, env);
    if (found.kind === 'run') {
      record.cache = found.cause === undefined ? undefined : { miss: found.cause };
      return 'run';
    }
    const endMs = context.now();
    // The time that it waited for an install is not its own.
    const ownStartMs = Math.max(startMs, endMs - found.tookMs);
    Object.assign(record, { startMs: ownStartMs, endMs, cache: { savedMs: found.savedMs } });
    context.environments.record(task, found.values);
    return { status: 'cached', cause: { type: 'cache-hit' } };
  }

  /** Gives the variables that the attempt really gets, and the tracer that it runs under. */
  async beforeAttempt(task: Task, env: Variables): Promise<Launch> {
    const { withheld, prefix = [] } = await this.cache.beforeAttempt(task.id, env);
    return {
      env: withoutVariables(env, withheld),
      wrap: prefix.length > 0 ? (argv) => [...prefix, ...argv] : undefined,
    };
  }

  /** Gives a reason if the tracer got in the task's way, so that the attempt has to be made again. */
  afterAttempt(
    task: Task,
    { incomplete, leftRunning, commands }: AttemptResult,
  ): Promise<string | undefined> {
    const { context } = this;
    const { startMs = 0, endMs = startMs } = this.records.of(task.id);
    return this.cache.afterAttempt(task.id, {
      values: context.environments.valuesOf(task.id),
      durationMs: endMs - startMs,
      scriptFolder: context.executor.scratch,
      incomplete,
      leftRunning,
      commands,
    });
  }

  /** The task's dependents are about to go on: it has its final status, or is a service that became ready. */
  afterTask(task: Task): void {
    const { result = 'success', report } = this.records.of(task.id);
    void this.cache.afterTask(task.id, {
      // Dependents see a failure with `continue-on-error` as a success, but it is no result to store.
      result: report?.tolerated ? 'failure' : result,
      values: this.context.environments.valuesOf(task.id),
    });
  }
}
