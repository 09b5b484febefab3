// `run`: load the graph, run its tasks, and publish the results.
import { RunContext } from '../engine/context';
import type { RunOptions } from '../engine/driver';
import { runTasks, type TaskResults } from '../engine/run-tasks';
import type { Loaded } from '../graph/load';
import type { History } from '../history/history';
import { criticalPath } from '../report/critical-path';
import type { Report, Result } from '../report/model';
import type { Timings } from '../report/timings';
import { type InformedPolicy, makePolicy } from '../schedule/policy';
import { MACHINE } from '../system/machine';
import { checkRecursion, dormantProblem } from './checks';
import { describeFailures } from './failures';
import { withFindings } from './findings';
import { historyOf, load } from './load';
import { cacheOf } from './open-cache';
import { originOf } from './origin';
import { keepState, publishResults } from './publish-results';
import type { Session } from './session';
import { ignoreStateFolder, newRunFolder } from './state';

export async function run(session: Session): Promise<Result> {
  const { settings, log, stateDirectory } = session;
  const history = historyOf(session);
  const origin = originOf(session);
  const loaded = await load(session);
  const env = { ...session.env, ...checkRecursion(settings.root, loaded, session.env) };
  for (const notice of loaded.notices) log.line(notice, 'cyan');

  const folder = newRunFolder(stateDirectory);
  keepState(session, () => ignoreStateFolder(stateDirectory));
  const cache = cacheOf({ ...session, env }, loaded);
  const policies = await policiesFor(session, loaded, history);

  const { graph, workspace, skipped } = loaded;
  const logRoot = session.workspace;
  const context = new RunContext({ ...settings, ...session, graph, workspace, env, folder, logRoot });
  const rules = { failFast: settings.failFast, skipped };
  const results = await runTasks(context, { ...policies, rules, cache, cancellation: session });
  const findings = await cache?.findings();
  const report = finishRun(session, loaded, context, results, policies.policy.slots);

  return publishResults(session, {
    report: { ...log.masks.applyTo(withFindings(report, context, findings)), origin: await origin },
    texts: {
      failures: await describeFailures(context.printer.failures, session),
      summaries: results.summaries,
    },
    values: results.values,
    folder,
    history: await history,
    finish: async () => {
      for (const warning of (await cache?.close()) ?? []) log.annotate('warning', warning);
    },
  });
}

/** Doesn't wait for remote timings: cache lookups and a single root task can start without them. */
async function policiesFor(
  { settings, remote }: Session,
  { graph, skipped }: Loaded,
  history: Promise<History | undefined>,
): Promise<Pick<RunOptions, 'policy' | 'latePolicy'>> {
  const policyFor = (timings: Timings = new Map()): InformedPolicy =>
    makePolicy(graph, timings, settings.concurrency, MACHINE, skipped);
  const informed = history.then((found) => policyFor(found?.timings));
  return remote ? { policy: policyFor(), latePolicy: informed } : { policy: await informed };
}

/** Settles the run's result, tells the listeners, and makes the report. */
function finishRun(
  { settings, log }: Session,
  loaded: Loaded,
  context: RunContext,
  { tasks, result: tasksResult }: TaskResults,
  slots: number,
): Report {
  const nothingRan = tasksResult === 'success' && tasks.every(({ startMs }) => startMs === null);
  const problem = nothingRan ? dormantProblem(loaded, settings) : undefined;
  const result = problem === undefined ? tasksResult : 'failure';
  context.emit({ type: 'run-finished', result });
  if (problem !== undefined) log.annotate('error', problem);
  return {
    version: 1,
    title: settings.title,
    result,
    startedAt: context.startedAt,
    durationMs: Math.round(context.now()),
    slots,
    cores: MACHINE.cores,
    criticalPath: criticalPath(tasks),
    notices: problem === undefined ? loaded.notices : [...loaded.notices, problem],
    tasks,
  };
}
