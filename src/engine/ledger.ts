// What is known of each task so far, and the report's entry that it becomes.
import type { AttemptResult } from '../execute/attempt';
import type { Graph } from '../graph/graph';
import type { JobResult, Task } from '../graph/model';
import { plural } from '../system/format';
import type { TaskReport } from '../report/model';
import { countsAsPassed, type Outcome } from '../schedule/model';

export interface Entry {
  attempts: number;
  queuedMs: number;
  startMs?: number;
  readyMs?: number;
  endMs?: number;
  last?: AttemptResult;
  cache?: TaskReport['cache'];
  result?: JobResult;
  report?: TaskReport;
}

export class Ledger {
  private readonly entries = new Map<string, Entry>();

  constructor(private readonly graph: Graph) {}

  /** In graph order. */
  get reports(): TaskReport[] {
    return this.graph.ordered.flatMap(({ id }) => this.entries.get(id)?.report ?? []);
  }

  of(id: string): Entry {
    const entry = this.entries.get(id) ?? { attempts: 0, queuedMs: 0 };
    this.entries.set(id, entry);
    return entry;
  }

  close(task: Task, outcome: Outcome): TaskReport {
    const entry = this.of(task.id);
    const { attempts, startMs, readyMs, endMs, last } = entry;
    const { status } = outcome;
    const flaky = status === 'success' && (attempts > 1 || last?.flaky === true);
    const retried =
      attempts > 1 ? `passed after ${plural(attempts, 'attempt')}` : 'a batch passed on a retry';
    entry.result = countsAsPassed(task, outcome) ? 'success' : status === 'cached' ? 'success' : status;
    entry.report = {
      id: task.id,
      name: task.name,
      level: this.graph.level(task.id),
      needs: task.needs,
      ...outcome,
      reason: flaky ? `flaky: ${retried}` : outcome.reason,
      startMs: startMs === undefined ? null : Math.round(startMs),
      durationMs: startMs === undefined ? 0 : Math.round(endMs ?? startMs) - Math.round(startMs),
      // How a service takes being told to stop says nothing about it.
      exitCode: task.service && status === 'success' ? null : (last?.exitCode ?? null),
      attempts,
      family: task.family,
      stdin: task.stdin.length > 0 ? task.stdin : undefined,
      queuedMs: Math.round(entry.queuedMs) || undefined,
      readyAfterMs: readyMs === undefined ? undefined : Math.round(readyMs - (startMs ?? 0)),
      tolerated: (status === 'failure' && task.continueOnError) || undefined,
      flaky: flaky || undefined,
      cpuMs: last?.cpuMs,
      cpuWaitMs: last?.cpuWaitMs,
      peakMemoryBytes: last?.peakMemoryBytes,
      cache: entry.cache,
      stream: last?.stream,
    };
    return entry.report;
  }
}
