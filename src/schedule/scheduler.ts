// The life of each task, as a state machine. It has no clock, process or file of its own: it is told what
// happened, and acts through a Driver.
import TinyQueue from 'tinyqueue';
import type { Graph } from '../graph/graph';
import { isJoin, type Task } from '../graph/model';
import { Admission } from './admission';
import { type Job, Jobs, type State, type Unit } from './jobs';
import type { Decision, Driver, Outcome, Policy, Rules } from './model';
import { countsAsPassed, PASSED, retryDelayMs, valuesRead } from './model';
import * as outcomes from './outcomes';

/** States that a job leaves only when the driver answers. */
const AWAITING_DRIVER: ReadonlySet<State> = new Set(['deciding', 'running', 'stopping']);
const HOLDING_RESOURCES: ReadonlySet<State> = new Set(['running', 'serving', 'stopping']);

export class Scheduler {
  private readonly jobs: Jobs;
  private readonly admission: Admission;
  private readonly timers = new TinyQueue<{ atMs: number; job: Job }>([], (a, b) => a.atMs - b.atMs);
  /** Consequences still to be worked out. A list, so that a long chain needs no deep stack. */
  private pendingSteps: (() => void)[] = [];
  private open: number;
  private awaitingDriver = 0;
  private halt?: outcomes.Halt;

  constructor(
    graph: Graph,
    policy: Policy,
    private readonly rules: Rules,
    private readonly driver: Driver,
  ) {
    this.jobs = new Jobs(graph, policy);
    this.admission = new Admission(this.jobs, policy);
    this.open = graph.tasks.length;
  }

  get done(): boolean {
    return this.open === 0;
  }

  /** When `tick` is next due. */
  get nextTimerMs(): number | undefined {
    while (this.timers.length > 0 && this.timers.peek()?.job.state !== 'delayed') this.timers.pop();
    return this.timers.peek()?.atMs;
  }

  begin(cancelled = false): void {
    if (cancelled) this.halt = { kind: 'cancelled' };
    for (const job of this.jobs.all) if (job.awaited === 0) this.pendingSteps.push(() => this.consider(job));
    this.advance();
  }

  /** Takes in timings that came late. The policy's limits must be the same as before. */
  setPolicy(policy: Policy): void {
    this.jobs.applyPolicy(policy);
  }

  tick(): void {
    while ((this.nextTimerMs ?? Infinity) <= this.driver.now()) {
      const timer = this.timers.pop();
      if (timer) this.makeReady(timer.job);
    }
    this.advance();
  }

  decided(task: Task, decision: Decision): void {
    this.applyDecision(this.jobs.get(task.id), decision);
    this.advance();
  }

  /** A service has become ready. */
  serving(task: Task): void {
    const job = this.jobs.get(task.id);
    if (job.state !== 'running') return;
    this.setState(job, 'serving');
    this.admission.serviceReady(job.unit);
    this.releaseWaiters(job, PASSED);
    this.endIfUnused(job);
    this.advance();
  }

  exited(task: Task, outcome: Outcome): void {
    const job = this.jobs.get(task.id);
    // A chunked task retries each batch itself, and a service's dependents cannot be started over.
    const retry =
      outcome.status === 'failure' && job.state === 'running' && !task.chunk ? task.retry : undefined;
    if (retry && job.attempts <= retry.count) {
      this.driver.retrying?.(task, job.attempts, outcome);
      this.delay(job, retryDelayMs(retry, job.attempts));
    } else if (!job.forcedOutcome && outcome.status === 'success' && job.openProducers > 0)
      this.setState(job, 'draining');
    else this.end(job, job.forcedOutcome ?? outcome);
    this.advance();
  }

  /** Stops every task whose `if` does not ask to go on; with `abandon`, those too. */
  cancel(abandon: boolean): void {
    this.stopRun({ kind: abandon ? 'abandoned' : 'cancelled' });
    this.advance();
  }

  /** A spare slot for one more batch of a stream. */
  borrowSlot(): boolean {
    return this.admission.borrowSlot();
  }

  returnSlot(): void {
    this.admission.returnSlot();
    this.advance();
  }

  /** Every change of state goes through here, with the counts that follow from it. */
  private setState(job: Job, state: State): void {
    this.awaitingDriver += Number(AWAITING_DRIVER.has(state)) - Number(AWAITING_DRIVER.has(job.state));
    job.state = state;
    if (state === 'done') this.open--;
    const { unit } = job;
    if (unit.admitted && !unit.jobs.some((member) => HOLDING_RESOURCES.has(member.state))) {
      this.admission.release(unit);
    }
  }

  private advance(): void {
    do {
      for (const step of this.pendingSteps) step();
      this.pendingSteps = [];
      for (let unit = this.admission.next(); unit; unit = this.admission.next()) this.start(unit);
      this.admission.clearSuccessors();
    } while (this.breakDeadlock());
  }

  private breakDeadlock(): boolean {
    if (this.done || this.awaitingDriver > 0 || this.nextTimerMs !== undefined) return false;
    const unit = this.admission.admitDespiteServices();
    if (unit) {
      this.start(unit);
      return true;
    }
    const job = this.jobs.all.find(({ state }) => state === 'queued');
    if (!job) throw new Error('The scheduler has tasks left, but none that can start');
    this.abort(job, outcomes.deadlocked(job.unit.pools.find((pool) => pool.heldByService)?.lock));
    return true;
  }

  /** Everything that the job waited for has ended or is ready. Decides whether it runs. */
  private consider(job: Job): void {
    if (this.rules.skipped.has(job.task.id)) return this.end(job, outcomes.NAMED_IN_SKIP);
    if (job.forcedOutcome) return this.end(job, job.forcedOutcome);
    const read = job.providers.length > 0 && !job.blockingOutcome ? valuesRead(job.task) : [];
    if (this.wake(job, (provider) => read.includes(provider.task.id))) return;
    const skipped = outcomes.skipOutcome(job, this.halt, this.driver);
    if (skipped) return this.end(job, skipped);
    this.setState(job, 'deciding');
    const decision = this.driver.decide(job.task);
    if (decision !== 'later') this.applyDecision(job, decision);
  }

  private applyDecision(job: Job, decision: Decision): void {
    if (job.forcedOutcome) return this.end(job, job.forcedOutcome);
    if (decision !== 'run') return this.end(job, decision);
    if (!job.needed) {
      this.setState(job, 'dormant');
      this.releaseWaiters(job, PASSED);
      return this.endIfUnused(job);
    }
    if (!isJoin(job.task) && this.wake(job, () => true)) return;
    this.delay(job, job.task.delayMs);
  }

  /** Makes the job wait for on-demand ancestors that have yet to run. It is then considered again. */
  private wake(job: Job, wanted: (provider: Job) => boolean): boolean {
    for (const provider of job.providers) {
      if (!provider.task.onDemand || provider.state === 'done' || !wanted(provider)) continue;
      provider.waiters.push(job);
      job.awaited++;
      if (provider.state !== 'dormant') continue;
      provider.needed = true;
      this.driver.woken?.(provider.task, job.task);
      this.setState(provider, 'waiting');
      this.pendingSteps.push(() => this.consider(provider));
    }
    if (job.awaited > 0) this.setState(job, 'waiting');
    return job.awaited > 0;
  }

  private delay(job: Job, ms: number): void {
    if (ms === 0) return this.makeReady(job);
    const atMs = this.driver.now() + ms;
    this.setState(job, 'delayed');
    this.timers.push({ atMs, job });
    this.driver.delayed?.(job.task, atMs);
  }

  private makeReady(job: Job): void {
    if (isJoin(job.task)) return this.end(job, PASSED);
    this.setState(job, 'decided');
    this.enqueue(job.unit);
  }

  private enqueue(unit: Unit): void {
    const members = unit.jobs.filter(({ state }) => state !== 'done');
    if (members.length === 0 || members.some(({ state }) => state !== 'decided')) return;
    for (const job of members) this.setState(job, 'queued');
    unit.queuedAt = this.driver.now();
    this.admission.add(unit);
  }

  private start(unit: Unit): void {
    const members = unit.jobs.filter(({ state }) => state === 'queued');
    let attempt = 1;
    for (const job of members) {
      this.setState(job, 'running');
      attempt = ++job.attempts;
    }
    const tasks = members.map(({ task }) => task);
    this.driver.start(tasks, attempt, this.driver.now() - unit.queuedAt);
  }

  private end(job: Job, outcome: Outcome): void {
    const { task, unit } = job;
    this.setState(job, 'done');
    if (unit.queue && unit.jobs.every(({ state }) => state === 'done')) this.admission.remove(unit);
    this.driver.finished?.(task, outcome);
    if (outcome.status === 'failure' && !task.continueOnError && this.rules.failFast && !this.halt) {
      this.pendingSteps.push(() => this.stopRun({ kind: 'fail-fast', failed: task.id }));
    }
    // Before the waiters are released, so that what it cancels does not start first.
    this.pendingSteps.push(() => this.propagate(job, outcome));
    this.releaseWaiters(job, outcome);
  }

  private releaseWaiters(job: Job, outcome: Outcome): void {
    for (const waiter of job.waiters) {
      outcomes.inherit(waiter, job, outcome);
      if (--waiter.awaited === 0) this.pendingSteps.push(() => this.consider(waiter));
    }
    job.waiters = [];
  }

  /** What a job's end means for its consumers, the tasks that it cancels, and a provider's descendants. */
  private propagate(job: Job, outcome: Outcome): void {
    const { task } = job;
    // A provider's descendants may already be running, and must stop if it did not pass. A ready service that
    // `cancels` ended is the exception: the graph says that its work is done.
    if (!countsAsPassed(task, outcome) && (!task.service || outcome.status === 'failure')) {
      for (const descendant of job.descendants) outcomes.inherit(descendant, job, outcome);
      for (const descendant of job.descendants) this.reconsider(descendant);
    }
    for (const consumer of job.consumers) {
      outcomes.inherit(consumer, job, outcome);
      if (outcome.status !== 'success')
        this.abort(consumer, outcomes.inputIncomplete(consumer, task, outcome));
      else if (consumer.task.cancels.includes(task.id)) continue;
      else if (--consumer.openProducers === 0 && consumer.state === 'draining') this.end(consumer, PASSED);
    }
    // A task that never ran cancels only delayed tasks, such as its watchdog. A skip must not cancel real work.
    const ran = job.attempts > 0 || outcome.status === 'success' || outcome.status === 'cached';
    for (const other of task.cancels.map((id) => this.jobs.get(id))) {
      if (ran || other.task.delayMs > 0) this.abort(other, outcomes.cancelledBy(task));
    }
    for (const provider of job.providers) {
      provider.openDescendants--;
      this.endIfUnused(provider);
    }
    // The rest of the stream may now be able to start. This comes last, after the aborts above.
    if (job.unit.jobs.length > 1) this.pendingSteps.push(() => this.enqueue(job.unit));
  }

  private endIfUnused(provider: Job): void {
    if (provider.openDescendants > 0) return;
    if (provider.state === 'serving') this.abort(provider, PASSED);
    else if (provider.state === 'dormant') this.end(provider, outcomes.NEVER_WOKEN);
  }

  private stopRun(halt: outcomes.Halt): void {
    if (this.halt?.kind === 'abandoned') return;
    this.halt = halt;
    for (const job of this.jobs.all) this.reconsider(job);
  }

  /** Checks the job's conditions again, after a failure or a cancellation. */
  private reconsider(job: Job): void {
    // A ready service stays for the clean-up tasks that may need it, and stops after them.
    if (['waiting', 'dormant', 'serving', 'stopping', 'done'].includes(job.state)) return;
    const skipped = outcomes.skipOutcome(job, this.halt, this.driver);
    if (skipped) this.abort(job, job.attempts > 0 ? { ...skipped, status: 'cancelled' } : skipped);
  }

  private abort(job: Job, outcome: Outcome): void {
    if (job.state === 'done' || job.forcedOutcome) return;
    job.forcedOutcome = outcome;
    // These end at their next step, so that no task ends before its needs.
    if (job.state === 'waiting' || job.state === 'deciding') return;
    if (job.state !== 'running' && job.state !== 'serving') return this.end(job, outcome);
    this.setState(job, 'stopping');
    this.driver.stop(job.task);
  }
}
