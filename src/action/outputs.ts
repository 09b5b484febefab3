// What the workflow's later steps get.
import fs from 'node:fs';
import path from 'node:path';
import { addPath, exportVariable, setOutput } from '@actions/core';
import { mergeExports } from '../execute/environment';
import type { Variables } from '../system/variables';
import type { Log } from '../log/log';
import { messageOf } from '../system/errors';
import { renderTrace } from '../report/trace';
import type { Publication } from '../commands/session';
import { writeFile } from '../commands/state';

export function publish(publication: Publication, env: Variables, log: Log, wantsSummary: boolean): void {
  const { result, report, folder, matrix, summary } = publication;
  const values = [...(publication.values ?? [])];
  // A task may have emptied the runner's temporary folder, and @actions/core refuses a file that is missing.
  for (const file of [env.GITHUB_OUTPUT, env.GITHUB_ENV, env.GITHUB_PATH]) {
    if (file && !fs.existsSync(file)) writeFile(file, '');
  }
  setOutput('result', result);
  setOutput('failed', report?.tasks.filter(({ status }) => status === 'failure').map(({ id }) => id) ?? []);
  const outputs = values
    .filter(([, own]) => Object.keys(own.outputs).length > 0)
    .map(([id, own]) => [id, own.outputs]);
  setOutput('outputs', Object.fromEntries(outputs));
  if (matrix) {
    setOutput('matrix', matrix);
    setOutput('count', matrix.include.length);
  }

  const exported = mergeExports(
    values.map(([, own]) => own),
    env,
  );
  for (const [name, value] of Object.entries(exported.env)) exportVariable(name, value);
  for (const directory of exported.path) addPath(directory);
  if (wantsSummary && env.GITHUB_STEP_SUMMARY) fs.appendFileSync(env.GITHUB_STEP_SUMMARY, summary());

  if (!report || !folder) return;
  const files = { report: path.join(folder, 'report.json'), trace: path.join(folder, 'trace.json') };
  try {
    writeFile(files.report, JSON.stringify(report));
    writeFile(files.trace, renderTrace(report));
  } catch (error) {
    return log.annotate('warning', `The outputs report and trace are not set: ${messageOf(error)}`);
  }
  setOutput('report', files.report);
  setOutput('trace', files.trace);
}
