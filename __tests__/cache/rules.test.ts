// Ways in which ordinary projects could get a stale pass or lose a file.
import fs from 'node:fs';
import { temporaryFolder } from '../support/project';
import { freshCheckout, git, inBothModes, OBSERVED, pause, paused, release, verdicts, WIDE } from './support';

const cached = (run, more = {}) => ({ run, cache: true, ...more });
const has = (project, name) => fs.existsSync(project.path(name));
const BUILD = 'mkdir -p dist; cp a dist/a.js; cp a dist/a.js.map';

describe('observed', () => {
  const { test, repository } = OBSERVED;

  test('a new file counts in a listing, although a formatter has rewritten it', async () => {
    const project = repository(
      {
        fmt: cached('sed -i s/x/y/ t/*'),
        later: { run: 'true', delay: '200ms' },
        check: cached('! grep -r bad t', { needs: 'later' }),
      },
      { 't/a': 'good' },
    );
    await verdicts(project, {}, ['check']);
    // The first time the formatter rewrites it in this very run, and the second time it did so in an earlier one.
    project.write({ 't/b': 'bad x' });
    for (let run = 0; run < 2; run++) expect((await project.run()).tasks.check.status).toBe('failure');
  });

  test("what an earlier run built counts in another task's listing", async () => {
    const build = cached('mkdir -p dist; cp src/* dist');
    const project = repository({ build, scan: cached('! grep -r bad dist') }, { 'src/a': 'good' });
    for (const target of ['build', 'scan']) await verdicts(project, {}, [target]);
    project.write({ 'src/b': 'bad' });
    await verdicts(project, {}, ['build']);
    expect((await project.run(['scan'])).code).toBe(1);
  });

  test('a folder that it made and listed may hold other files next time', async () => {
    const project = repository({ check: cached('mkdir -p dist; ! grep -r bad dist') });
    await verdicts(project);
    project.write({ 'dist/report': 'bad' });
    expect((await project.run()).code).toBe(1);
  });

  test("git's other files count by their contents", async () => {
    const project = repository({ check: cached('grep -q x .git/COMMIT_EDITMSG') });
    project.write({ '.git/COMMIT_EDITMSG': 'x' });
    await verdicts(project);
    project.write({ '.git/COMMIT_EDITMSG': 'y' });
    expect((await project.run()).code).toBe(1);
  });

  test('an install that found itself up to date still depends on what it checked', async () => {
    const run = '[ node_modules/dep -nt list ] || { mkdir -p node_modules; cp list node_modules/dep; }';
    const project = repository(
      {
        install: { run, 'on-demand': true },
        check: cached('cat a; grep good node_modules/dep', { needs: 'install' }),
      },
      { list: 'good', a: '1' },
    );
    await verdicts(project);
    project.write({ a: '2' });
    await verdicts(project);
    project.write({ list: 'bad' });
    expect((await project.run()).code).toBe(1);
  });

  test('an install depends on a file that it only looked for, and on the tag that it asked git for', async () => {
    const run = 'mkdir -p node_modules; [ -f patch ] || git describe --tags --always > node_modules/dep';
    const project = repository({
      install: { run, inputs: [], 'on-demand': true },
      check: cached('cat node_modules/dep', { needs: 'install' }),
    });
    await verdicts(project);
    git(project, 'tag', 'v1');
    expect(await verdicts(project)).toEqual({ install: 'success', check: 'dep changed' });
    freshCheckout(project);
    project.write({ patch: '' });
    expect((await project.run()).code).toBe(1);
  });

  test("a source that an install rewrites is still the user's", async () => {
    const project = repository({
      install: { run: 'sed -i s/x/y/ draft || :', inputs: [], 'on-demand': true },
      check: cached('cat draft || :', { needs: 'install' }),
    });
    project.write({ draft: 'x' });
    await verdicts(project);
    freshCheckout(project);
    await verdicts(project);
    expect(has(project, 'draft')).toBe(false);
  });

  test('an install that writes a manifest again as it was is still skipped', async () => {
    const install = { run: 'text=$(cat a); printf %s "$text" > a', inputs: [], 'on-demand': true };
    const project = repository({ install, check: cached('true', { needs: 'install' }) }, { a: '1' });
    await verdicts(project);
    freshCheckout(project);
    expect(await verdicts(project)).toEqual({ install: 'on-demand', check: 'hit' });
  });

  test('an install depends on the package that its need has built', async () => {
    const install = {
      needs: 'pack',
      run: 'mkdir -p node_modules; cp dist/* node_modules',
      inputs: [],
      'on-demand': true,
    };
    const project = repository(
      {
        pack: cached('mkdir -p dist; cp a dist'),
        install,
        check: cached('grep good node_modules/a', { needs: 'install' }),
      },
      { a: 'good' },
    );
    await verdicts(project);
    freshCheckout(project);
    project.write({ a: 'bad' });
    expect((await project.run()).code).toBe(1);
  });

  for (const [what, run, name] of [
    ['a file in RUNNER_TEMP', 'echo 1 > "$RUNNER_TEMP/app"', 'RUNNER_TEMP'],
    ['a program in the cache folder', 'cp /bin/true "$XDG_CACHE_HOME/browser"', 'XDG_CACHE_HOME'],
  ]) {
    test(`a task that leaves ${what} for others is not stored`, async () => {
      const project = repository({ get: cached(run), use: { needs: 'get', run: 'true' } });
      const { stdout } = await project.run([], { env: { [name]: temporaryFolder() } });
      expect(stdout).toMatch(/No result was stored for "get".*a hit would not do/);
    });
  }

  test('a variable counts when the code that names it comes through a build', async () => {
    const project = repository(
      {
        build: cached('mkdir -p dist; cp tool.sh dist'),
        use: cached('sh dist/tool.sh > out.log', { needs: 'build' }),
      },
      { 'tool.sh': 'echo "${GITHUB_REF##*/}"' },
    );
    for (const name of ['one', 'two']) await verdicts(project, { GITHUB_REF: `refs/heads/${name}` });
    expect(project.read('out.log')).toBe('two\n');
  });

  test('what it built with other variables stays', async () => {
    const project = repository({ build: cached('mkdir -p dist; echo 1 > dist/$TARGET') });
    for (const TARGET of ['linux', 'mac', 'linux']) await verdicts(project, { TARGET });
    expect(fs.readdirSync(project.path('dist'))).toEqual(['linux', 'mac']);
  });

  test("a generated file that the user edits is not the generator's again after a formatter", async () => {
    const setup = cached('cat a; [ -e local.log ] || echo x > local.log');
    const project = repository(
      { setup, fmt: cached('sed -i s/x/y/ local.log', { needs: 'setup' }) },
      { a: '1' },
    );
    await verdicts(project);
    project.write({ 'local.log': 'x mine' });
    await verdicts(project);
    project.write({ a: '2' });
    await verdicts(project);
    expect(project.read('local.log')).toBe('y mine');
  });

  test('a build that empties a folder of unknown files hits after a revert', async () => {
    const project = repository(
      { build: cached('stat dist/a || :; rm -rf dist; mkdir dist; cp a dist') },
      { a: '0' },
    );
    project.write({ 'dist/a': 'old' });
    for (const a of ['1', '2', '3']) {
      project.write({ a });
      await verdicts(project);
    }
    project.write({ a: '2' });
    expect(await verdicts(project)).toEqual({ build: 'hit' });
  });

  for (const cache of [false, true]) {
    test(`a late install (cache: ${cache}) does not undo what later tasks did`, async () => {
      const project = repository(
        {
          install: { run: `mkdir -p node_modules; ${BUILD}`, inputs: 'lock', 'on-demand': true, cache },
          build: cached(BUILD, { needs: 'install' }),
          strip: cached('rm dist/*.map; sed -i s/debug/min/ dist/a.js', { needs: 'build' }),
          deploy: { needs: 'strip', run: 'true' },
        },
        { a: 'debug', lock: '1' },
      );
      await verdicts(project);
      freshCheckout(project);
      expect(await verdicts(project)).toMatchObject({ build: 'hit', strip: 'hit' });
      expect([project.read('dist/a.js'), has(project, 'dist/a.js.map')]).toEqual(['min', false]);
    });
  }
});

describe('unobserved', () => {
  const { test, repository } = WIDE;

  test("git counts when a script file, a package's script or a tool's configuration calls it", async () => {
    const project = repository(
      {
        file: cached('sh version.sh'),
        script: cached(': npm run build'),
        tool: cached('true', { 'working-directory': 'app' }),
        other: cached(': npm test'),
      },
      {
        'version.sh': 'git describe --tags --always',
        'package.json': {
          scripts: { prebuild: 'npm run stamp', stamp: 'git describe', build: '', test: '' },
        },
        'app/vite.config.js': 'execSync("git describe")',
      },
    );
    await verdicts(project);
    git(project, 'tag', 'v1');
    const missed = 'the list of tags and branches changed';
    expect(await verdicts(project)).toEqual({ file: missed, script: missed, tool: missed, other: 'hit' });
  });

  test('a file that the script only appends to does not count', async () => {
    const project = repository({ check: cached('echo >> ../count') });
    project.write({ '.gitignore': 'app\n', 'app/dagrun.yml': project.read('dagrun.yml'), count: '' });
    await verdicts(project, {}, ['-C', 'app']);
    expect(await verdicts(project, {}, ['-C', 'app'])).toEqual({ check: 'hit' });
  });

  test.each([
    ["a package's script", ['byScript']],
    ['an argument', ['byArgument', '--', 'data.log']],
  ])('an ignored file counts if %s names it', async (_, args) => {
    const project = repository(
      { byScript: cached('node --run check'), byArgument: cached('grep good') },
      { 'package.json': { scripts: { check: 'grep good data.log' } }, 'data.log': 'good' },
    );
    await verdicts(project, {}, args);
    project.write({ 'data.log': 'bad' });
    expect((await project.run(args)).code).toBe(1);
  });

  test('what a former member of a `for-each` left does not reach a fresh checkout', async () => {
    const each = cached('mkdir -p dist/src; cp $MATRIX_PATH dist/src', {
      'for-each': 'src/*',
      outputs: 'dist/$MATRIX_PATH',
    });
    const all = cached('cat dist/src/* > dist/all', { needs: 'each', outputs: 'dist/all' });
    const project = repository({ each, all }, { 'src/a': 'a', 'src/b': 'b' });
    await verdicts(project);
    git(project, 'rm', 'src/b');
    await verdicts(project);
    freshCheckout(project);
    await verdicts(project);
    expect(project.read('dist/all')).toBe('a');
  });

  test('an ignored file that the script names counts', async () => {
    const project = repository({ check: cached('grep good dist/app') });
    project.write({ 'dist/app': 'good' });
    await verdicts(project);
    project.write({ 'dist/app': 'bad' });
    expect((await project.run()).code).toBe(1);
  });
});

inBothModes(({ test, repository }) => {
  test("a user's file is not deleted after the task has set its mode, or moved it", async () => {
    const run = 'cat a; [ ! -e in.log ] || mv in.log dist/moved; chmod -R a+r dist';
    const project = repository({ build: cached(run, { outputs: 'dist/**' }) }, { a: '1' });
    project.write({ 'dist/upload': 'one', 'in.log': 'two' });
    for (const a of ['2', '3', '4']) {
      await verdicts(project);
      project.write({ a });
    }
    expect([project.read('dist/upload'), project.read('dist/moved')]).toEqual(['one', 'two']);
  });

  test('a file that is saved during a run stays, in an ignored folder that held others of the kind', async () => {
    const project = repository({ build: cached(`cp a dist; ${pause()}`, { outputs: 'dist' }) }, { a: '1' });
    project.write({ 'dist/first': 'mine' });
    const running = await paused(project);
    project.write({ 'dist/second': 'mine' });
    release(project);
    await running.done;
    project.write({ a: '2' });
    await verdicts(project);
    expect(fs.readdirSync(project.path('dist'))).toEqual(['a', 'first', 'second']);
  });

  test('a build into a temporary folder that a variable names is not stored', async () => {
    const TARGET_DIR = `${temporaryFolder()}/target`;
    const project = repository(
      { build: cached('sh build.sh') },
      { 'build.sh': 'mkdir $TARGET_DIR; echo > $TARGET_DIR/app' },
    );
    await verdicts(project, { TARGET_DIR });
    fs.rmSync(TARGET_DIR, { recursive: true });
    await verdicts(project, { TARGET_DIR });
    expect(fs.readdirSync(TARGET_DIR)).toEqual(['app']);
  });

  test('nor is one into a link to a temporary folder', async () => {
    const project = repository({ build: cached('cp a dist/a', { outputs: 'dist/**' }) });
    fs.symlinkSync(temporaryFolder(), project.path('dist'));
    for (const a of ['1', '2', '1']) {
      project.write({ a });
      await verdicts(project);
      expect(project.read('dist/a')).toBe(a);
    }
  });

  test("tests that are chosen by the last run's failures always run", async () => {
    const project = repository({ tests: cached('echo pytest') });
    const run = () => verdicts(project, {}, ['tests', '--', '--lf']);
    await run();
    expect(await run()).toEqual({ tests: 'the tests that it runs depend on which failed last time' });
  });

  test('outputs stay if the state file that describes them does', async () => {
    const run = 'mkdir -p dist; for f in a b; do cmp -s $f $f.log || { cp $f dist; cp $f $f.log; }; done';
    const project = repository({ build: cached(run, { outputs: ['dist', '!*.log'] }) }, { a: '1', b: '1' });
    await verdicts(project);
    project.write({ a: '2' });
    await verdicts(project);
    expect([project.read('dist/a'), project.read('dist/b')]).toEqual(['2', '1']);
  });
});

test('the log says why a cached task ran', async () => {
  const project = WIDE.repository({ check: cached('true') }, { a: '1' });
  await verdicts(project);
  project.write({ a: '2' });
  expect((await project.run()).stdout).toMatch(/✓ check \(.*, cache miss: a changed\)/);
});
