import path from 'node:path';
import { messageOf } from '../refusal';
import { tagOf } from '../remote/identity';
import type { Remote } from '../remote/model';
import type { TaskReport } from '../report/model';
import { printHistory } from './format';
import { HistoryFile } from './local';
import type { Timings } from './model';
import { findHistory, shareHistory } from './shared';
import { fillGaps, isNews, measure, smooth } from './smooth';

export interface HistoryOptions {
  readonly stateDirectory: string;
  /** Tells apart the graphs that share a state folder or a job. A report has no graph, and ignores it. */
  readonly scope: string;
  readonly readOnly: boolean;
  /** A `report` records the timings of all legs, for later plans and legs to read. */
  readonly mode?: 'run' | 'plan' | 'report';
  readonly remote?: Remote;
  warn(message: string): void;
}

export interface History {
  readonly timings: Timings;
  /** The base branch's timings; where there is no such branch, those from before this run. */
  baseline(): Promise<Timings>;
  /** Never throws. It may wait for the cache service, until the remote is closed. */
  record(tasks: readonly TaskReport[]): Promise<void>;
}

const NONE: Timings = new Map();

/** How long the first task of a run may wait for the cache service. */
const PATIENCE_MS = 900;

export async function openHistory(options: HistoryOptions): Promise<History> {
  const { stateDirectory, remote, mode = 'run' } = options;
  const fileOf = (name: string): HistoryFile =>
    new HistoryFile(path.join(stateDirectory, 'history', `${name}.json`));
  const series = mode === 'report' ? mergedSeries(remote)[0] : ownSeries(options);
  const file = fileOf(series);
  const found = remote && findHistory(remote, [series]);

  // A plan and its legs also read what a report merged, but never store it as their own.
  const borrows = mode === 'plan' || (mode === 'run' && remote?.isShard);
  const merged = borrows && remote ? findHistory(remote, mergedSeries(remote).slice(1)) : undefined;
  const mergedHere = borrows ? fileOf(mergedSeries(remote)[0]).read() : NONE;

  const local = file.read();
  // A plan or a report holds up no task, and a split without timings is a poor one.
  const arrived = [found?.current, merged?.current].map((timings = Promise.resolve(NONE)) =>
    remote && mode === 'run' ? soonOrNone(timings) : timings,
  );
  const timings = layer(local, ...(await Promise.all(arrived)), mergedHere);

  async function record(measured: Timings): Promise<void> {
    // However late it is: without it, this run would replace the shared history and not add to it.
    const shared = (await found?.current) ?? NONE;
    const text = printHistory(smooth(layer(file.read(), shared), measured));
    try {
      file.write(text);
    } finally {
      if (remote?.writable && isNews(shared, measured)) await shareHistory(remote, series, text);
    }
  }

  return {
    timings,
    baseline: async () => (found ? layer(await found.base, (await merged?.base) ?? NONE) : local),
    async record(tasks) {
      const measured = options.readOnly ? NONE : measure(tasks);
      if (measured.size === 0) return;
      await record(measured).catch((error: unknown) =>
        options.warn(`The timings of this run were not saved: ${messageOf(error)}`),
      );
    },
  };
}

/** The system is in it because a reusable workflow has one job name on every runner that it is called for. */
function ownSeries({ scope, remote }: HistoryOptions): string {
  return tagOf(scope, remote?.job, process.platform, process.arch);
}

/**
 * The series that this job writes if it is a report, and then ever shorter starts of it. A plan does not know its
 * report's job, so it takes the workflow's newest report with the same title, or else with any.
 */
function mergedSeries(remote: Remote | undefined): [string, ...string[]] {
  if (!remote) return ['merged'];
  const workflow = `merged-${remote.workflow}`;
  return [`${workflow}-${remote.title}-${remote.job}`, `${workflow}-${remote.title}`, workflow];
}

/** For each task, the first timing that any of the histories has. */
function layer(...histories: readonly Timings[]): Timings {
  const [first = NONE, ...rest] = histories.filter((history) => history.size > 0);
  return rest.reduce((all, next) => fillGaps(new Map(all), next), first);
}

function soonOrNone(timings: Promise<Timings>): Promise<Timings> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, PATIENCE_MS, NONE);
    void timings.then(resolve).finally(() => clearTimeout(timer));
  });
}
