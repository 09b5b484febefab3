// Everything that a run asks of the result cache, and tells it.
import type { TaskCache } from '../cache/model';
import type { Task } from '../graph/model';
import type { Decision } from '../schedule/model';
import type { Variables } from '../system/variables';
import type { RunContext } from './context';
import type { TaskRecords } from './records';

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
    const found = await this.cache.lookup(task, env);
    if (found.kind === 'run') {
      record.cache = found.cause === undefined ? undefined : { miss: found.cause };
      return 'run';
    }
    Object.assign(record, { startMs, endMs: context.now(), cache: { savedMs: found.savedMs } });
    context.environments.record(task, found.values);
    return { status: 'cached', cause: { type: 'cache-hit' } };
  }

  /** Gives the variables that the attempt really gets. */
  beforeAttempt(task: Task, env: Variables): Variables {
    return this.cache.starting(task, env);
  }

  /** The task's dependents are about to go on: it has its final status, or is a service that became ready. */
  afterTask(task: Task): void {
    const { result = 'success', attempts, lastAttempt, report } = this.records.of(task.id);
    this.cache.ended(task, {
      // Dependents see a failure with `continue-on-error` as a success, but it is no result to store.
      result: report?.tolerated ? 'failure' : result,
      ran: attempts > 0,
      values: this.context.environments.valuesOf(task.id),
      incomplete: lastAttempt?.incomplete,
      durationMs: report?.durationMs ?? 0,
    });
  }
}
