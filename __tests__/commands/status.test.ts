import { until, waitFor } from '../support/processes';
import { CLI, Project } from '../support/project';

const dagrun = `"${process.execPath}" "${CLI}"`;

test('status answers during a run and after it, and a cancelled watchdog does not fail the run', async () => {
  const project = new Project(`
    first: "true"
    tests: { needs: first, cancels: dog, run: 'touch on; ${waitFor('go')}; cd /; ${dagrun} status dog > "$OLDPWD/asked"' }
    later: { needs: tests, run: "true" }
    dog: { delay: 10m, run: touch barked }`);
  const running = project.startRun();
  await until(() => project.exists('on'));
  expect((await project.cli(['status'])).stdout).toMatch(
    /^Run of .*: running, .*\nfirst {2}success, .*\ndog {4}delayed, (9m \d+s|10m) left\ntests {2}running for .*\nlater {2}waiting\n$/,
  );
  project.write({ go: '' });
  const { code } = await running.done;
  expect([code, project.exists('barked'), project.read('asked')]).toEqual([
    0,
    false,
    expect.stringMatching(/^dog {2}delayed, .* left\n$/),
  ]);
  expect((await project.cli(['status', 'dog'])).stdout).toBe('dog  cancelled, cancelled by tests\n');
  expect(await project.cli(['status', 'cat'])).toMatchObject({
    code: 2,
    stdout: 'error: The run has no task "cat".\n',
  });
});

test('a watchdog fires while the tests hang', async () => {
  const project = new Project(`
    tests: { cancels: dog, run: "${waitFor('barked')}" }
    dog: { delay: 100ms, run: touch barked }`);
  expect((await project.run()).tasks.tests.status).toBe('success');
});

test('status says when there was no run, and when one was killed', async () => {
  const project = new Project(`a: touch on; ${waitFor('go')}`);
  expect((await project.cli(['status'])).stdout).toMatch(/^error: No run has left a journal/);
  const running = project.start();
  await until(() => project.exists('on'));
  running.child.kill('SIGKILL');
  await running.done;
  project.write({ go: '' });
  expect((await project.cli(['status'])).stdout).toContain('killed before it finished');
});

test('the journal has run, task and batch events in order', async () => {
  const project = new Project(`
    list: seq 3
    each: { stdin: list, chunk: 2, max-parallel: 1, run: cat }
    last: { needs: each, retry: 1, run: 'echo "$DAGRUN_EVENTS" > where; exit 1' }`);
  await project.run();
  const events = project
    .lines(project.read('where').trim().slice(project.dir.length))
    .map((line) => JSON.parse(line));
  const about = (id) => events.filter((event) => event.id === id).map(({ type }) => type);
  expect(about(undefined)).toEqual(['run-started', 'run-finished']);
  expect(about('each')).toEqual([
    'task-started',
    'batch-started',
    'batch-finished',
    'batch-started',
    'batch-finished',
    'task-finished',
  ]);
  expect(about('last')).toEqual(['task-started', 'task-retrying', 'task-started', 'task-finished']);
  expect(events.map(({ atMs }) => atMs)).toEqual(events.map(({ atMs }) => atMs).sort((a, b) => a - b));
});
