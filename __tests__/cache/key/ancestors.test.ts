import { Project } from '../../support/project';
import {
  CHECK,
  COPY,
  FIRST,
  inBothModes,
  printed,
  remove,
  repository,
  verdicts,
  verdictsOf,
} from '../support';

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
  const cause = expect.stringContaining('"setup" is unknown: it declares neither "inputs" nor "outputs"');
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

inBothModes(({ repository, test }) => {
  test("an ancestor's ignored file counts, though it declares no outputs", async () => {
    const remote = new Project({ data: 'ok' });
    const project = repository({
      fetch: { run: `cp ${remote.path('data')} data.log`, inputs: [] },
      check: { needs: 'fetch', run: 'grep ok data.log', cache: true },
    });
    await verdicts(project);
    expect((await verdicts(project)).check).toBe('hit');
    remote.write({ data: 'bad' });
    expect((await project.run()).tasks.check.status).toBe('failure');
  });
});
