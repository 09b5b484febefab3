// Whether a task may run, given its `if` and how its ancestors and the run have fared.
import type { Task } from '../graph/model';
import { messageOf } from '../system/errors';
import type { Job } from './jobs';
import { countsAsPassed, type Driver, type Outcome } from './model';

/** Why the whole run is stopping. Once it is `abandoned`, clean-up tasks have had their time too. */
export type Halt =
  { readonly kind: 'cancelled' | 'abandoned' } | { readonly kind: 'fail-fast'; readonly failed: string };

/** Passes a parent's fate, and its ancestors', on to a job. As for GitHub's jobs, it reaches all the way down. */
export function inherit(job: Job, parent: Job, outcome: Outcome): void {
  const { id } = parent.task;
  const passed = countsAsPassed(parent.task, outcome);
  job.failedAncestor ??= !passed && outcome.status === 'failure' ? id : parent.failedAncestor;
  if (job.failedAncestor !== undefined) {
    job.setback = {
      status: 'skipped',
      reason: `${job.failedAncestor} failed`,
      blockedBy: job.failedAncestor,
    };
  } else if (!passed)
    job.setback ??= parent.setback ?? { status: 'skipped', reason: `${id} was ${outcome.status}` };
  else job.setback ??= parent.setback;
}

/** How the job ends if it may not run. */
export function objection(job: Job, halt: Halt | undefined, driver: Driver): Outcome | undefined {
  const { condition } = job.task;
  const setback = job.failedAncestor !== undefined || !halt ? job.setback : halted(halt);
  if (!condition || halt?.kind === 'abandoned' || (setback && !condition.checksStatus)) return setback;
  const status = {
    success: !setback,
    failure: job.failedAncestor !== undefined,
    cancelled: halt?.kind === 'cancelled',
  };
  try {
    if (driver.holds(job.task, status)) return undefined;
    return setback ?? { status: 'skipped', reason: `its condition is false: ${condition.source}` };
  } catch (error) {
    return { status: 'failure', reason: `its condition cannot be evaluated: ${messageOf(error)}` };
  }
}

function halted(halt: Halt): Outcome {
  return halt.kind === 'fail-fast'
    ? { status: 'cancelled', reason: `${halt.failed} failed, and fail-fast is on`, blockedBy: halt.failed }
    : { status: 'cancelled', reason: 'the run was cancelled' };
}

/** The ancestors whose results or outputs the task's expressions read. */
export function valuesRead({ condition, env }: Task): string[] {
  return [condition, ...Object.values(env)].flatMap((value) =>
    typeof value === 'object' ? value.reads : [],
  );
}
