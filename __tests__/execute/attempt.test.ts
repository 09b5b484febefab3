import childProcess from 'node:child_process';
import fs from 'node:fs';
import { Readable } from 'node:stream';
import { Launchers } from '../../src/execute/launcher';
import { isAlive } from '../support/processes';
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

test('without launchers, as on a Linux without bash, a task still has its pipes', async () => {
  jest.spyOn(Launchers.prototype, 'start').mockReturnValue(undefined);
  const result = await rig().run('cat > /dev/stderr; exit 3', { stdin: Readable.from(['in']) });
  expect(result).toMatchObject({ output: 'in', exitCode: 3, leftRunning: false });
});

test('a command gets exactly its variables, whatever their names and whatever ran before it', async () => {
  const { run } = rig();
  const special =
    'UID PPID IFS OPTIND RANDOM SECONDS LINENO SHELLOPTS BASH_ENV BASHPID PS1 PS4 OLDPWD PWD TMOUT job';
  const own = `it's "$(x)" \\ \n日本`;
  const task = { shell: `${process.execPath} {0}`, run: 'console.log(JSON.stringify(process.env))' };
  for (const env of [
    { 'odd.name': own, 'BASH_FUNC_echo%%': '() { :; }', LC_ALL: 'none', POSIXLY_CORRECT: '', SHLVL: '7' },
    Object.fromEntries(special.split(' ').map((name) => [name, own])),
    { 'odd.name': 'other' },
    { PLAIN: '' },
  ]) {
    expect(JSON.parse((await run(task, { env: () => env })).output)).toEqual(env);
  }
});

test('an attempt that is stopped as it starts leaves nothing running', async () => {
  const { attempt, done } = rig().start('sleep 600');
  await attempt.stop('at once');
  expect(await done).toMatchObject({ failure: 'at once', leftRunning: false });
});

linuxOnly('a task that kills its parent fails alone', async () => {
  const { project, run } = rig();
  const { failure } = await run('echo $$ > pid; kill -KILL $PPID; sleep 600');
  expect([failure, isAlive(project.read('pid'))]).toEqual([expect.stringMatching(/got SIGKILL$/), false]);
  expect((await run('true')).failure).toBeUndefined();
});

linuxOnly('a signal that asks its parent to stop changes nothing', async () => {
  expect((await rig().run('for name in HUP INT TERM; do kill -$name $PPID; done; exit 3')).exitCode).toBe(3);
});

linuxOnly('a command whose input cannot be opened says that it could not run', async () => {
  const { executor } = rig();
  const command = { argv: ['cat'], env: {} };
  const { exit } = await executor.spawn({ directory: '.' }, command, { stdin: '/missing', onOutput() {} });
  expect((await exit).error.message).toMatch(/could not be opened/);
});

linuxOnly('a task that exits while dagrun is busy neither times out nor loses output', async () => {
  const { project, start } = rig();
  const { done } = start({ run: 'echo $PPID > parent; echo $$ > new; mv new pid; seq 10000', timeoutMs: 1 });
  const proc = (file) => `/proc/${project.read(file).trim()}`;
  while (!project.exists('pid') || fs.existsSync(proc('pid')));
  // Its parent sleeps again once it has reported the exit.
  while (!fs.readFileSync(`${proc('parent')}/stat`, 'utf8').includes(') S '));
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
