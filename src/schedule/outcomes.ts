// The ways in which the scheduler itself ends a task.
import type { Retry, Task } from '../graph/model';
import type { Job } from './jobs';
import type { Outcome } from './model';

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

/** The pause after the given failed attempt, counted from 1. */
export function retryDelayMs({ delayMs, backoff }: Retry, attempt: number): number {
  return delayMs === 0 ? 0 : delayMs * backoff ** (attempt - 1);
}
