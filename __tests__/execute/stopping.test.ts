// Timeouts, cancellation, and what tasks leave running.
import { isAlive, until, waitFor } from '../support/processes';
import { Project } from '../support/project';

const linuxOnly = process.platform === 'linux' ? test : test.skip;
const STUBBORN = `sh -c 'trap "" TERM INT; echo $$ > pid.new; mv pid.new pid; while :; do sleep 0.05; done'`;

test.each(['SIGINT', 'SIGTERM'])(
  '%s cancels the run, even if a task traps it and exits with 0',
  async (signal) => {
    const project = new Project(`
    a: trap 'touch cleaned; exit 0' TERM; touch on; sleep 600 & wait
    b: { needs: a, run: touch b }`);
    const running = project.startAction();
    await until(() => project.exists('on'));
    running.child.kill(signal);
    const { code, outputs, tasks, summary } = await running.done;
    expect([code, outputs.result, tasks.a.status, tasks.b.status]).toEqual([
      130,
      'cancelled',
      'cancelled',
      'cancelled',
    ]);
    expect([project.exists('cleaned'), project.exists('b')]).toEqual([true, false]);
    expect(summary).toContain('cancelled');
  },
);

test('a grandchild that ignores SIGTERM is killed, and clean-up tasks still run', async () => {
  const project = new Project(`
    a: (${STUBBORN}; true) & wait
    clean: { needs: a, if: cancelled(), run: touch cleaned }
    endless: { needs: a, if: always(), run: trap '' TERM; sleep 600 }`);
  const running = project.startRun();
  await until(() => project.exists('pid'));
  running.child.kill('SIGINT');
  const { code, tasks, stdout } = await running.done;
  expect([code, isAlive(project.read('pid')), tasks.clean.status, tasks.endless.status]).toEqual([
    130,
    false,
    'success',
    'cancelled',
  ]);
  expect(stdout).toMatch(/Cancelled after .*\n$/);
});

test('a background process serves later tasks, and ends with the run', async () => {
  const project = new Project(`
    a: sleep 600 & echo $! > pid
    b: { needs: a, run: kill -0 $(cat pid) }`);
  expect([(await project.run()).code, isAlive(project.read('pid'))]).toEqual([0, false]);
});

linuxOnly('so does a daemon that left its group and its parent, or its environment', async () => {
  const project = new Project(`
    daemon: (setsid sleep 600 >/dev/null 2>&1 & echo $! > daemon)
    bare: env -i sleep 600 >/dev/null 2>&1 & echo $! > bare`);
  await project.run();
  expect([isAlive(project.read('daemon')), isAlive(project.read('bare'))]).toEqual([false, false]);
});

linuxOnly(
  "a timeout ends the task's whole tree before anything that follows it, and no other task's",
  async () => {
    const project = new Project(`
    other: sleep 600 & echo $! > other
    slow:
      needs: other
      timeout: 1s
      continue-on-error: true
      run: (setsid sleep 600 & echo $! > daemon); trap 'exit 0' TERM; sleep 600 & wait
    after:
      needs: slow
      run: kill -0 $(cat other); ! grep -qs '^State:.[^Z]' /proc/$(cat daemon)/status`);
    const { code, tasks } = await project.run();
    expect(tasks.slow).toMatchObject({ status: 'failure', reason: 'timed out after 1s', tolerated: true });
    expect([code, tasks.after.status]).toEqual([0, 'success']);
  },
);

test('what a failed attempt left running is gone before the retry', async () => {
  const project = new Project(`
    a:
      retry: 1
      run: |
        if [ -e pid ]; then ps -o stat= -p $(cat pid) > left || true; exit 0; fi
        sleep 600 & echo $! > pid; exit 1`);
  expect([(await project.run()).code, project.read('left')]).toEqual([
    0,
    expect.stringMatching(/^(Z.*\n)?$/),
  ]);
});

test('fail-fast stops what is running', async () => {
  const project = new Project(`
    slow: echo $$ > pid; sleep 600
    bad: ${waitFor('pid')}; exit 1`);
  const { code, report, tasks } = await project.run(['--fail-fast']);
  expect([code, report.result, isAlive(project.read('pid'))]).toEqual([1, 'failure', false]);
  expect(tasks.slow).toMatchObject({ status: 'cancelled', blockedBy: 'bad' });
});

test('a task that was paused is not taken to have ended', async () => {
  const project = new Project(`
    a: echo $$ > new; mv new pid; kill -STOP $$; touch resumed
    b: ${waitFor('pid')}; until [ -e resumed ]; do sleep 0.05; kill -CONT $(cat pid) || true; done`);
  expect((await project.run()).code).toBe(0);
});
