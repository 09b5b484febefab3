// What happens during a run. The log and the journal listen, and the journal makes it public.
import type { Result, TaskReport } from './model';

interface BatchAttempt {
  readonly id: string;
  readonly batch: number;
  readonly attempt: number;
  readonly firstLine: number;
  readonly lastLine: number;
}

export type RunEvent =
  | {
      readonly type: 'run-started';
      readonly version: 1;
      readonly startedAt: string;
      readonly pid: number;
      readonly tasks: readonly Pick<TaskReport, 'id' | 'name' | 'needs'>[];
    }
  | { readonly type: 'task-delayed'; readonly id: string; readonly untilMs: number }
  | { readonly type: 'task-started'; readonly id: string; readonly attempt: number }
  | { readonly type: 'task-ready'; readonly id: string }
  | { readonly type: 'task-retrying'; readonly id: string; readonly attempt: number; readonly reason: string }
  | ({ readonly type: 'task-finished' } & TaskReport)
  | ({ readonly type: 'batch-started' } & BatchAttempt)
  | ({ readonly type: 'batch-finished'; readonly status: 'success' | 'failure' } & BatchAttempt)
  | { readonly type: 'run-finished'; readonly result: Result };

/** `atMs` counts from the start of the run. */
export type TimedEvent = RunEvent & { readonly atMs: number };

export interface Listener {
  onEvent(event: TimedEvent): void;
}
