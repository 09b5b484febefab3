#!/usr/bin/env node
// The command line: flags to settings, and the result to files and an exit code.
import os from 'node:os';
import path from 'node:path';
import manifest from '../../package.json';
import type { Log } from '../log/log';
import type { Variables } from '../system/variables';
import { main, dispatch } from '../commands/dispatch';
import type { Publication } from '../commands/session';
import { readSettings } from '../commands/settings';
import { status } from '../commands/status';
import { HELP, readArguments } from './arguments';
import { checkFiles, findGraphFolder, removeReport, renameReportIfRefused, writeFiles } from './files';

renameReportIfRefused(process.argv.slice(2));
main(commandLine);

async function commandLine(log: Log, env: Variables): Promise<number> {
  const { command, positionals, args, options } = readArguments(process.argv.slice(2));
  if (command === 'help' || command === 'version') {
    log.line(command === 'help' ? HELP : manifest.version);
    return 0;
  }

  // The paths given to -C and -f start here, and init writes here.
  const staysHere =
    command === 'init' || (options.text('working-directory') ?? options.text('file')) !== undefined;
  const home = staysHere ? process.cwd() : findGraphFolder(process.cwd());
  const settings = { ...readSettings(options, home, env), args };
  const stateDirectory = path.resolve(env.DAGRUN_DIR || path.join(settings.root, '.dagrun'));
  if (command === 'init') {
    const { init } = await import('../commands/init');
    await init(log, settings.root, env);
    return 0;
  }
  if (command === 'status') {
    log.line(status(env.DAGRUN_EVENTS, stateDirectory, positionals[0]));
    return 0;
  }

  checkFiles(options);
  if (command === 'run') removeReport(options.text('report'));
  const frontEnd = {
    settings,
    env,
    workspace: (log.github && env.GITHUB_WORKSPACE) || home,
    stateDirectory,
    temporaryFolder: env.RUNNER_TEMP || os.tmpdir(),
    publish(publication: Publication) {
      writeFiles(options, publication);
      // Printed last, so that a script can take it with `tail -1`.
      if (publication.matrix && options.text('shards')) log.line(JSON.stringify(publication.matrix));
    },
  };
  return dispatch(frontEnd, log);
}
