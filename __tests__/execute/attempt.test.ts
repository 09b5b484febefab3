import childProcess from 'node:child_process';
import { Readable } from 'node:stream';
import { isAlive, until, waitFor } from '../support/processes';
import { testWith } from '../support/tools';
import { rig } from './support';

const linuxOnly = process.platform === 'linux' ? test : test.skip;
const BURN = `node -e 'while (process.cpuUsage().user < 300_000);'`;

afterEach(() => jest.restoreAllMocks());

describe('leftRunning', () => {
  test.each([
    ['nothing', 'true', false],
    ['a child that was waited for', 'sleep 0.01 & wait', false],
    ['a child that holds the log', 'sleep 600 &', true],
    ['a child that does not', 'sleep 600 >/dev/null 2>&1 &', true],
  ])('after %s', async (_, script, expected) => {
    expect(await rig().run(script)).toMatchObject({ failure: undefined, leftRunning: expected });
  });

  linuxOnly('after a daemon that left the group but holds the log', async () => {
    expect((await rig().run('setsid sleep 600 &')).leftRunning).toBe(true);
  });
});

describe('wrap', () => {
  test('gets the resolved program, and decides what is started', async () => {
    const wrap = jest.fn((argv) => ['/usr/bin/env', 'WRAPPED=yes', ...argv]);
    const result = await rig().run('echo $WRAPPED; exit 3', { wrap });
    expect(wrap.mock.calls).toEqual([[[expect.stringMatching(/^\/.*\/bash$/), '-e', expect.any(String)]]]);
    expect(result).toMatchObject({ output: 'yes\n', exitCode: 3 });
  });

  test('applies to each command of a package script, and leaves $0 as it is', async () => {
    const commands = (_pkg, _script, env) =>
      ['echo pre $0 $WRAPPED', 'echo main $0 $WRAPPED'].map((text) => ({ argv: ['sh', '-c', text], env }));
    const { run } = rig({ workspace: { packages: new Map([['p', {}]]), commands } });
    const wrap = (argv) => ['/usr/bin/env', 'WRAPPED=yes', ...argv];
    expect((await run({ package: 'p', script: 's' })).output).toBe('pre sh\nmain sh\n');
    expect((await run({ package: 'p', script: 's' }, { wrap })).output).toBe('pre sh yes\nmain sh yes\n');
  });

  const strace = childProcess
    .spawnSync('sh', ['-c', 'command -v strace'], { encoding: 'utf8' })
    .stdout.trim();
  const traced = (argv) => [
    strace,
    '-DDD',
    '-f',
    '--seccomp-bpf',
    '-e',
    'openat',
    '-o',
    'trace',
    '--',
    ...argv,
  ];
  const testTraced = testWith(
    'strace',
    () => strace !== '' && childProcess.spawnSync(strace, ['-o', '/dev/null', 'true']).status === 0,
  );

  testTraced('a traced task keeps its signal and output', async () => {
    const result = await rig().run('echo out; kill -USR1 $$', { wrap: traced });
    expect(result).toMatchObject({ output: 'out\n', failure: 'killed by SIGUSR1' });
  });

  testTraced('the tracer outlives the clean-up of a task that is stopped', async () => {
    const { project, start } = rig();
    const script = `trap 'sleep 0.1; echo ok > cleaned' TERM; touch on; sleep 600 & wait`;
    const { attempt, done } = start(script, { wrap: traced });
    await until(() => project.exists('on'));
    await Promise.all([attempt.stop('stopped'), done]);
    expect([project.read('cleaned'), project.read('trace').includes('"cleaned"')]).toEqual(['ok\n', true]);
  });

  testTraced('and that of a background process at the end of the run', async () => {
    const { project, run, executor } = rig();
    const script = `(trap 'sleep 0.1; echo ok > cleaned' TERM; touch on; sleep 600 & wait) >/dev/null 2>&1 &`;
    expect((await run(`${script} ${waitFor('on')}`, { wrap: traced })).leftRunning).toBe(true);
    await executor.close();
    expect([project.read('cleaned'), project.read('trace').includes('"cleaned"')]).toEqual(['ok\n', true]);
  });
});

test("without mkfifo, a task runs on Node's own pipes", async () => {
  const error = Object.assign(new Error('not found'), { code: 'ENOENT' });
  const mkfifo = jest.spyOn(childProcess, 'spawnSync').mockReturnValue({ status: null, error });
  const { run } = rig();
  const stdout = [];
  const piped = await run('cat; echo note >&2', {
    stdin: Readable.from([Buffer.alloc(1e6, 'x')]),
    onStdout: (bytes) => void stdout.push(bytes),
  });
  const plain = await run('[ ! -p /dev/stdout ]; cat', { stdin: Buffer.from('batch') });
  expect([piped.failure, piped.output, Buffer.concat(stdout).length]).toEqual([undefined, 'note\n', 1e6]);
  expect([plain.failure, plain.output]).toEqual([undefined, 'batch']);
  expect(mkfifo).toHaveBeenCalledTimes(process.platform === 'linux' ? 1 : 0);
});

test('a task that exits while dagrun is busy neither times out nor loses output', async () => {
  const { project, start } = rig();
  const { done } = start({ run: 'echo $$ > new; mv new pid; seq 10000', timeoutMs: 1 });
  while (!project.exists('pid') || isAlive(project.read('pid')));
  const { failure, leftRunning, output } = await done;
  expect([failure, leftRunning, output.endsWith('\n10000\n')]).toEqual([undefined, false, true]);
});

test("a producer's failure is not held up by a consumer that never reads", async () => {
  const result = await rig().run('echo 1; sleep 0.05; echo 2; exit 3', {
    onStdout: () => new Promise(() => {}),
  });
  expect(result.failure).toBe('exit code 3');
});

linuxOnly('CPU time and memory are measured, and never charged to another task', async () => {
  const { run } = rig();
  const [busy, idle] = await Promise.all([
    run(`${BURN}; touch burnt`),
    run({ id: 'idle', run: 'sleep 1; until [ -e burnt ]; do sleep 0.5; done; sleep 0.2' }),
  ]);
  expect(busy.cpuMs).toBeGreaterThanOrEqual(280);
  expect(idle.cpuMs).toBeLessThan(150);
  expect(idle.peakMemoryBytes).toBeGreaterThan(0);
});
