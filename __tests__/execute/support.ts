// Runs attempts straight from src/, without a graph or a scheduler.
import { Attempt } from '../../src/execute/attempt';
import { Executor } from '../../src/execute/executor';
import { ServiceAttempt } from '../../src/execute/service';
import { CLEAN_ENV, Project, temporaryFolder } from '../support/project';

const executors = [];
afterEach(() => Promise.all(executors.splice(0).map((executor) => executor.close())));

export function rig({ files = {}, workspace } = {}) {
  const project = new Project(files);
  const env = { ...CLEAN_ENV, DAGRUN_EVENTS: project.path('events') };
  const executor = new Executor({ root: project.dir, temporaryFolder: temporaryFolder(), env, workspace });
  executors.push(executor);

  function setupOf(task, more) {
    const full = { id: 'a', directory: '.', ...(typeof task === 'string' ? { run: task } : task) };
    const chunks = [];
    const setup = {
      task: full,
      env: (own) => ({ ...env, ...own, DAGRUN_TASK: full.id }),
      onOutput: (bytes) => void chunks.push(bytes),
      ...more,
    };
    return { setup, output: () => Buffer.concat(chunks).toString() };
  }

  /** `done` gives the attempt's result, and its `output` as text. */
  function start(task, more) {
    const { setup, output } = setupOf(task, more);
    const attempt = new Attempt(executor, setup);
    return { attempt, done: attempt.result.then((result) => ({ ...result, output: output() })) };
  }

  /** Gives "ready", or why the service failed. */
  function serve(run, probe, timeoutMs = 60_000) {
    return new Promise((resolve) => {
      const onReady = () => resolve('ready');
      const service = new ServiceAttempt(executor, setupOf(run).setup, { probe, timeoutMs }, onReady);
      void service.result.then(({ failure }) => resolve(failure));
    });
  }

  return { project, executor, start, serve, run: (task, more) => start(task, more).done };
}
