import { formatCount } from '../system/format';
import { groupBy, type Some } from '../system/lists';
import type { TaskReport } from './model';

/** How a task is shown, from worst to best. An outcome tells more cases apart than a status. */
export const OUTCOMES = {
  failed: { icon: '❌', words: 'failed', fill: '#ffebe9', stroke: '#cf222e' },
  tolerated: { icon: '⚠️', words: 'failed (allowed)', fill: '#fff1e5', stroke: '#bc4c00' },
  cancelled: { icon: '🚫', words: 'cancelled', fill: '#eaeef2', stroke: '#57606a' },
  skipped: { icon: '⏭️', words: 'skipped', fill: '#f6f8fa', stroke: '#8c959f' },
  flaky: { icon: '🔁', words: 'flaky', fill: '#fff8c5', stroke: '#9a6700' },
  passed: { icon: '✅', words: 'passed', fill: '#dafbe1', stroke: '#1a7f37' },
  planned: { icon: '', words: 'to run', fill: '#ffffff', stroke: '#57606a' },
  cached: { icon: '💾', words: 'cached', fill: '#ddf4ff', stroke: '#0969da' },
  excused: { icon: '💤', words: 'not run', fill: '#f6f8fa', stroke: '#8c959f' },
} as const;

export type Outcome = keyof typeof OUTCOMES;

const WORST_FIRST = Object.keys(OUTCOMES) as Outcome[];

export function outcomeOf(task: TaskReport): Outcome {
  if (task.excused) return 'excused';
  if (task.status === 'failure') return task.tolerated ? 'tolerated' : 'failed';
  if (task.status === 'success') return task.flaky ? 'flaky' : 'passed';
  return task.status;
}

export function iconOf(task: TaskReport): string {
  return OUTCOMES[outcomeOf(task)].icon;
}

/** Higher is worse. */
export function severity(task: TaskReport): number {
  return -WORST_FIRST.indexOf(outcomeOf(task));
}

/** The outcomes that occur, worst first, each with its tasks. */
export function byOutcome<T>(tasks: readonly T[], outcome: (task: T) => Outcome): [Outcome, Some<T>][] {
  return [...groupBy(tasks, outcome)].sort(([a], [b]) => WORST_FIRST.indexOf(a) - WORST_FIRST.indexOf(b));
}

export function worstFirst<T extends TaskReport>(tasks: readonly T[]): T[] {
  return byOutcome(tasks, outcomeOf).flatMap(([, alike]) => alike);
}

/** Those with `continue-on-error` come last. */
export function failedOf(tasks: readonly TaskReport[]): TaskReport[] {
  return worstFirst(tasks.filter(({ status }) => status === 'failure'));
}

/** `1 failed`, `3 passed`, each with its icon. */
export function countsOf(tasks: readonly TaskReport[]): { icon: string; text: string }[] {
  return byOutcome(tasks, outcomeOf).map(([outcome, { length }]) => {
    const { icon, words } = OUTCOMES[outcome];
    return { icon, text: `${formatCount(length)} ${words}` };
  });
}

export type Started = TaskReport & { readonly startMs: number };

export function hasStarted(task: TaskReport): task is Started {
  return task.startMs !== null;
}

/** How long the task kept its dependents waiting. A service goes on running after that. */
export function workMs(task: TaskReport): number {
  return task.readyAfterMs ?? task.durationMs;
}
