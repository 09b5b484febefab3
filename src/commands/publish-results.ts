// How a run and a merge both end: the report is published, and the log gets its last lines.
import type { Values } from '../execute/values';
import type { History } from '../history/history';
import type { Timings } from '../report/timings';
import { recap } from '../log/recap';
import { messageOf } from '../system/errors';
import { wholeRun } from '../report/comment';
import type { Report, Result, TaskTexts } from '../report/model';
import { renderSummary } from '../report/summary/summary';
import type { Session } from './session';
import { ignoreStateFolder, removeOldRuns } from './state';

export interface Results {
  readonly report: Report;
  readonly texts: TaskTexts;
  readonly folder: string;
  readonly history: History | undefined;
  readonly values?: ReadonlyMap<string, Values>;
  /** Slow clean-up, which runs while the history is stored and the comment is posted. */
  readonly finish?: () => Promise<unknown>;
}

export async function publishResults(session: Session, results: Results): Promise<Result> {
  const { log, stateDirectory, abandon } = session;
  const { report, texts, folder, history, values } = results;
  keepState(session, () => {
    ignoreStateFolder(stateDirectory);
    removeOldRuns(stateDirectory);
  });
  try {
    const summary = (): string => renderSummary(report, texts);
    session.publish({ result: report.result, report, folder, values, summary });
    const baseline = async (): Promise<Timings> => (await history?.baseline()) ?? new Map();
    await Promise.all([
      results.finish?.(),
      history?.record(session.comment ? [...report.tasks, wholeRun(report)] : report.tasks),
      session.comment?.(report, baseline, abandon),
    ]);
  } finally {
    recap(log, report, texts.failures);
  }
  return report.result;
}

/** The state folder is a convenience, and trouble with it never changes a run's result. */
export function keepState({ log }: Session, write: () => void): void {
  try {
    write();
  } catch (error) {
    log.annotate('warning', `The state folder cannot be written: ${messageOf(error)}`);
  }
}
