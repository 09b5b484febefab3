import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { Project, temporaryFolder } from '../support/project';
import {
  COPY,
  FIRST,
  pause,
  paused,
  printed,
  release,
  remove,
  repository,
  stored,
  verdicts,
  verdictsOf,
} from './support';

const CHECK = { run: 'true', cache: true };

describe('variables', () => {
  test('a change misses, from unset to empty too, and the cause has the name but no value', async () => {
    const project = repository({ a: CHECK });
    expect(await verdicts(project)).toEqual({ a: FIRST });
    expect(await verdicts(project)).toEqual({ a: 'hit' });
    expect(await verdicts(project, { FLAVOUR: '' })).toEqual({ a: 'the variable FLAVOUR is new' });
    const result = await project.run([], { env: { FLAVOUR: 'liquorice' } });
    expect(verdictsOf(result)).toEqual({ a: 'the variable FLAVOUR changed' });
    expect(result.summary).toContain('FLAVOUR');
    expect(JSON.stringify(result)).not.toContain('liquorice');
  });

  test('those that identify a run are withheld, unless the task names them', async () => {
    const project = repository(
      {
        blind: { run: 'sh show.sh > blind.log', cache: true },
        script: { run: 'echo $GITHUB_SHA > script.log', cache: true },
        env: { run: 'sh show.sh > env.log', env: { GITHUB_SHA: { from: 'env.GITHUB_SHA' } }, cache: true },
        ignoring: { run: 'sh show.sh > ignoring.log', cache: { 'ignore-env': 'GITHUB_SHA' } },
        plain: 'sh show.sh > plain.log',
      },
      { 'show.sh': 'echo "[$GITHUB_SHA]"' },
    );
    await verdicts(project, { GITHUB_SHA: 'one' });
    const seen = ['blind', 'script', 'env', 'ignoring', 'plain'].map((id) =>
      project.read(`${id}.log`).trim(),
    );
    expect(seen).toEqual(['[]', 'one', '[one]', '[one]', '[one]']);
    const changed = 'the variable GITHUB_SHA changed';
    expect(
      await verdicts(project, { GITHUB_SHA: 'two', GITHUB_TOKEN: 'other', HOME: temporaryFolder() }),
    ).toEqual({
      blind: 'hit',
      script: changed,
      env: changed,
      ignoring: 'hit',
      plain: 'success',
    });
  });

  test('a task that names the event file depends on what is in it', async () => {
    const project = repository(
      { a: { run: 'cat "$GITHUB_EVENT_PATH"', cache: true } },
      { 'event.log': '{"n":1}' },
    );
    const env = { GITHUB_EVENT_PATH: project.path('event.log') };
    await verdicts(project, env);
    project.write({ 'event.log': '{"n":2}' });
    expect(await verdicts(project, env)).toEqual({ a: 'the variable GITHUB_EVENT_PATH changed' });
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

test("a script's edit to an ancestor's restored file misses", async () => {
  const project = repository(
    {
      build: COPY,
      edit: { needs: 'build', inputs: [], run: '[ ! -e edit.log ] || echo b > dist/a' },
      check: { ...CHECK, needs: 'edit', inputs: [] },
    },
    { 'src/a': 'a\n' },
  );
  await verdicts(project);
  remove(project, 'dist');
  project.write({ 'edit.log': '' });
  expect(await verdicts(project)).toEqual({
    build: 'hit',
    edit: 'success',
    check: 'dist/a changed, in the ancestor build',
  });
});

test('a task whose values were removed with their file stores nothing', async () => {
  const run = 'echo x=1 >> "$GITHUB_OUTPUT"; rm "$GITHUB_OUTPUT"';
  const project = repository({ a: { ...CHECK, inputs: [], run } });
  expect(printed(await project.run())).toContain('was removed while it ran');
  expect(await verdicts(project)).toEqual({ a: FIRST });
});

test('a new script or shell misses', async () => {
  const project = repository({ a: { ...CHECK, inputs: [] } });
  await verdicts(project);
  project.write({ 'dagrun.yml': { a: { ...CHECK, inputs: [], run: ':' } } });
  expect(await verdicts(project)).toEqual({ a: `the task's "run" changed` });
  expect(await verdicts(project, {}, ['--shell', 'sh'])).toEqual({ a: `the task's "shell" is new` });
});

describe.each([
  ['in a repository', repository],
  [
    'outside git',
    (graph, files) => new Project({ 'dagrun.yml': graph, '.gitignore': '*.log\n.env*', ...files }),
  ],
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

test('an edit of the same size misses, though its time is set back', async () => {
  const project = repository({ a: CHECK }, { 'a.txt': 'one' });
  await verdicts(project);
  await verdicts(project);
  execFileSync('sh', ['-c', 'cp -p a.txt a.log; printf two > a.txt; touch -r a.log a.txt'], {
    cwd: project.dir,
  });
  expect(await verdicts(project)).toEqual({ a: 'a.txt changed' });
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
    all: 'app/b.txt changed',
    some: expect.stringMatching(/^app\/b.txt changed/),
  });
});

test.each([
  ['edited', ['two'], 'src/a.txt changed'],
  ['edited and put back', ['two', 'one'], 'src/a.txt was written'],
])('nothing is stored if an input is %s while the task runs', async (_, texts, warning) => {
  const project = repository({ a: { ...COPY, run: `${pause()}; ${COPY.run}` } }, { 'src/a.txt': 'one' });
  const running = await paused(project);
  for (const text of texts) project.write({ 'src/a.txt': text });
  release(project);
  expect(printed(await running.done)).toContain(`No result was stored for "a": while it ran, ${warning}`);
  expect(stored(project, 'entries')).toEqual([]);
});

test('failed, tolerated, timed-out and cancelled tasks store nothing', async () => {
  const project = repository({
    failed: { run: 'false', cache: true },
    tolerated: { run: 'false', cache: true, 'continue-on-error': true },
    slow: { run: 'sleep 60', timeout: '50ms', cache: true, cancels: 'cancelled' },
    cancelled: { run: 'trap "exit 0" TERM INT; sleep 60 & wait', cache: true },
  });
  expect((await project.run()).code).toBe(1);
  expect(stored(project, 'entries')).toEqual([]);
});

describe('ancestors', () => {
  const after = (needs) => ({ needs, run: 'true', inputs: [], cache: true });

  test('an unchanged output cuts the rebuild off, and a changed one is named', async () => {
    const build = { ...COPY, run: 'mkdir -p dist && head -1 src/a.txt > dist/a.txt' };
    const project = repository(
      { build, join: { needs: 'build' }, test: after('join') },
      { 'src/a.txt': '1\n' },
    );
    await verdicts(project);
    project.write({ 'src/a.txt': '1\ncomment' });
    expect(await verdicts(project)).toMatchObject({ build: 'src/a.txt changed', test: 'hit' });
    project.write({ 'src/a.txt': '2\n' });
    expect((await verdicts(project)).test).toBe('dist/a.txt changed, in the ancestor build');
  });

  test('dependents hit after outputs are deleted and restored', async () => {
    const project = repository({ build: COPY, test: after('build') }, { 'src/a.txt': '1' });
    await verdicts(project);
    remove(project, 'dist');
    expect(await verdicts(project)).toEqual({ build: 'hit', test: 'hit' });
  });

  test('one without outputs gives its key, its values and its result', async () => {
    const setup = {
      run: 'echo "v=$(cat v.log)" >> $GITHUB_OUTPUT; test ! -e fail.log',
      inputs: 'lock',
      'continue-on-error': true,
    };
    const project = repository({ setup, test: after('setup') }, { lock: '1', 'v.log': '1' });
    await verdicts(project);
    expect((await verdicts(project)).test).toBe('hit');
    const steps = [
      ['lock', 'lock changed'],
      ['v.log', 'the value outputs.v changed'],
      ['fail.log', 'the result changed'],
    ];
    for (const [file, cause] of steps) {
      project.write({ [file]: '2' });
      expect((await verdicts(project)).test).toBe(`${cause}, in the ancestor setup`);
    }
  });

  test('one that declares nothing leaves all below it uncached, with one warning', async () => {
    const project = repository(
      { setup: 'true', build: { ...COPY, needs: 'setup' }, test: after('build') },
      { 'src/a': '' },
    );
    await verdicts(project);
    const result = await project.run();
    const cause = expect.stringContaining('"setup" declares neither "inputs" nor "outputs"');
    expect(verdictsOf(result)).toEqual({ setup: 'success', build: cause, test: cause });
    expect(printed(result).match(/The cache was not used for "build", "test"/g)).toHaveLength(1);
  });

  test('a committed file that a generator rewrites is hashed after the generator ends', async () => {
    const graph = {
      early: { ...CHECK, inputs: 'gen.txt' },
      generate: { needs: 'early', run: 'cat schema.log > gen.txt', inputs: [] },
      use: {
        needs: 'generate',
        run: 'mkdir -p dist; cp gen.txt dist',
        inputs: 'gen.txt',
        outputs: 'dist',
        cache: true,
      },
    };
    const project = repository(graph, { 'gen.txt': '1', 'schema.log': '1' });
    await verdicts(project);
    project.write({ 'schema.log': '2' });
    expect(await verdicts(project)).toMatchObject({ early: 'hit', use: 'gen.txt changed' });
    expect(project.read('dist/gen.txt')).toBe('2');
  });

  test('one that fails gives its outputs as well as its key', async () => {
    const lint = {
      run: 'mkdir -p dist; cp found.log dist; false',
      inputs: [],
      outputs: 'dist',
      'continue-on-error': true,
    };
    const project = repository({ lint, test: after('lint') }, { 'found.log': '1' });
    await verdicts(project);
    project.write({ 'found.log': '2' });
    expect((await verdicts(project)).test).toBe('dist/found.log changed, in the ancestor lint');
  });

  test('one that `skip` names counts by its inputs', async () => {
    const project = repository(
      { setup: { run: 'false', inputs: 'lock' }, test: after('setup') },
      { lock: '1' },
    );
    const run = async () => (await verdicts(project, {}, ['--skip', 'setup'])).test;
    expect([await run(), await run()]).toEqual([FIRST, 'hit']);
    project.write({ lock: '2' });
    expect(await run()).toBe('lock changed, in the ancestor setup');
  });
});

describe('on-demand', () => {
  const install = {
    run: 'echo >> installs.log; mkdir -p node_modules; cp lock node_modules',
    inputs: 'lock',
    'on-demand': true,
  };
  const build = { ...COPY, needs: 'install', run: `cat node_modules/lock && ${COPY.run}` };

  test('runs only for a descendant that misses', async () => {
    const project = repository({ install, build }, { lock: '1', 'src/a': '1' });
    await verdicts(project);
    remove(project, 'node_modules', 'dist');
    expect(await verdicts(project)).toEqual({ install: 'on-demand', build: 'hit' });
    project.write({ lock: '2' });
    expect(await verdicts(project)).toEqual({
      install: 'success',
      build: 'lock changed, in the ancestor install',
    });
    expect(project.lines('installs.log')).toHaveLength(2);
  });

  test('can be restored when it is woken', async () => {
    const cached = { ...install, outputs: 'node_modules', cache: true };
    const project = repository({ install: cached, build }, { lock: '1', 'src/a': '1' });
    await verdicts(project);
    remove(project, 'node_modules');
    expect(await verdicts(project)).toMatchObject({ build: 'hit' });
    expect(project.exists('node_modules')).toBe(false);
    project.write({ 'src/a': '2' });
    expect(await verdicts(project)).toEqual({ install: 'hit', build: 'src/a changed' });
  });

  test('its inputs leave out what its descendants build', async () => {
    const other = { needs: ['install', 'build'], run: 'true', inputs: 'spec', cache: true };
    const project = repository(
      { install: { ...install, inputs: '**/lock' }, build, other },
      { lock: '1', 'src/lock': '1', spec: '1' },
    );
    await verdicts(project);
    expect(await verdicts(project)).toEqual({ install: 'on-demand', build: 'hit', other: 'hit' });
    remove(project, 'dist');
    project.write({ spec: '2' });
    expect(await verdicts(project)).toEqual({ install: 'success', build: 'hit', other: 'spec changed' });
  });

  test('its key is the same for a subset of the targets, and when it is named', async () => {
    const lint = { needs: 'install', run: 'true', cache: true };
    const project = repository(
      { install: { ...install, inputs: '**/lock' }, build, lint },
      { lock: '1', 'src/lock': '1' },
    );
    await verdicts(project);
    expect(await verdicts(project, {}, ['lint'])).toEqual({ install: 'on-demand', lint: 'hit' });
    expect(await verdicts(project, {}, ['install', 'lint'])).toEqual({ install: 'success', lint: 'hit' });
  });

  test('one that makes a restored program executable, as npm does, changes no key', async () => {
    const chmod = { ...install, run: `${install.run}; chmod -f +x dist/a || true` };
    const other = { needs: 'build', run: 'true', inputs: 'spec', cache: true };
    const project = repository({ install: chmod, build, other }, { lock: '1', 'src/a': '1', spec: '1' });
    await verdicts(project);
    project.write({ spec: '2' });
    expect(await verdicts(project)).toEqual({ install: 'success', build: 'hit', other: 'spec changed' });
    expect(await verdicts(project)).toEqual({ install: 'on-demand', build: 'hit', other: 'hit' });
  });

  test('nothing is stored below one whose inputs change while it runs', async () => {
    const project = repository(
      { install: { ...install, run: `echo >> lock; ${install.run}` }, build },
      { lock: '1', 'src/a': '' },
    );
    expect((await verdicts(project)).build).toContain('"install" had its inputs change');
    expect(stored(project, 'entries')).toEqual([]);
  });
});

test('a hit gives its values again', async () => {
  const meta = 'echo v=1 >> $GITHUB_OUTPUT; echo E=2 >> $GITHUB_ENV; echo /opt/three >> $GITHUB_PATH';
  const use = {
    needs: 'meta',
    env: { V: { from: 'needs.meta.outputs.v' } },
    run: 'echo "$V $E ${PATH%%:*}" > seen.log',
  };
  const project = repository({ meta: { run: meta, cache: true }, use });
  await verdicts(project);
  remove(project, 'seen.log');
  expect((await verdicts(project)).meta).toBe('hit');
  expect(project.read('seen.log')).toBe('1 2 /opt/three\n');
});

test('`read-only` restores and stores nothing, and `false` does neither', async () => {
  const project = repository({ a: COPY }, { 'src/a': '1' });
  await verdicts(project, {}, ['--cache', 'read-only']);
  expect(await verdicts(project)).toEqual({ a: FIRST });
  expect(await verdicts(project, {}, ['--cache', 'read-only'])).toEqual({ a: 'hit' });
  expect(await verdicts(project, {}, ['--cache', 'false'])).toEqual({ a: 'success' });
});

test('`plan` says what would hit and why the rest would miss, and changes nothing', async () => {
  const after = { run: 'true', inputs: 'spec', cache: true };
  const project = repository(
    { build: COPY, test: { ...after, needs: 'build' } },
    { 'src/a': '1', spec: '1' },
  );
  const plan = async () => (await project.cli(['plan'])).stdout;
  await verdicts(project);
  remove(project, 'dist');
  expect(await plan()).toMatch(/build .*cached[^]*test .*cached/);
  project.write({ spec: '2' });
  expect(await plan()).toMatch(/build .*cached[^]*test .*cache miss: spec changed/);
  project.write({ 'src/a': '2' });
  expect(await plan()).toMatch(/build .*cache miss: src\/a changed[^]*test .*depends on what build builds/);
  expect(project.exists('dist')).toBe(false);
});

describe('another way to start the same run hits', () => {
  test.each([
    [
      'terminal',
      (n) => ({ GNOME_TERMINAL_SCREEN: `/org/${n}`, KITTY_WINDOW_ID: n, GPG_TTY: `/dev/pts/${n}` }),
    ],
    ['editor window', (n) => ({ VSCODE_GIT_IPC_HANDLE: `/tmp/${n}.sock`, WSL_INTEROP: `/run/WSL/${n}` })],
    ['prompt', (n) => ({ STARSHIP_SESSION_KEY: n, ATUIN_HISTORY_ID: n })],
    ['package script', (n) => ({ npm_lifecycle_event: n, npm_lifecycle_script: n, npm_command: n })],
  ])('another %s', async (_, envOf) => {
    const project = repository({ a: CHECK });
    await verdicts(project, envOf('1'));
    expect(await verdicts(project, envOf('2'))).toEqual({ a: 'hit' });
  });

  test("a version manager's link for each shell, until it leads elsewhere", async () => {
    const project = repository({ a: CHECK });
    const throughLinkTo = (folder) => {
      const link = `${temporaryFolder()}/link`;
      fs.symlinkSync(folder, link);
      return verdicts(project, { FNM_MULTISHELL_PATH: link, PATH: `${link}:${process.env.PATH}` });
    };
    const tools = temporaryFolder();
    await throughLinkTo(tools);
    expect(await throughLinkTo(tools)).toEqual({ a: 'hit' });
    expect(await throughLinkTo(temporaryFolder())).toEqual({ a: 'the variable PATH changed' });
  });

  test('a folder that a variable names has been made since', async () => {
    const project = repository({ a: { run: 'mkdir -p "$TOOL_HOME"', cache: true } });
    const env = { TOOL_HOME: `${temporaryFolder()}/tool` };
    await verdicts(project, env);
    expect(await verdicts(project, env)).toEqual({ a: 'hit' });
  });
});
