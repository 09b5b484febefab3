import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { Project } from '../../support/project';
import {
  CHECK,
  COPY,
  FIRST,
  freshCheckout,
  git,
  inBothModes,
  pause,
  paused,
  printed,
  release,
  repository,
  verdicts,
  WIDE,
} from '../support';

inBothModes(({ isObserved, repository, test }) => {
  test('a new script, shell or list of arguments misses', async () => {
    const project = repository({ a: { ...CHECK, inputs: [] } });
    await verdicts(project);
    expect(await verdicts(project, {}, ['a', '--', 'x'])).toEqual({ a: `the task's "args" is new` });
    expect(await verdicts(project, {}, ['a', '--', 'x'])).toEqual({ a: 'hit' });
    expect((await verdicts(project, {}, ['a', '--', 'y'])).a).toContain('"args"');
    expect(await verdicts(project, {}, ['--shell', 'sh'])).toEqual({ a: `the task's "shell" is new` });
    project.write({ 'dagrun.yml': { a: { ...CHECK, inputs: [], run: ':' } } });
    expect((await verdicts(project)).a).toContain(`the task's "run" changed`);
  });

  test('no task passes on old files or programs, wherever they lie', async () => {
    const tools = new Project({ mypy: '#!/bin/sh\ntrue' });
    const graph = {
      above: { 'working-directory': 'app', run: 'sh ../scripts/check.sh', cache: true },
      vendored: { run: 'grep ok src/node_modules/a.js', inputs: 'src/**', cache: true },
      forced: { run: 'grep ok dist/kept', cache: true },
      mistyped: { run: 'grep ok lib/a', inputs: ['lbi/**', 'dagrun.yml'], cache: true },
      onPath: { run: 'mypy', inputs: [], cache: true },
      ignored: { run: '.env.d/bin/mypy', inputs: [], cache: true },
    };
    const changes = ['scripts/check.sh', 'src/node_modules/a.js', 'dist/kept', 'lib/a', '.env.d/bin/mypy'];
    const holding = (text) => Object.fromEntries(changes.map((name) => [name, `#!/bin/sh\n${text}`]));
    const project = repository(graph, { 'app/a': '', ...holding('echo ok') });
    for (const file of [tools.path('mypy'), project.path('.env.d/bin/mypy')]) fs.chmodSync(file, 0o755);
    git(project, 'add', '--force', 'src', 'dist');
    const env = { PATH: `${tools.dir}:${process.env.PATH}` };
    await verdicts(project, env);
    expect(await verdicts(project, env)).toEqual({
      ...Object.fromEntries(Object.keys(graph).map((id) => [id, 'hit'])),
      mistyped: isObserved ? 'hit' : expect.stringContaining('"lbi/**" in its "inputs" matches nothing'),
    });
    project.write(holding('false'));
    tools.write({ mypy: '#!/bin/sh\nfalse' });
    const { tasks } = await project.run([], { env });
    expect(Object.keys(graph).filter((id) => tasks[id].status !== 'failure')).toEqual([]);
  });

  test('a task that asks git misses after a new tag', async () => {
    const project = repository({
      a: { run: 'git describe --tags --always > v.log', outputs: 'v.log', cache: true },
    });
    await verdicts(project);
    expect(await verdicts(project)).toEqual({ a: 'hit' });
    git(project, 'tag', 'v1.0');
    await verdicts(project);
    expect(project.read('v.log')).toBe('v1.0\n');
  });

  test("a tool's own cache among the inputs, and an optional file that is absent, cause no miss", async () => {
    const run = 'mkdir -p src/__pycache__; echo $$ > src/__pycache__/a.pyc';
    const project = repository({ a: { run, inputs: ['src', '.npmrc'], cache: true } }, { 'src/a.py': '' });
    await verdicts(project);
    expect(await verdicts(project)).toEqual({ a: 'hit' });
    freshCheckout(project);
    expect(await verdicts(project)).toEqual({ a: 'hit' });
  });

  test('a miss is explained against the closest result, and not the latest', async () => {
    const project = repository({ a: { run: 'cat x y z', cache: true } }, { x: '1', y: '1', z: '1' });
    await verdicts(project);
    project.write({ x: '2', y: '2' });
    await verdicts(project);
    project.write({ x: '1', y: '1', z: '2' });
    expect(await verdicts(project)).toEqual({ a: 'z changed' });
  });

  test('an edit of the same size misses, though its time is set back', async () => {
    const project = repository({ a: { run: 'cat a.txt', cache: true } }, { 'a.txt': 'one' });
    await verdicts(project);
    await verdicts(project);
    execFileSync('sh', ['-c', 'cp -p a.txt a.log; printf two > a.txt; touch -r a.log a.txt'], {
      cwd: project.dir,
    });
    expect(await verdicts(project)).toEqual({ a: 'a.txt changed' });
  });

  test.each([
    ['edited', ['two']],
    ['edited and put back', ['two', 'one']],
  ])('nothing is stored if an input is %s while the task runs', async (_, texts) => {
    const project = repository({ a: { ...COPY, run: `${COPY.run}; ${pause()}` } }, { 'src/a.txt': 'one' });
    const running = await paused(project);
    for (const text of texts) project.write({ 'src/a.txt': text });
    release(project);
    expect(printed(await running.done)).toMatch(/No result was stored for "a": .*src\/a.txt/);
    project.write({ 'src/a.txt': 'one' });
    expect(await verdicts(project)).toEqual({ a: FIRST });
  });
});

test('another Node on the PATH misses, even behind the same shim', async () => {
  const project = repository(
    { a: { ...CHECK, inputs: [] } },
    { 'bin/node': '#!/bin/sh\ncat version', version: 'v20.0.0' },
  );
  fs.chmodSync(project.path('bin/node'), 0o755);
  const env = { PATH: `${project.path('bin')}:${process.env.PATH}` };
  await verdicts(project, env);
  expect(await verdicts(project, env)).toEqual({ a: 'hit' });
  project.write({ version: 'v24.0.0' });
  expect(await verdicts(project, env)).toEqual({ a: 'the version of Node changed' });
});

describe.each([
  ['in a repository', repository],
  ['outside git', WIDE.folder],
])('default inputs %s', (_, create) => {
  test('are the files that are not ignored, and .env files', async () => {
    const project = create({ a: CHECK }, { 'src/a.txt': 'a', '.env.local': 'A=1' });
    await verdicts(project);
    project.write({ 'debug.log': '', 'node_modules/x/index.js': '' });
    expect(await verdicts(project)).toEqual({ a: 'hit' });
    project.write({ '.env.local': 'A=2' });
    expect(await verdicts(project)).toEqual({ a: '.env.local changed' });
    fs.renameSync(project.path('src/a.txt'), project.path('src/b.txt'));
    expect(await verdicts(project)).toEqual({ a: 'src/b.txt is new (also src/a.txt)' });
  });
});

test('exclusions alone narrow the default inputs, and globs that match nothing are no key', async () => {
  const project = repository(
    { a: { ...CHECK, inputs: '!*.md' }, typo: { ...CHECK, inputs: 'scr/**' } },
    { 'src/a': '1' },
  );
  await verdicts(project);
  project.write({ 'notes.md': '' });
  expect(await verdicts(project)).toEqual({
    a: 'hit',
    typo: expect.stringContaining('its "inputs" match no file'),
  });
  project.write({ 'src/a': '2' });
  expect((await verdicts(project)).a).toBe('src/a changed');
});

test('what a link points at is an input', async () => {
  const files = { 'app/main.txt': '', 'shared/a.txt': '1', 'b.txt': '1' };
  const app = { ...CHECK, 'working-directory': 'app' };
  const project = repository({ all: app, some: { ...app, inputs: '**/*.txt' } }, files);
  fs.symlinkSync('../shared', project.path('app/shared'));
  fs.symlinkSync('../b.txt', project.path('app/b.txt'));
  fs.symlinkSync('.', project.path('app/loop'));
  await verdicts(project);
  project.write({ 'shared/a.txt': '2' });
  expect(await verdicts(project)).toEqual({
    all: 'shared/a.txt changed',
    some: expect.stringMatching(/^app.*shared\/a.txt changed/),
  });
  project.write({ 'b.txt': '2' });
  expect(await verdicts(project)).toEqual({
    all: expect.stringContaining('b.txt changed'),
    some: expect.stringMatching(/^app\/b.txt changed/),
  });
});
