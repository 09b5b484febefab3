// The commands, called from src/ with no process of their own. Tasks, git and strace are real processes all the same.
import os from 'node:os';
import { PassThrough } from 'node:stream';
import { readArguments } from '../../src/cli/arguments';
import { plan } from '../../src/commands/plan';
import { report } from '../../src/commands/report';
import { run } from '../../src/commands/run';
import { readSettings } from '../../src/commands/settings';
import { Log } from '../../src/log/log';
import { CLEAN_ENV, tasksById } from './project';
import { transcript } from './transcript';

// A thread cannot load TypeScript, so the cache answers from this one, over the same kind of channel.
jest.mock('node:worker_threads', () => ({
  Worker: function (_, { workerData }) {
    const { port1, port2 } = new MessageChannel();
    jest.requireActual('../../src/cache/thread/server').serveCache(port2, workerData);
    return Object.assign(port1, { terminate: () => port1.close() });
  },
}));

/** Gives what the command published and printed. A refusal rejects. */
export async function command(project, argv, env = {}) {
  let stdout = '';
  let published;
  const log = new Log(
    new PassThrough()
      .setEncoding('utf8')
      .on('data', (text) => (stdout += text))
      .on('data', transcript()),
    env,
  );
  const { options, args } = readArguments(argv);
  const settings = { ...readSettings(options, project.dir, env), args };
  const { signal } = new AbortController();
  await { plan, report, run }[settings.mode]({
    settings,
    log,
    env: { ...CLEAN_ENV, ...env },
    workspace: project.dir,
    stateDirectory: env.DAGRUN_DIR || `${settings.root}/.dagrun`,
    temporaryFolder: env.RUNNER_TEMP ?? os.tmpdir(),
    cancel: signal,
    abandon: signal,
    publish: (publication) => (published = publication),
  });
  await log.sink.flushed();
  return { ...published, stdout };
}

/** Gives what `Project.run` does. */
export async function runInProcess(project, args, env) {
  const { result, report, summary, stdout } = await command(project, ['run', ...args], env);
  const code = result === 'success' ? 0 : 1;
  return { code, stdout, stderr: '', report, tasks: tasksById(report), summary: summary() };
}
