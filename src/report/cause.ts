// Why a task has its status. Code decides by the cause; `reason` is the same thing in words, for people.
import { plural } from '../system/format';

export type Status = 'success' | 'cached' | 'failure' | 'skipped' | 'cancelled';

export type Cause =
  /** Its process failed, or could not be started. */
  | { readonly type: 'error'; readonly message: string }
  | { readonly type: 'timeout'; readonly message: string }
  /** It passed on a retry. With one attempt, the retry was of one of its batches. */
  | { readonly type: 'flaky'; readonly attempts: number }
  | { readonly type: 'cache-hit' }
  /** `skip` names it. */
  | { readonly type: 'skip' }
  /** It is `on-demand`, and no task woke it. */
  | { readonly type: 'dormant' }
  /** Its `if` is false. */
  | { readonly type: 'condition'; readonly source: string }
  /** A task that it needs, directly or not, did not pass. */
  | { readonly type: 'ancestor'; readonly task: string; readonly status: Status }
  /** A task whose output it reads did not pass. */
  | { readonly type: 'producer'; readonly task: string; readonly status: Status }
  /** Another task has it in `cancels`. */
  | { readonly type: 'cancelled-by'; readonly task: string }
  | { readonly type: 'fail-fast'; readonly task: string }
  | { readonly type: 'run-cancelled' }
  | { readonly type: 'deadlock'; readonly lock?: string }
  /** In a merged report: it was planned, but no report has it. */
  | { readonly type: 'unreported'; readonly shard: number; readonly legReported: boolean };

const ENDED: Readonly<Record<Status, string>> = {
  success: 'passed',
  cached: 'was cached',
  failure: 'failed',
  skipped: 'was skipped',
  cancelled: 'was cancelled',
};

/** The text of `reason`. A plain success has no cause, and no text. */
export function describeCause(cause: Cause | undefined): string {
  switch (cause?.type) {
    case undefined:
      return '';
    case 'error':
    case 'timeout':
      return cause.message;
    case 'flaky':
      return `flaky: ${cause.attempts > 1 ? `passed after ${plural(cause.attempts, 'attempt')}` : 'a batch passed on a retry'}`;
    case 'cache-hit':
      return 'restored from the cache';
    case 'skip':
      return 'named in skip, so it counts as passed';
    case 'dormant':
      return 'on demand, and nothing that needs it had to run';
    case 'condition':
      return `its condition is false: ${cause.source}`;
    case 'ancestor':
      return `${cause.task} ${ENDED[cause.status]}`;
    case 'producer':
      return `its input comes from ${cause.task}, which ${ENDED[cause.status]}`;
    case 'cancelled-by':
      return `cancelled by ${cause.task}`;
    case 'fail-fast':
      return `${cause.task} failed, and fail-fast is on`;
    case 'run-cancelled':
      return 'the run was cancelled';
    case 'deadlock':
      return `it waits for ${cause.lock === undefined ? 'a lock' : `the lock "${cause.lock}"`}, which a service holds until this task has run`;
    case 'unreported':
      return `planned for leg ${cause.shard}, ${cause.legReported ? 'but no leg ran it' : 'which sent no report'}`;
  }
}
