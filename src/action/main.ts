// The Action: inputs to settings, and the result to outputs, the job summary and a comment.
import os from 'node:os';
import path from 'node:path';
import { getInput } from '@actions/core';
import { withoutVariables } from '../execute/environment';
import { MACHINE } from '../machine';
import { main, perform } from '../perform';
import type { FrontEnd } from '../session';
import { Options, readSettings } from '../settings';
import { publish } from './outputs';

/** What the runner gives an action, but not a `run:` step. */
const ACTION_ONLY = /^(INPUT_|STATE_|ACTIONS_(RUNTIME_(TOKEN|URL)|RESULTS_URL|CACHE_(URL|SERVICE_V2|MODE))$)/;

main((log, env) => {
  const options = new Options(
    (name) => getInput(name, { trimWhitespace: false }),
    (name) => `The input ${name}`,
  );
  const summary = options.flag('summary', true);
  const workspace = env.GITHUB_WORKSPACE ?? process.cwd();
  const settings = readSettings(options, {
    root: workspace,
    title: env.GITHUB_JOB ?? 'dagrun',
    cores: MACHINE.cores,
  });
  const temporaryFolder = env.RUNNER_TEMP || os.tmpdir();

  const frontEnd: FrontEnd = {
    settings,
    env: withoutVariables(
      env,
      Object.keys(env).filter((name) => ACTION_ONLY.test(name)),
    ),
    workspace,
    stateDirectory: path.resolve(env.DAGRUN_DIR || path.join(temporaryFolder, 'dagrun')),
    temporaryFolder,
    publish: (publication) =>
      Promise.resolve(publish(publication, summary ? env.GITHUB_STEP_SUMMARY : undefined)),
  };
  return perform(frontEnd, log);
});
