import {
  COPY,
  freshCheckout,
  git,
  inBothModes,
  OBSERVED,
  pause,
  paused,
  release,
  remove,
  snapshot,
  verdicts,
  verdictsOf,
} from './support';

const install = {
  run: 'mkdir -p node_modules; cp lock node_modules',
  inputs: 'lock',
  'on-demand': true,
};
const build = { ...COPY, needs: 'install', run: `cat node_modules/lock && ${COPY.run}` };

inBothModes(({ isObserved, repository, test }) => {
  test('it runs only for a descendant that misses', async () => {
    const project = repository({ install, build }, { lock: '1', 'src/a': '1' });
    await verdicts(project);
    remove(project, 'node_modules', 'dist');
    expect(await verdicts(project)).toEqual({ install: 'on-demand', build: 'hit' });
    project.write({ lock: '2' });
    expect(await verdicts(project)).toEqual({
      install: 'success',
      build: expect.stringContaining('lock changed'),
    });
  });

  test('it can be restored when it is woken', async () => {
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

  test('one that changes its own inputs is not skipped in the next job', async () => {
    const project = repository(
      { install: { ...install, run: `echo >> lock; ${install.run}` }, build },
      { lock: '1', 'src/a': '' },
    );
    await verdicts(project);
    project.write({ lock: '1' });
    expect((await verdicts(project)).install).toBe('success');
  });

  test.each([
    ['deletes', 'rm -rf dist'],
    ['overwrites', 'mkdir -p dist; echo early > dist/a'],
  ])('restored files are whole after one that wakes late and %s them', async (_, damage) => {
    const check = { needs: 'build', run: 'cmp src/a dist/a && cat spec', inputs: 'spec', cache: true };
    const project = repository(
      { install: { ...install, run: `${install.run}; ${damage}` }, build, check },
      { lock: '1', 'src/a': 'a', 'src/b': 'b', spec: '1' },
    );
    await verdicts(project);
    const built = snapshot(project.path('dist'));
    freshCheckout(project);
    project.write({ spec: '2' });
    const result = await project.run();
    expect(verdictsOf(result)).toEqual({ install: 'success', build: 'hit', check: 'spec changed' });
    expect(result.tasks.install.wokenBy).toBe('check');
    expect(snapshot(project.path('dist'))).toEqual(built);
  });

  test('an edit to a restored file while one runs is not lost', async () => {
    const project = repository(
      {
        install: { ...install, run: `${install.run}; ${pause()}` },
        build,
        serve: { needs: 'build', run: 'true' },
      },
      { lock: '1', 'src/a': '1' },
    );
    release(project);
    await verdicts(project);
    remove(project, '.dagrun/go');
    const running = await paused(project);
    project.write({ 'dist/a': 'mine' });
    release(project);
    const [, aside] = /Their other contents are in (\S+)\./.exec((await running.done).stdout) ?? [];
    expect(project.read(isObserved ? 'dist/a' : `${aside}/dist/a`)).toBe('mine');
  });

  test('one that builds through `prepare` stays dormant in a new job, which still gets the files', async () => {
    // The build finds its work done, as an incremental compiler would.
    const compile = 'cmp -s src/a dist/a || { mkdir -p dist; cp src/a dist/a; }';
    const project = repository(
      { install: { ...install, run: `${install.run}; ${compile}` }, build: { ...build, run: compile } },
      { lock: '1', 'src/a': '1' },
    );
    const job = async () => {
      freshCheckout(project);
      return [await verdicts(project), project.read('dist/a')];
    };
    await job();
    expect(await job()).toEqual([{ install: 'on-demand', build: 'hit' }, '1']);
    project.write({ 'src/a': '2' });
    expect(await job()).toEqual([
      { install: 'success', build: expect.stringContaining('src/a changed') },
      '2',
    ]);
  });

  test('a file that someone saves among the outputs while it runs is in no result', async () => {
    const project = repository(
      {
        install: { ...install, run: `${install.run}; ${pause()}` },
        build: { ...build, run: 'cp src/a public/a.js', outputs: 'public/**' },
      },
      { '.gitignore': 'node_modules\npublic/*', lock: '1', 'src/a': '1' },
    );
    project.write({ 'public/robots.txt': '' });
    git(project, 'add', '--force', 'public');
    const running = await paused(project);
    project.write({ 'public/upload.png': 'mine' });
    release(project);
    verdictsOf(await running.done);
    expect(project.read('public/upload.png')).toBe('mine');
    freshCheckout(project);
    await verdicts(project);
    expect(Object.keys(snapshot(project.path('public')))).toEqual(['a.js', 'robots.txt']);
  });
});

OBSERVED.test(
  'an observed install provides what it wrote or moved into place, and nothing else',
  async () => {
    const unpack = 'mkdir dist.tmp; cp lock dist.tmp/tool; mv dist.tmp dist; cp lock install.log';
    const project = OBSERVED.repository(
      {
        install: { ...install, run: `${unpack}; ${pause()}` },
        build: {
          needs: 'install',
          run: 'cat ../dist/tool ../install.log',
          cache: true,
          'working-directory': 'app',
        },
        check: { needs: 'install', run: 'test -e ../mine.log', cache: true, 'working-directory': 'app' },
      },
      { lock: '1', 'app/a': '1' },
    );
    const running = await paused(project);
    project.write({ 'mine.log': 'mine' });
    release(project);
    verdictsOf(await running.done);
    freshCheckout(project);
    expect(await verdicts(project, {}, ['build'])).toEqual({ install: 'on-demand', build: 'hit' });
    expect((await project.run(['check'])).tasks.check.status).toBe('failure');
  },
);
