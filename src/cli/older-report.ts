// A report that an earlier run left at --report must never be taken for this run's.
import fs from 'node:fs';
import { parseArgs } from 'node:util';
import { REFUSED_EXIT_CODE } from '../commands/dispatch';
import { readReport } from '../report/read';
import { ConfigError, isSystemError } from '../system/errors';

/** Covers every refusal, also of the arguments themselves. The file is kept, since it may be an input of `report`. */
export function renameReportIfRefused(args: string[]): void {
  const { report } = parseArgs({ args, options: { report: { type: 'string' } }, strict: false }).values;
  process.once('exit', (code) => {
    if (code === REFUSED_EXIT_CODE && typeof report === 'string')
      ifReport(report, () => fs.renameSync(report, `${report}.old`));
  });
}

/** Before the tasks start, in case the run is killed. */
export function removeReport(file: string | undefined): void {
  if (file !== undefined) ifReport(file, () => fs.rmSync(fs.realpathSync(file)));
}

/** Leaves any other file alone: the path may be a typing mistake, or a device such as /dev/stdout. */
function ifReport(file: string, act: () => void): void {
  try {
    if (!fs.statSync(file).isFile()) return;
    readReport(fs.readFileSync(file, 'utf8'), file);
    act();
  } catch (error) {
    if (!(error instanceof ConfigError) && !isSystemError(error)) throw error;
  }
}
