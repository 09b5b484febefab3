// The Action: inputs to settings, and the result to outputs, the job summary and a comment.
import os from 'node:os';
import path from 'node:path';
import { getInput, setOutput } from '@actions/core';
import type { Variables } from '../system/variables';
import type { Log } from '../log/log';
import { renderComment } from '../report/comment';
import { main, dispatch } from '../commands/dispatch';
import { openRemote } from '../github/cache/actions-cache';
import type { FrontEnd } from '../commands/session';
import { Options, readSettings, storesNothing } from '../commands/settings';
import { publish } from './outputs';
import { taskVariables } from './variables';

main((log, env) => dispatch(frontEnd(log, env), log));

function frontEnd(log: Log, env: Variables): FrontEnd {
  const options = new Options(
    (name) => getInput(name, { trimWhitespace: false }),
    (name) => `The input ${name}`,
  );
  // So that it is set even when the inputs are refused. The last value counts.
  setOutput('result', 'failure');
  const wantsSummary = options.flag('summary', true);
  const commenting = options.flag('comment', false);
  const workspace = env.GITHUB_WORKSPACE ?? process.cwd();
  const settings = readSettings(options, workspace, env);
  const { title, cache } = settings;
  const temporaryFolder = env.RUNNER_TEMP || os.tmpdir();
  // The runner masks it in the log. This also keeps it out of the report and the cache, should a task ask for it.
  if (env.ACTIONS_RUNTIME_TOKEN) log.masks.add(env.ACTIONS_RUNTIME_TOKEN);
  const job = {
    env,
    title,
    matrix: settings.matrix ?? '',
    warn: (message: string) => log.annotate('warning', message),
  };

  const comment: FrontEnd['comment'] = async (report, baseline, signal) => {
    const { postComment } = await import('../github/comment/post');
    const body = renderComment(report, { baseline: await baseline(), runUrl: runUrl(env) });
    await postComment({ ...job, body, token: options.text('token') ?? '', signal });
  };
  return {
    settings,
    ...taskVariables(env),
    workspace,
    stateDirectory: path.resolve(env.DAGRUN_DIR || path.join(temporaryFolder, 'dagrun')),
    temporaryFolder,
    remote: cache === 'false' ? undefined : openRemote({ ...job, readOnly: storesNothing(settings) }),
    publish: (publication) => publish(publication, env, log, wantsSummary),
    comment: commenting ? comment : undefined,
  };
}

function runUrl(env: Variables): string | undefined {
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: repository, GITHUB_RUN_ID: run } = env;
  return server && repository && run ? `${server}/${repository}/actions/runs/${run}` : undefined;
}
