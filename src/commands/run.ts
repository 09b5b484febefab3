// One run, from the graph to the last line of the log.
import type { TaskCache } from '../cache/model';
import { uptimeMs } from '../system/clock';
import { publishResults, keepState } from './publish-results';
import { Conductor } from '../engine/conductor';
import { Journal } from '../engine/journal';
import type { RunEvent, Listener } from '../report/events';
import { Environments } from '../execute/environment';
import { Executor } from '../execute/executor';
import type { Values } from '../execute/values';
import type { Loaded } from '../graph/load';
import type { Timings } from '../report/timings';
import { cacheSetup, historyOf, load } from './load';
import { Printer } from '../log/printer';
import { Spool } from '../log/spool';
import { MACHINE } from '../system/machine';
import { criticalPath } from '../report/critical-path';
import type { Report, Result, TaskTexts } from '../report/model';
import { type InformedPolicy, makePolicy } from '../schedule/policy';
import type { Session } from './session';
import { ignoreStateFolder, journalFile, newRunFolder } from './state';

const TICK_MS = 100;

export async function run(session: Session): Promise<Result> {
  const { log, stateDirectory, abandon } = session;
  const history = historyOf(session);
  const loaded = await load(session);
  for (const notice of loaded.notices) log.line(notice, 'cyan');
  const setup = cacheSetup(session, loaded);
  const folder = newRunFolder(stateDirectory);
  keepState(session, () => ignoreStateFolder(stateDirectory));
  const cache = setup && (await (await import('../cache/cache')).openCache(setup));

  const timings = history.then((found): Timings => found?.timings ?? new Map());
  const { closed, ...ran } = await execute(session, loaded, folder, timings, cache);
  const finish = (): Promise<unknown> => Promise.all([closed, cache?.close(abandon)]);
  return publishResults(session, { ...ran, folder, history: await history, finish });
}

async function execute(
  session: Session,
  { graph, skipped, workspace, notices }: Loaded,
  folder: string,
  timings: Promise<Timings>,
  cache: TaskCache | undefined,
): Promise<{ report: Report; texts: TaskTexts; values: Map<string, Values>; closed: Promise<void> }> {
  const { settings, log, cancel, abandon, temporaryFolder } = session;
  const { root, shell, failFast, title } = settings;
  const environments = new Environments(
    graph,
    { ...session.env, DAGRUN_EVENTS: journalFile(folder) },
    settings.secrets,
  );
  const executor = new Executor({ root, shell, workspace, temporaryFolder, env: environments.base });
  // With a cache there may be nothing to start.
  const prepared = cache ? undefined : executor.launcher.prepare();
  const policyFor = (known: Timings): InformedPolicy =>
    makePolicy(graph, known, settings.concurrency, MACHINE, skipped);
  // From the cache service they take a moment, in which a lone first task or the cache can get on.
  const policy = policyFor(session.remote ? new Map() : await timings);
  const timeLeft = log.terminal
    ? new (await import('../schedule/forecast/time-left')).TimeLeft(policy)
    : undefined;
  const progress = timeLeft && new (await import('../log/progress')).Progress(log, (ms) => timeLeft.at(ms));
  const spool = new Spool(folder);
  const printer = new Printer(log, settings.logs, spool, (task) => ({
    directory: executor.directoryOf(task),
    workspace: session.workspace,
  }));

  const kinds = graph.tasks.some(({ service, stdin }) => service ?? stdin.length > 0)
    ? await import('../engine/kinds')
    : undefined;
  await prepared;

  const startedAt = new Date().toISOString();
  const origin = uptimeMs();
  const now = (): number => uptimeMs() - origin;
  const listeners: Listener[] = [
    new Journal(journalFile(folder), log),
    printer,
    ...(progress ? [timeLeft, progress] : []),
  ];
  const emit = (event: RunEvent): void => {
    const timed = { ...event, atMs: Math.round(now()) };
    for (const listener of listeners) listener.onEvent(timed);
  };
  const ticker = setInterval(() => {
    printer.tick(now());
    progress?.tick(now());
  }, TICK_MS);

  const stage = { graph, executor, environments, printer, log, spool, cache, kinds, now, emit };
  const conductor = new Conductor(stage, policy, { failFast, skipped });
  if (session.remote) conductor.expect(timings.then(policyFor));
  const outline = graph.ordered.map(({ id, name, needs }) => ({ id, name, needs }));
  emit({ type: 'run-started', version: 1, startedAt, pid: process.pid, tasks: outline });
  let cancelled: boolean;
  let closed: Promise<void>;
  try {
    const running = conductor.run(cancel, abandon);
    // Loaded while the first tasks run, and not after the last.
    await Promise.all([running, session.wantsSummary && import('../report/summary/summary')]);
    cancelled = cancel.aborted;
  } finally {
    await executor.stop();
    closed = executor.close();
    clearInterval(ticker);
  }

  const tasks = conductor.ledger.reports;
  const failed = tasks.some(({ status, tolerated }) => status === 'failure' && !tolerated);
  const result = cancelled ? 'cancelled' : failed ? 'failure' : 'success';
  emit({ type: 'run-finished', result });
  const report: Report = {
    version: 1,
    title,
    result,
    startedAt,
    durationMs: Math.round(now()),
    slots: policy.slots,
    cores: MACHINE.cores,
    criticalPath: criticalPath(tasks),
    notices,
    tasks,
  };
  const summaries = tasks.flatMap(({ id }) => {
    const summary = conductor.ledger.of(id).last?.summary;
    return summary ? [[id, log.masks.apply(summary)] as const] : [];
  });
  return {
    report: log.masks.applyTo(report),
    texts: { tails: printer.tails, summaries: new Map(summaries) },
    values: new Map(tasks.map(({ id }) => [id, environments.valuesOf(id)])),
    closed,
  };
}
