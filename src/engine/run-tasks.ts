// Runs every task of a graph, with the live log around it, and gives what became of each.
import type { Values } from '../execute/values';
import type { Progress } from '../log/progress';
import type { Result, TaskReport, TaskTexts } from '../report/model';
import { TimeLeft } from '../schedule/forecast/time-left';
import type { InformedPolicy } from '../schedule/policy';
import type { RunContext } from './context';
import { ProcessDriver, type RunOptions } from './driver';

const TICK_MS = 100;

export interface TaskResults {
  readonly result: Result;
  /** In graph order, and not yet masked. */
  readonly tasks: readonly TaskReport[];
  readonly summaries: TaskTexts['summaries'];
  readonly values: ReadonlyMap<string, Values>;
}

export async function runTasks(context: RunContext, options: RunOptions): Promise<TaskResults> {
  const { graph, executor, environments, log, startedAt } = context;
  const driver = new ProcessDriver(context, options);

  const ticker = await startLiveLog(context, options.policy);
  const outline = graph.ordered.map(({ id, name, needs }) => ({ id, name, needs }));
  context.emit({ type: 'run-started', version: 1, startedAt, pid: process.pid, tasks: outline });
  let cancelled: boolean;
  try {
    await driver.run(options.cancellation);
    cancelled = options.cancellation.cancel.aborted;
  } finally {
    await executor.close();
    clearInterval(ticker);
  }

  const tasks = driver.records.reports;
  const failed = tasks.some(({ status, tolerated }) => status === 'failure' && !tolerated);
  const summaries = tasks.flatMap(({ id }) => {
    const summary = driver.records.of(id).lastAttempt?.summary;
    return summary ? [[id, log.masks.apply(summary)] as const] : [];
  });
  return {
    result: cancelled ? 'cancelled' : failed ? 'failure' : 'success',
    tasks,
    summaries: new Map(summaries),
    values: new Map(tasks.map(({ id }) => [id, environments.valuesOf(id)])),
  };
}

/** Keeps the log moving between events. A terminal also gets a progress display. */
async function startLiveLog(context: RunContext, policy: InformedPolicy): Promise<NodeJS.Timeout> {
  const { log, printer, listeners } = context;
  let progress: Progress | undefined;
  if (log.terminal) {
    // Its libraries are slow to load, and no use in CI.
    const { Progress } = await import('../log/progress');
    const timeLeft = new TimeLeft(policy);
    progress = new Progress(log, (nowMs) => timeLeft.at(nowMs));
    listeners.push(timeLeft, progress);
  }
  return setInterval(() => {
    printer.tick(context.now());
    progress?.tick(context.now());
  }, TICK_MS);
}
