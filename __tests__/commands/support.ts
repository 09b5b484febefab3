// `plan` and `report` start no task, so most of their tests need no process.
import { PassThrough } from 'node:stream';
import { readArguments } from '../../src/cli/arguments';
import { plan } from '../../src/commands/plan';
import { report } from '../../src/commands/report';
import { readSettings } from '../../src/commands/settings';
import { Log } from '../../src/log/log';
import { CLEAN_ENV } from '../support/project';

/** Gives what the command published and printed. A refusal rejects. */
export async function command(project, argv, env = {}) {
  let stdout = '';
  let published;
  const log = new Log(
    new PassThrough().setEncoding('utf8').on('data', (text) => (stdout += text)),
    env,
  );
  const settings = readSettings(readArguments(argv).options, project.dir, env);
  const { signal } = new AbortController();
  await { plan, report }[settings.mode]({
    settings,
    log,
    env: { ...CLEAN_ENV, ...env },
    workspace: project.dir,
    stateDirectory: project.path('.dagrun'),
    cancel: signal,
    abandon: signal,
    publish: (publication) => (published = publication),
  });
  await log.sink.flushed();
  return { ...published, stdout };
}
