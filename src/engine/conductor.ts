// Carries out the scheduler's decisions with real processes and a real clock, and tells the listeners.
import type { TaskCache } from '../cache/model';
import { after } from '../system/clock';
import type { RunEvent } from '../report/events';
import { Attempt, type AttemptResult, type AttemptSetup, type Running } from '../execute/attempt';
import { type Environments, isBlockedExport } from '../execute/environment';
import type { Executor } from '../execute/executor';
import { outputsOf } from '../execute/file-commands';
import type { Values } from '../execute/values';
import type { Graph } from '../graph/graph';
import type { Scope, Task } from '../graph/model';
import type { Variables } from '../system/variables';
import type { Log } from '../log/log';
import type { Printer } from '../log/printer';
import type { Spool } from '../log/spool';
import { messageOf } from '../system/errors';
import { type Driver, type Outcome, PASSED, type Policy, type Rules, type Verdict } from '../schedule/model';
import { Scheduler } from '../schedule/scheduler';
import type { StreamGroup } from '../stream/group';
import type { Seats } from '../stream/seats';
import type * as Kinds from './kinds';
import { Ledger } from './ledger';

export interface Stage {
  readonly graph: Graph;
  readonly executor: Executor;
  readonly environments: Environments;
  readonly printer: Printer;
  readonly log: Log;
  readonly spool: Spool;
  readonly cache?: TaskCache;
  readonly kinds?: typeof Kinds;
  now(): number;
  emit(event: RunEvent): void;
}

const ALL_WELL: Scope['status'] = { success: true, failure: false, cancelled: false };

export class Conductor implements Driver {
  readonly ledger: Ledger;
  private readonly scheduler: Scheduler;
  private readonly running = new Map<string, Running>();
  /** What each task's `if` was last asked about, for its other expressions. */
  private readonly statuses = new Map<string, Scope['status']>();
  /** By running task with a `chunk`. */
  private readonly seats = new Map<string, Seats>();
  /** Until timings that come late are in. */
  private informing?: Promise<void>;
  private timer?: NodeJS.Timeout;
  private timerAtMs?: number;
  private settle?: { resolve(): void; reject(error: unknown): void };

  constructor(
    private readonly stage: Stage,
    policy: Policy,
    rules: Rules,
  ) {
    this.ledger = new Ledger(stage.graph);
    this.scheduler = new Scheduler(stage.graph, policy, rules, this);
  }

  /** No task starts before this policy is there, unless it is the only one that could. */
  expect(policy: Promise<Policy>): void {
    this.informing = policy.then((informed) => {
      this.informing = undefined;
      this.scheduler.inform(informed);
    });
  }

  /** Settles once every task has ended. */
  run(cancel: AbortSignal, abandon: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      this.settle = { resolve, reject };
      cancel.addEventListener('abort', () => this.step(() => this.scheduler.cancel(false)));
      abandon.addEventListener('abort', () => {
        this.stage.executor.reaper.hurry();
        this.step(() => this.scheduler.cancel(true));
      });
      this.step(() => this.scheduler.begin(cancel.aborted));
    });
  }

  now(): number {
    return this.stage.now();
  }

  holds(task: Task, status: Scope['status']): boolean {
    this.statuses.set(task.id, status);
    return task.condition?.holds(this.scope(task)) ?? true;
  }

  decide(task: Task): Verdict | 'later' {
    const { cache, graph } = this.stage;
    const [first, second] = graph.ordered;
    const alone = task === first && (!second || graph.level(second.id) > 1);
    const informing = alone ? undefined : this.informing;
    if (!cache && !informing) return 'run';
    void (cache ? this.lookUp(task, cache) : Promise.resolve<Verdict>('run'))
      .then(async (verdict) => {
        if (verdict === 'run') await informing;
        return verdict;
      })
      .catch((error: unknown): Verdict => ({
        status: 'failure',
        reason: `it could not run: ${messageOf(error)}`,
      }))
      .then((verdict) => this.step(() => this.scheduler.decided(task, verdict)));
    return 'later';
  }

  delayed({ id }: Task, untilMs: number): void {
    this.stage.emit({ type: 'task-delayed', id, untilMs: Math.round(untilMs) });
  }

  retrying({ id }: Task, attempt: number, { reason }: Outcome): void {
    this.stage.emit({ type: 'task-retrying', id, attempt, reason });
  }

  start(tasks: readonly Task[], attempt: number, queuedMs: number): void {
    const group = this.connect(tasks);
    for (const task of tasks) {
      const entry = this.ledger.of(task.id);
      const inlet = this.stage.printer.inlet(task);
      entry.attempts = attempt;
      if (attempt === 1) Object.assign(entry, { startMs: this.now(), queuedMs });
      this.stage.emit({ type: 'task-started', id: task.id, attempt });

      const setup: AttemptSetup = { task, env: (own) => this.environment(task, own), onOutput: inlet.write };
      const running = group?.start(setup) ?? this.launch(setup);
      this.running.set(task.id, running);
      void running.result.then((result) => {
        inlet.flush();
        this.step(() => this.exited(task, result));
      });
    }
  }

  stop({ id }: Task): void {
    void this.running.get(id)?.stop('it was stopped');
  }

  finished(task: Task, outcome: Outcome): void {
    const report = this.ledger.close(task, outcome);
    // The cache hears of a service when it is ready.
    if (outcome.excused !== 'on-demand' && report.readyAfterMs === undefined)
      this.tellCache(task, report.durationMs);
    this.stage.emit({ type: 'task-finished', ...report });
  }

  /** Every call to the scheduler goes through here. */
  private step(action: () => void): void {
    try {
      action();
    } catch (error) {
      this.settle?.reject(error);
    }
    for (const seats of this.seats.values()) seats.offer();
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

  private connect(tasks: readonly Task[]): StreamGroup | undefined {
    const { graph, executor, spool, log, kinds } = this.stage;
    if (!kinds || !tasks.some((task) => kinds.isStreamed(task, graph))) return undefined;
    const seats = new kinds.Seats({
      borrowSlot: () => this.scheduler.borrowSlot(),
      returnSlot: () => this.step(() => this.scheduler.returnSlot()),
    });
    for (const { id, chunk } of tasks) if (chunk) this.seats.set(id, seats);
    return new kinds.StreamGroup(tasks, graph, {
      executor,
      spool,
      masks: log.masks,
      seats,
      emit: (event) => this.stage.emit(event),
    });
  }

  private launch(setup: AttemptSetup): Running {
    const { task } = setup;
    const { executor, kinds } = this.stage;
    if (!task.service || !kinds) return new Attempt(executor, setup);
    return new kinds.ServiceAttempt(executor, setup, task.service, ({ values }) =>
      this.step(() => this.ready(task, values)),
    );
  }

  private ready(task: Task, values: Values): void {
    const entry = this.ledger.of(task.id);
    entry.readyMs = this.now();
    entry.result = 'success';
    this.record(task, values);
    this.tellCache(task, 0);
    this.stage.emit({ type: 'task-ready', id: task.id });
    this.scheduler.serving(task);
  }

  private exited(task: Task, result: AttemptResult): void {
    const entry = this.ledger.of(task.id);
    this.running.delete(task.id);
    this.seats.delete(task.id);
    entry.endMs = this.now();
    entry.last = result;
    this.record(task, result.values);
    for (const name of Object.keys(result.values.env).filter(isBlockedExport)) {
      this.stage.log.annotate('warning', `${task.id} cannot set ${name} through GITHUB_ENV, as no step can.`);
    }
    this.scheduler.exited(
      task,
      result.failure === undefined ? PASSED : { status: 'failure', reason: result.failure },
    );
  }

  private record(task: Task, values: Values): void {
    const printed = this.stage.printer.takeOutputs(task.id);
    const outputs =
      printed.length > 0 ? outputsOf([...printed, ...Object.entries(values.outputs)]) : values.outputs;
    this.stage.environments.record(task, { ...values, outputs });
  }

  private async lookUp(task: Task, cache: TaskCache): Promise<Verdict> {
    const { environments } = this.stage;
    const entry = this.ledger.of(task.id);
    const startMs = this.now();
    const found = await cache.lookup(
      task,
      environments.of(task, this.scope(task), ({ onDemand }) => !onDemand),
    );
    if (found.kind === 'run') {
      entry.cache = found.cause === undefined ? undefined : { miss: found.cause };
      return 'run';
    }
    Object.assign(entry, { startMs, endMs: this.now(), cache: { savedMs: found.savedMs } });
    environments.record(task, found.values);
    return { status: 'cached', reason: 'restored from the cache' };
  }

  private tellCache(task: Task, durationMs: number): void {
    const { result = 'success', attempts, last } = this.ledger.of(task.id);
    const { cache, environments } = this.stage;
    // A failure that is tolerated lets dependents run, but it is no result to store.
    const real = this.ledger.of(task.id).report?.tolerated ? 'failure' : result;
    cache?.ended(task, {
      result: real,
      ran: attempts > 0,
      values: environments.valuesOf(task.id),
      incomplete: last?.incomplete,
      durationMs,
    });
  }

  private environment(task: Task, own: Variables): Variables {
    const env = Object.assign(this.stage.environments.of(task, this.scope(task)), own);
    return this.stage.cache?.starting(task, env) ?? env;
  }

  private scope(task: Task): Scope {
    const { environments } = this.stage;
    return {
      task: (id) => ({
        result: this.ledger.of(id).result ?? 'success',
        outputs: environments.valuesOf(id).outputs,
      }),
      get env() {
        return environments.context(task);
      },
      status: this.statuses.get(task.id) ?? ALL_WELL,
    };
  }
}
