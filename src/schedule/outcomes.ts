// The ways in which the scheduler itself ends a task: because of its `if`, other tasks, or the run as a whole.
import type { Task } from '../graph/model';
import { messageOf } from '../system/errors';
import type { Job } from './jobs';
import { countsAsPassed, type Driver, type Outcome } from './model';

export const NAMED_IN_SKIP: Outcome = { status: 'skipped', cause: { type: 'skip' }, excused: 'skip' };

export const NEVER_WOKEN: Outcome = { status: 'skipped', cause: { type: 'dormant' }, excused: 'on-demand' };

export function cancelledBy({ id }: Task): Outcome {
  return { status: 'cancelled', cause: { type: 'cancelled-by', task: id } };
}

/** For a consumer whose producer did not pass. */
export function inputIncomplete(consumer: Job, producer: Task, outcome: Outcome): Outcome {
  const failed = outcome.status === 'failure';
  const cause = { type: 'producer', task: producer.id, status: outcome.status } as const;
  // The producer's failure does not fail the run, so the consumer's lost work has to.
  if (failed && producer.continueOnError) return { status: 'failure', cause, blockedBy: producer.id };
  return {
    status: consumer.attempts > 0 ? 'cancelled' : 'skipped',
    cause,
    blockedBy: failed ? producer.id : outcome.blockedBy,
  };
}

export function deadlocked(lock: string | undefined): Outcome {
  return { status: 'failure', cause: { type: 'deadlock', lock } };
}

/** Why the whole run is stopping. `abandoned` follows `cancelled`, and stops clean-up tasks too. */
export type Halt =
  { readonly kind: 'cancelled' | 'abandoned' } | { readonly kind: 'fail-fast'; readonly failed: string };

/** Tells a job how its parent ended. As with GitHub's jobs, a failure or a skip reaches every descendant. */
export function inherit(job: Job, parent: Job, outcome: Outcome): void {
  const { id } = parent.task;
  const passed = countsAsPassed(parent.task, outcome);
  job.failedAncestor ??= !passed && outcome.status === 'failure' ? id : parent.failedAncestor;
  if (job.failedAncestor !== undefined) {
    const cause = { type: 'ancestor', task: job.failedAncestor, status: 'failure' } as const;
    job.blockingOutcome = { status: 'skipped', cause, blockedBy: job.failedAncestor };
    return;
  }
  job.blockingOutcome ??= parent.blockingOutcome;
  if (!passed) {
    job.blockingOutcome ??= {
      status: 'skipped',
      cause: { type: 'ancestor', task: id, status: outcome.status },
    };
  }
}

/** How the job ends if it may not run. Undefined if it may. */
export function skipOutcome(job: Job, halt: Halt | undefined, driver: Driver): Outcome | undefined {
  const { condition } = job.task;
  const blocking = job.failedAncestor !== undefined || !halt ? job.blockingOutcome : halted(halt);
  if (!condition || halt?.kind === 'abandoned' || (blocking && !condition.checksStatus)) return blocking;
  const status = {
    success: !blocking,
    failure: job.failedAncestor !== undefined,
    cancelled: halt?.kind === 'cancelled',
  };
  try {
    if (driver.holds(job.task, status)) return undefined;
    return blocking ?? { status: 'skipped', cause: { type: 'condition', source: condition.source } };
  } catch (error) {
    const message = `its condition cannot be evaluated: ${messageOf(error)}`;
    return { status: 'failure', cause: { type: 'error', message } };
  }
}

function halted(halt: Halt): Outcome {
  return halt.kind === 'fail-fast'
    ? { status: 'cancelled', cause: { type: 'fail-fast', task: halt.failed }, blockedBy: halt.failed }
    : { status: 'cancelled', cause: { type: 'run-cancelled' } };
}
