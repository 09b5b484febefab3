// The ways in which the scheduler itself ends a task.
import type { Retry, Task } from '../graph/model';
import type { Job } from './jobs';
import type { Outcome } from './model';

export const RAN_EARLIER: Outcome = {
  status: 'skipped',
  reason: 'named in skip, so it counts as passed',
  excused: 'skip',
};

export const NOT_DEMANDED: Outcome = {
  status: 'skipped',
  reason: 'on demand, and nothing that needs it had to run',
  excused: 'on-demand',
};

export function cancelledBy({ id }: Task): Outcome {
  return { status: 'cancelled', reason: `cancelled by ${id}` };
}

/** A consumer whose input is incomplete. */
export function starved(consumer: Job, producer: Job, { status, blockedBy }: Outcome): Outcome {
  const { id } = producer.task;
  return {
    status: consumer.attempts > 0 ? 'cancelled' : 'skipped',
    reason: `its input comes from ${id}, which ${status === 'failure' ? 'failed' : `was ${status}`}`,
    blockedBy: status === 'failure' ? id : blockedBy,
  };
}

export function deadlocked(lock: string | undefined): Outcome {
  const what = lock === undefined ? 'a lock' : `the lock "${lock}"`;
  return { status: 'failure', reason: `it waits for ${what}, which a service holds until this task has run` };
}

/** The pause after the given failed attempt, counted from 1. */
export function retryDelayMs({ delayMs, backoff }: Retry, attempt: number): number {
  return delayMs === 0 ? 0 : delayMs * backoff ** (attempt - 1);
}
