// A task behaves the same with and without the tracer before its command.
import { Readable } from 'node:stream';
import { openStrace } from '../../src/cache/observe/strace/strace';
import { isAlive, until, waitFor } from '../support/processes';
import { CLEAN_ENV, temporaryFolder } from '../support/project';
import { testWith } from '../support/tools';
import { rig } from './support';

const testTraced = process.platform === 'linux' ? testWith('strace') : test.skip;

/** Runs `scenario` unobserved and observed, expects the same from both, and returns that. */
async function bothWays(scenario) {
  const tracer = await openStrace(CLEAN_ENV, temporaryFolder());
  if (typeof tracer === 'string') throw new Error(tracer);
  const trace = tracer.start('/', 'all');
  const [plain, observed] = await Promise.all([
    scenario(rig(), {}),
    scenario(rig(), { wrap: (argv) => [...trace.prefix, ...argv] }),
  ]);
  trace.discard();
  expect(observed).toEqual(plain);
  return plain;
}

const verdict = ({ failure, exitCode, timedOut, leftRunning, output }) => ({
  failure,
  exitCode,
  timedOut,
  leftRunning,
  output,
});

const CLEANS_UP = `trap 'sleep 0.1; echo cleaned > state; exit' TERM; echo on > state; sleep 600 & touch on; wait`;

testTraced.each([
  ['success', 'echo out; echo err > /dev/stderr', { failure: undefined, output: 'out\nerr\n' }],
  ['exit code', 'exit 3', { exitCode: 3, leftRunning: false }],
  ['signal', 'kill -USR1 $$', { failure: 'exit code 138 (SIGUSR1)' }],
  ['signal to its own group', `trap '' TERM; kill 0; ls -d /`, { failure: undefined, output: '/\n' }],
  ['signal settings', 'grep -E "^Sig(Ign|Blk)" /proc/self/status | tr -cd 1-9', { output: '' }],
  ['file descriptors', '[ ! -e /proc/$$/fd/3 ]', { failure: undefined }],
  ['background process', 'sleep 600 &', { failure: undefined, leftRunning: true }],
  ['timeout', { run: 'sleep 600', timeoutMs: 100 }, { timedOut: true, leftRunning: false }],
])('a task keeps its %s', async (_, task, expected) => {
  expect(await bothWays(async ({ run }, more) => verdict(await run(task, more)))).toMatchObject(expected);
});

testTraced('a stream passes through a task, and ends although a background process stays', async () => {
  const passed = await bothWays(async ({ run }, more) => {
    const chunks = [];
    const onStdout = (bytes) => void chunks.push(bytes);
    const { failure } = await run('cat; sleep 600 >/dev/null &', {
      ...more,
      stdin: Readable.from([Buffer.alloc(1e6)]),
      onStdout,
    });
    return [failure, Buffer.concat(chunks).length];
  });
  expect(passed).toEqual([undefined, 1e6]);
});

testTraced('a task that is stopped finishes its clean-up', async () => {
  const stopped = await bothWays(async ({ project, start }, more) => {
    const { attempt, done } = start(CLEANS_UP, more);
    await until(() => project.exists('on'));
    await attempt.stop('stopped');
    return { ...verdict(await done), state: project.read('state') };
  });
  expect(stopped).toMatchObject({ failure: 'stopped', leftRunning: false, state: 'cleaned\n' });
});

testTraced('so does a background process at the end of the run', async () => {
  const state = await bothWays(async ({ project, run, executor }, more) => {
    await run(`(${CLEANS_UP}) >/dev/null 2>&1 & ${waitFor('on')}`, more);
    await executor.close();
    return project.read('state');
  });
  expect(state).toBe('cleaned\n');
});

testTraced('a daemon that cleared its environment still works after the run', async () => {
  const state = await bothWays(async ({ project, run, executor }, more) => {
    const daemon = `echo $$ > new; mv new pid; timeout 60 sh -c "${waitFor('go')}"; echo works > state`;
    await run(`env -i setsid sh -c '${daemon}' >/dev/null 2>&1 & ${waitFor('pid')}`, more);
    await executor.close();
    project.write({ go: '' });
    await until(() => !isAlive(project.read('pid')));
    return project.exists('state');
  });
  expect(state).toBe(true);
});
