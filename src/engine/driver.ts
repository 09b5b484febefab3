// Carries out the scheduler's decisions with real processes and a real clock, and emits the run's events.
import type { TaskCache } from '../cache/model';
import type { AttemptResult } from '../execute/attempt';
import { isBlockedExport } from '../execute/environment';
import type { Values } from '../execute/values';
import type { Scope, Task } from '../graph/model';
import type { OutputWriter } from '../log/output';
import { describeCause } from '../report/cause';
import { type Decision, type Driver, type Outcome, PASSED, type Policy, type Rules } from '../schedule/model';
import type { InformedPolicy } from '../schedule/policy';
import { Scheduler } from '../schedule/scheduler';
import { type Cancellation, deliverSignals } from '../system/cancellation';
import { after } from '../system/clock';
import { messageOf } from '../system/errors';
import type { Variables } from '../system/variables';
import { CacheSteps, type Launch } from './cache-steps';
import type { RunContext } from './context';
import { TaskRecords } from './records';
import { Runners, type TaskKind } from './runners';

export interface RunOptions {
  readonly policy: InformedPolicy;
  /** Replaces `policy` once the timings have come. Only cache lookups and a single root task go ahead of it. */
  readonly latePolicy?: Promise<Policy>;
  readonly rules: Rules;
  readonly cache?: TaskCache;
  readonly cancellation: Cancellation;
}

const STOPPED = 'it was stopped';

export class ProcessDriver implements Driver {
  readonly records: TaskRecords;
  private readonly scheduler: Scheduler;
  private readonly runners: Runners;
  private readonly cache?: CacheSteps;
  /** For each task with an attempt under way, what stops it. */
  private readonly attempts = new Map<string, AbortController>();
  /** Set while the timings are still on their way from the cache service. */
  private lateTimings?: Promise<void>;
  private timer?: NodeJS.Timeout;
  private timerAtMs?: number;
  private settle?: { resolve(): void; reject(error: unknown): void };

  constructor(
    private readonly context: RunContext,
    { policy, latePolicy, rules, cache }: RunOptions,
  ) {
    this.records = new TaskRecords(context);
    this.scheduler = new Scheduler(context.graph, policy, rules, this);
    this.lateTimings = latePolicy?.then((informed) => {
      this.lateTimings = undefined;
      this.scheduler.setPolicy(informed);
    });
    this.cache = cache && new CacheSteps(cache, context, this.records);
    this.runners = new Runners(context, {
      borrowSlot: () => this.scheduler.borrowSlot(),
      returnSlot: () => this.step(() => this.scheduler.returnSlot()),
      serviceReady: (task, values) => this.step(() => this.serviceReady(task, values)),
    });
  }

  /** Resolves once every task has ended. Rejects only for a mistake in dagrun itself. */
  run({ cancel, abandon }: Cancellation): Promise<void> {
    return new Promise((resolve, reject) => {
      this.settle = { resolve, reject };
      cancel.addEventListener('abort', () => this.step(() => this.scheduler.cancel(false)));
      abandon.addEventListener('abort', () => {
        this.context.executor.endGracePeriods();
        this.step(() => this.scheduler.cancel(true));
      });
      this.step(() => this.scheduler.begin(cancel.aborted));
    });
  }

  now(): number {
    return this.context.now();
  }

  holds(task: Task, status: Scope['status']): boolean {
    this.records.of(task.id).status = status;
    return task.condition?.holds(this.records.scope(task)) ?? true;
  }

  decide(task: Task): Decision | 'later' {
    if (!this.cache && !this.lateTimings) return 'run';
    void this.decideLater(task).then((decision) => this.step(() => this.scheduler.decided(task, decision)));
    return 'later';
  }

  woken({ id }: Task, by: Task): void {
    Object.assign(this.records.of(id), { wokenBy: by.id, wokenFor: this.records.of(by.id).cache?.miss });
  }

  delayed({ id }: Task, untilMs: number): void {
    this.context.emit({ type: 'task-delayed', id, untilMs: Math.round(untilMs) });
  }

  retrying({ id }: Task, attempt: number, { cause }: Outcome): void {
    this.context.emit({ type: 'task-retrying', id, attempt, reason: describeCause(cause) });
  }

  start(tasks: readonly Task[], attempt: number, queuedMs: number): void {
    const kind = this.runners.kindOf(tasks);
    for (const task of tasks) {
      const controller = new AbortController();
      this.attempts.set(task.id, controller);
      if (attempt === 1) this.records.of(task.id).queuedMs = queuedMs;
      this.runAttempt(task, kind, controller.signal).then(
        (result) => this.step(() => this.exited(task, result)),
        (error: unknown) => this.settle?.reject(error),
      );
    }
  }

  stop({ id }: Task): void {
    this.attempts.get(id)?.abort();
  }

  finished(task: Task, outcome: Outcome): void {
    const report = this.records.finish(task, outcome);
    const wasReady = report.readyAfterMs !== undefined;
    if (!wasReady && outcome.excused !== 'on-demand') this.cache?.afterTask(task);
    this.context.emit({ type: 'task-finished', ...report });
  }

  /** Every call that moves the scheduler on goes through here, since it may free slots, set a timer or end the run. */
  private step(action: () => void): void {
    try {
      action();
    } catch (error) {
      this.settle?.reject(error);
    }
    this.runners.offerSlots();
    const atMs = this.scheduler.nextTimerMs;
    if (atMs !== this.timerAtMs) {
      clearTimeout(this.timer);
      this.timerAtMs = atMs;
      if (atMs !== undefined) this.timer = after(atMs - this.now(), () => this.tick());
    }
    if (this.scheduler.done) this.settle?.resolve();
  }

  private tick(): void {
    this.timerAtMs = undefined;
    this.step(() => this.scheduler.tick());
  }

  private async decideLater(task: Task): Promise<Decision> {
    const { graph } = this.context;
    const [first, second] = graph.ordered;
    const onlyRoot = task === first && (!second || graph.level(second.id) > 1);
    try {
      const decision = (await this.cache?.lookUp(task)) ?? 'run';
      if (decision === 'run' && !onlyRoot) await this.lateTimings;
      return decision;
    } catch (error) {
      return {
        status: 'failure',
        cause: { type: 'error', message: `it could not run: ${messageOf(error)}` },
      };
    }
  }

  private async runAttempt(task: Task, kind: TaskKind, stop: AbortSignal): Promise<AttemptResult> {
    const { context } = this;
    const record = this.records.of(task.id);
    const launch = await this.prepare(task, stop);
    // A cancel signal that came while this thread was busy must stop the task before it starts.
    await deliverSignals();

    const writer = context.printer.writerFor(task);
    if (!stop.aborted) {
      record.startMs ??= this.now();
      context.emit({ type: 'task-started', id: task.id, attempt: ++record.attempts });
    }
    let result = await this.launch(task, kind, launch, writer, stop);
    const disturbance = await this.cache?.afterAttempt(task, result);
    if (disturbance !== undefined && !stop.aborted) {
      writer.write(Buffer.from(`\ndagrun: running this task again, unobserved, because ${disturbance}.\n`));
      result = await this.launch(task, kind, await this.prepare(task, stop), writer, stop);
      await this.cache?.afterAttempt(task, result);
    }
    return result;
  }

  /** How the attempt is to start, or why it cannot. */
  private async prepare(task: Task, stop: AbortSignal): Promise<Launch | Error> {
    if (stop.aborted) return new Error(STOPPED);
    let env: Variables;
    try {
      env = this.context.environments.of(task, this.records.scope(task));
    } catch (error) {
      return new Error(messageOf(error));
    }
    return this.cache ? this.cache.beforeAttempt(task, env) : { env };
  }

  private async launch(
    task: Task,
    kind: TaskKind,
    launch: Launch | Error,
    writer: OutputWriter,
    stop: AbortSignal,
  ): Promise<AttemptResult> {
    // An attempt that cannot start still goes to its runner, which ends the task's streams. It starts no process.
    const running = this.runners.start(kind, {
      task,
      onOutput: writer.write,
      wrap: launch instanceof Error ? undefined : launch.wrap,
      env(own) {
        if (stop.aborted) throw new Error(STOPPED);
        if (launch instanceof Error) throw launch;
        return { ...launch.env, ...own };
      },
    });
    const onStop = (): void => void running.stop(STOPPED);
    if (stop.aborted) onStop();
    else stop.addEventListener('abort', onStop);

    const result = await running.result;
    writer.flush();
    Object.assign(this.records.of(task.id), { endMs: this.now(), lastAttempt: result });
    this.records.setValues(task, result.values);
    return result;
  }

  private serviceReady(task: Task, values: Values): void {
    Object.assign(this.records.of(task.id), { readyMs: this.now(), result: 'success' });
    this.records.setValues(task, values);
    this.cache?.afterTask(task);
    this.context.emit({ type: 'task-ready', id: task.id });
    this.scheduler.serving(task);
  }

  private exited(task: Task, { values, failure, timedOut }: AttemptResult): void {
    this.attempts.delete(task.id);
    this.runners.exited(task);
    for (const name of Object.keys(values.env).filter(isBlockedExport)) {
      this.context.log.annotate(
        'warning',
        `${task.id} cannot set ${name} through GITHUB_ENV, as no step can.`,
      );
    }
    const type = timedOut ? 'timeout' : 'error';
    this.scheduler.exited(
      task,
      failure === undefined ? PASSED : { status: 'failure', cause: { type, message: failure } },
    );
  }
}
