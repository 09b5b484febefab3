// What the scheduler is given, and what it acts through.
import type { Retry, Scope, Task } from '../graph/model';
import type { TaskReport } from '../report/model';

export type Outcome = Pick<TaskReport, 'status' | 'cause' | 'excused' | 'blockedBy'>;

interface Demand {
  /** May be a fraction. Tasks that take none are limited by `Policy.maxSlotless`. */
  readonly slots: number;
  readonly memory: number;
}

/** What the machine has, and what is known of the tasks. */
export interface Policy {
  readonly slots: number;
  /** How many tasks that take no slot may run at once. */
  readonly maxSlotless: number;
  readonly memory: number;
  demand(task: Task): Demand;
  /** Among ready tasks of one priority, the most urgent starts first. */
  urgency(task: Task): number;
}

export interface Rules {
  readonly failFast: boolean;
  /** Tasks that count as passed without running. */
  readonly skipped: ReadonlySet<string>;
}

/** `run`, or how the task ends without running. */
export type Decision = 'run' | Outcome;

/** What the scheduler acts through. No method may call the scheduler before it returns. */
export interface Driver {
  now(): number;
  /** Evaluates the task's `if`. May throw. */
  holds(task: Task, status: Scope['status']): boolean;
  /** Whether a task whose needs are met has to run. `later` is answered through `Scheduler.decided`. */
  decide(task: Task): Decision | 'later';
  /** A dormant on-demand task has to run after all, because `by` needs it. */
  woken?(task: Task, by: Task): void;
  delayed?(task: Task, untilMs: number): void;
  retrying?(task: Task, failedAttempt: number, outcome: Outcome): void;
  /** Starts an attempt of one task, or of tasks that streams connect. Each is answered through `exited`. */
  start(tasks: readonly Task[], attempt: number, queuedMs: number): void;
  /** Ends a started task early. It is still answered through `exited`. */
  stop(task: Task): void;
  /** Called once for every task, and only after all that it needs has passed, ended or gone dormant. */
  finished?(task: Task, outcome: Outcome): void;
}

export const PASSED: Outcome = { status: 'success' };

/** Whether the tasks that need this one may go on. */
export function countsAsPassed(task: Task, { status, excused }: Outcome): boolean {
  return (
    status === 'success' ||
    status === 'cached' ||
    excused !== undefined ||
    (status === 'failure' && task.continueOnError)
  );
}

/** The pause after the given failed attempt, counted from 1. */
export function retryDelayMs({ delayMs, backoff }: Retry, attempt: number): number {
  return delayMs === 0 ? 0 : delayMs * backoff ** (attempt - 1);
}

/** The ancestors whose results or outputs the task's expressions read. */
export function valuesRead({ condition, env }: Task): string[] {
  return [condition, ...Object.values(env)].flatMap((value) =>
    typeof value === 'object' ? value.reads : [],
  );
}
