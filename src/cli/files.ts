// The command line's files: where the graph is, and those that --summary, --report and --trace ask for.
import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { readReport } from '../report/read';
import { renderTrace } from '../report/trace';
import { type Publication, REFUSED_EXIT_CODE } from '../commands/session';
import type { Options } from '../commands/settings';
import { writeFile } from '../commands/state';
import { ConfigError, isSystemError } from '../system/errors';

const CONTENTS: Readonly<Record<string, (publication: Publication) => string | undefined>> = {
  summary: ({ summary }) => summary(),
  report: ({ report }) => report && `${JSON.stringify(report, null, 2)}\n`,
  trace: ({ report }) => report && renderTrace(report),
};

/**
 * The nearest folder with a graph, from `start` up to the top of its repository. Otherwise `start` itself: outside a
 * repository, a graph further up (in /tmp, say) may be somebody else's.
 */
export function findGraphFolder(start: string): string {
  let found: string | undefined;
  for (let folder = start; ; folder = path.dirname(folder)) {
    const has = (name: string): boolean => fs.existsSync(path.join(folder, name));
    if (has('dagrun.yml') || has('dagrun.yaml')) found ??= folder;
    if (has('.git')) return found ?? start;
    if (folder === path.dirname(folder)) return start;
  }
}

/** Called before the run, so that a mistyped path is refused before any work is done. */
export function checkFiles(options: Options): void {
  for (const flag of Object.keys(CONTENTS)) {
    const file = options.text(flag);
    if (file === undefined) continue;
    let nearest = file;
    while (!fs.existsSync(nearest) && nearest !== path.dirname(nearest)) nearest = path.dirname(nearest);
    const kind = nearest === file ? 'file' : 'folder';
    if (!isWritable(nearest, kind))
      options.reject(flag, `cannot be written: ${nearest} is not a writable ${kind}`);
  }
  options.refuseIfFlawed();
}

function isWritable(target: string, kind: 'file' | 'folder'): boolean {
  try {
    fs.accessSync(target, fs.constants.W_OK);
    return fs.statSync(target).isDirectory() === (kind === 'folder');
  } catch {
    return false;
  }
}

export function writeFiles(options: Options, publication: Publication): void {
  for (const [flag, content] of Object.entries(CONTENTS)) {
    const file = options.text(flag);
    const text = file && content(publication);
    if (file && text) writeFile(file, text);
  }
}

/**
 * A report that an earlier run left at --report must never be taken for this run's. This covers every refusal, also
 * of the arguments themselves. The file is kept, since it may be an input of `report`.
 */
export function renameReportIfRefused(args: string[]): void {
  const { report } = parseArgs({ args, options: { report: { type: 'string' } }, strict: false }).values;
  process.once('exit', (code) => {
    if (code === REFUSED_EXIT_CODE && typeof report === 'string')
      ifReport(report, () => fs.renameSync(report, `${report}.old`));
  });
}

/** Removes an earlier run's report before the tasks start, in case the run is killed. */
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
