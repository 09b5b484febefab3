// Hostile surroundings. STRESS=1 runs them at full size.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { isAlive, until, waitFor } from '../support/processes';
import { CLEAN_ENV, CLI, Project, start, temporaryFolder } from '../support/project';

const FULL = process.env.STRESS === '1';
if (FULL) jest.setTimeout(30 * 60_000);

const many = (count, task) => Object.fromEntries(Array.from({ length: count }, (_, i) => [`t${i}`, task(i)]));
const inShell = (project, line, env = {}) =>
  start(['bash', '-c', line, 'bash', process.execPath, CLI], {
    cwd: project.dir,
    env: { ...CLEAN_ENV, ...env },
  }).done;

test('many tasks each run once', async () => {
  const count = FULL ? 10_000 : 300;
  const project = new Project({
    'dagrun.yml': many(count, (i) => ({ needs: i < 50 ? [] : [`t${i - 50}`], run: `echo ${i} >> ran` })),
  });
  expect((await project.run()).code).toBe(0);
  expect(
    project
      .lines('ran')
      .map(Number)
      .sort((a, b) => a - b),
  ).toEqual([...Array(count).keys()]);
});

test('400 tasks run at once with 1,024 file descriptors', async () => {
  // Each waits on a pipe, which the last task opens only when all of them have started.
  const tasks = many(400, () => 'exec 3<> gate; echo >> started; read -n1 <&3');
  const last = `until [ $(wc -l < started) = 400 ]; do sleep 0.1; done; printf %400s | tr ' ' x > gate`;
  const project = new Project({ 'dagrun.yml': { ...tasks, last }, started: '' });
  const { code, stdout } = await inShell(project, 'mkfifo gate; ulimit -n 1024; exec "$@" -j 401');
  expect([code, stdout]).toEqual([0, expect.stringContaining('401 passed')]);
});

test('past the limit on file descriptors, tasks that cannot start fail with the cause', async () => {
  const project = new Project({ 'dagrun.yml': many(100, () => 'sleep 1; echo >> ran') });
  const { code, stdout } = await inShell(project, 'ulimit -n 64; exec "$@" -j 100');
  expect([code, stdout]).toEqual([1, expect.stringMatching(/it could not run: .*EMFILE[^]*Failed after/)]);
  expect(stdout).toContain(` ${project.lines('ran').length} passed`);
  expect(stdout.match(/could not run: (?!.*EMFILE).*/g)).toBeNull();
});

test('a timeout is kept while no file descriptor is free', async () => {
  const project = new Project({
    'dagrun.yml': many(60, () => ({ timeout: '1s', run: 'echo $$ >> pids; exec sleep 600' })),
  });
  const { stdout } = await inShell(project, 'ulimit -n 64; exec "$@" -j 60');
  expect([stdout.includes('timed out'), project.lines('pids').filter(isAlive)]).toEqual([true, []]);
});

test('a task may delete the state folder and the temporary folder', async () => {
  const project = new Project(`
    first: seq 1000000
    clean: { needs: first, run: 'rm -rf .dagrun "$TMPDIR"/*' }
    after: { needs: clean, run: 'echo v=1 >> "$GITHUB_OUTPUT"; echo still here' }`);
  const { code, stdout } = await project.run([], { env: { TMPDIR: temporaryFolder() } });
  expect([code, stdout]).toEqual([0, expect.stringMatching(/\n1000000\n[^]*still here/)]);
  expect(project.read('.dagrun/.gitignore')).toBe('*\n');
});

test('two runs share a folder', async () => {
  const project = new Project(`
    a: sleep 600 & echo $! > bg; touch a.on; ${waitFor('b.done')}; kill -0 $(cat bg)
    b: ${waitFor('a.on')}`);
  const first = project.run(['a']);
  expect((await project.run(['b'])).code).toBe(0);
  project.write({ 'b.done': '' });
  expect((await first).code).toBe(0);
});

test('a task may run dagrun, whose tasks are stopped with it', async () => {
  const project = new Project({
    'dagrun.yml': `outer: '"${process.execPath}" "${CLI}" -f inner.yml'`,
    'inner.yml': `inner: trap '' TERM; echo $$ > new; mv new pid; sleep 600`,
  });
  const running = project.startRun();
  await until(() => project.exists('pid'));
  running.child.kill('SIGINT');
  expect([(await running.done).code, isAlive(project.read('pid'))]).toEqual([130, false]);
});

test('the run goes on when the reader of its output has gone', async () => {
  const project = new Project(`
    a: seq 500000
    b: { needs: a, run: seq 500000; touch done }`);
  const { stdout } = await inShell(project, '"$@" | head -1; echo "${PIPESTATUS[0]}"');
  expect([stdout.split('\n').at(-2), project.exists('done')]).toEqual(['0', true]);
});

test('a stalled reader holds up neither the tasks, nor the report, nor a cancellation', async () => {
  const project = new Project(`
    a: seq 2000000
    b: { needs: a, run: touch on; sleep 600 }`);
  const child = spawn(process.execPath, [CLI, '--report', 'report.json'], {
    cwd: project.dir,
    env: CLEAN_ENV,
  });
  await until(() => project.exists('on'));
  child.kill('SIGINT');
  expect([(await once(child, 'exit'))[0], JSON.parse(project.read('report.json')).result]).toEqual([
    130,
    'cancelled',
  ]);
  child.stdout.destroy();
});

const canMount = spawnSync('unshare', ['-rm', 'mount', '-t', 'tmpfs', 'none', '/mnt']).status === 0;

(canMount ? describe : describe.skip)('on a mount of its own', () => {
  const mounted = (options, line) =>
    `mkdir disk; unshare -rm bash -c 'mount -t tmpfs -o ${options} none disk; ${line}' bash "$@"`;

  test('a full state folder costs a warning, and never the result', async () => {
    const project = new Project(`
      a: seq 1000000
      b: { needs: a, run: echo last words; exit 3 }`);
    const { code, stdout } = await inShell(
      project,
      mounted('size=4k', 'yes > disk/fill; DAGRUN_DIR=disk/state exec "$@"'),
    );
    expect([code, stdout]).toEqual([
      1,
      expect.stringMatching(/warning: .*ENOSPC[^]*\n1000000\n[^]*last words/),
    ]);
  });

  test('a full temporary folder fails the tasks that it stops, with the cause', async () => {
    const project = new Project(`
      fill: yes > disk/fill || true
      a: { needs: fill, run: "# ${'x'.repeat(9000)}" }`);
    const { code, stdout } = await inShell(project, mounted('size=64k', 'TMPDIR=$PWD/disk exec "$@"'));
    expect([code, stdout]).toEqual([1, expect.stringMatching(/a failed: it could not run: ENOSPC/)]);
  });

  test('a temporary folder that is noexec works', async () => {
    const { code } = await inShell(new Project('a: "true"'), mounted('noexec', 'TMPDIR=$PWD/disk exec "$@"'));
    expect(code).toBe(0);
  });
});

(process.platform === 'linux' ? test : test.skip)(
  'cancellation at any moment leaves a report and no process',
  async () => {
    const project = new Project({
      'dagrun.yml': {
        ...many(60, (i) => ({
          needs: i < 6 ? [] : [`t${i - 6}`],
          run: ['sleep 600 &', 'sleep 0.02', 'setsid sleep 600 &'][i % 3],
        })),
        server: { service: true, run: 'sleep 600' },
        numbers: { needs: 'server', run: 'seq 100; sleep 600' },
        batches: { stdin: 'numbers', chunk: 2, run: 'cat' },
        clean: { needs: 't59', if: 'always()', run: 'true' },
      },
    });
    const marked = () =>
      fs
        .readdirSync('/proc')
        .filter((pid) =>
          orFalse(() => fs.readFileSync(`/proc/${pid}/environ`, 'utf8').includes(`MARK=${project.dir}`)),
        );
    const orFalse = (read) => {
      try {
        return read();
      } catch {
        return false;
      }
    };
    for (const delayMs of await fc.sample(fc.noBias(fc.nat(400)), { seed: 7, numRuns: FULL ? 200 : 4 })) {
      fs.rmSync(project.path('.dagrun'), { recursive: true, force: true });
      const running = project.startRun([], { env: { MARK: project.dir } });
      // Before that, Node itself is still starting.
      await until(() => project.exists('.dagrun'));
      await sleep(delayMs);
      running.child.kill('SIGINT');
      const { code, report } = await running.done;
      expect([code, report.result, report.tasks.length, marked()]).toEqual([130, 'cancelled', 64, []]);
    }
  },
);
