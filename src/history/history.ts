// The timing history of one graph, from the state folder and from the Actions cache.
import path from 'node:path';
import { comesWithin } from '../system/clock';
import { messageOf } from '../system/errors';
import { tagOf } from '../github/cache/identity';
import type { Remote } from '../github/cache/model';
import type { TaskReport } from '../report/model';
import { HistoryFile, printHistory } from './file';
import type { Timings } from '../report/timings';
import { findHistory, shareHistory, type Found } from './shared';
import { combine, hasChanged, measure, smooth } from './smooth';

interface HistoryOptions {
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
const MAX_WAIT_MS = 900;

export async function openHistory(options: HistoryOptions): Promise<History> {
  const { remote, mode = 'run' } = options;
  const series = mode === 'report' ? reportSeries(remote) : ownSeries(options);
  const own = remote ? findHistory(remote, [series]) : alreadyFound(NONE);
  // A plan and its legs also read what a report merged, but never store it as their own.
  const merged =
    mode === 'plan' || (mode === 'run' && remote?.isShard) ? findMerged(options) : alreadyFound(NONE);
  const file = fileOf(options, series);
  const local = file.read();

  // A plan or a report holds up no task, and a split without timings is a poor one.
  const waitFor = async ({ current }: Found): Promise<Timings> =>
    remote && mode === 'run' && !(await comesWithin(MAX_WAIT_MS, current)) ? NONE : current;
  const [ownNow, mergedNow] = await Promise.all([waitFor(own), waitFor(merged)]);

  async function save(measured: Timings): Promise<void> {
    // Wait for the shared history however late it is, or this run would replace it instead of adding to it.
    const shared = await own.current;
    const text = printHistory(smooth(combine(shared, file.read()), measured));
    try {
      file.write(text);
    } finally {
      if (remote?.writable && hasChanged(shared, measured)) await shareHistory(remote, series, text);
    }
  }

  const timings = combine(ownNow, local, mergedNow);
  return {
    timings,
    baseline: async () => (remote ? combine(await own.base, await merged.base) : local),
    async record(tasks) {
      const measured = options.readOnly ? NONE : measure(tasks, timings);
      if (measured.size === 0) return;
      await save(measured).catch((error: unknown) =>
        options.warn(`The timings of this run were not saved: ${messageOf(error)}`),
      );
    },
  };
}

/** A series names one history. It holds the system because a reusable workflow has one job name on every runner that it is called for. */
function ownSeries({ scope, remote }: HistoryOptions): string {
  return tagOf(scope, remote?.job, process.platform, process.arch);
}

function reportSeries(remote?: Remote): string {
  return remote ? `merged-${remote.workflow}-${remote.title}-${remote.job}` : 'merged';
}

/** A plan does not know its report's job: it takes the workflow's newest report with its title, or else any. */
function findMerged(options: HistoryOptions): Found {
  const { remote } = options;
  if (!remote) return alreadyFound(fileOf(options, reportSeries()).read());
  return findHistory(remote, [`merged-${remote.workflow}-${remote.title}`, `merged-${remote.workflow}`]);
}

function fileOf({ stateDirectory }: HistoryOptions, series: string): HistoryFile {
  return new HistoryFile(path.join(stateDirectory, 'history', `${series}.timings`));
}

function alreadyFound(timings: Timings): Found {
  return { current: Promise.resolve(timings), base: Promise.resolve(timings) };
}
