import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { Project, ROOT } from '../support/project';
import { COPY, FIRST, printed, remove, repository, snapshot, stored, verdicts, verdictsOf } from './support';

const HIT = { a: 'hit' };

test('modes, links, odd names and empty folders survive, and what is in place is not written again', async () => {
  const run = `mkdir -p dist/empty dist/node_modules/x dist/locked; cd dist; echo 1 > 'a b\né'; echo 2 > tool; chmod 750 tool
    : > node_modules/x/.none; ln -s tool link; ln -s nowhere dangling; echo 3 > locked/file; chmod 555 locked`;
  const project = repository({ a: { run, outputs: 'dist/**', cache: true } });
  await verdicts(project);
  const built = snapshot(project.dir);
  fs.chmodSync(project.path('dist/locked'), 0o755);
  remove(project, 'dist');
  expect(await verdicts(project)).toEqual(HIT);
  expect(snapshot(project.dir)).toEqual(built);

  const { ino, mtimeMs } = fs.statSync(project.path('dist/tool'));
  remove(project, 'dist/link', 'dist/empty');
  project.write({ 'dist/link/file': '', 'dist/empty': '', 'dist/stale/file': '' });
  expect(await verdicts(project)).toEqual(HIT);
  expect(snapshot(project.dir)).toEqual(built);
  expect(fs.statSync(project.path('dist/tool'))).toMatchObject({ ino, mtimeMs });
  fs.chmodSync(project.path('dist/locked'), 0o755);
});

describe.each([
  ['that git ignores', repository],
  ['outside git', (graph, files) => new Project({ 'dagrun.yml': graph, ...files })],
])('outputs %s', (_, create) => {
  test('the compiled file of a removed source is neither stored nor left by a hit', async () => {
    const project = create({ a: COPY }, { 'src/a': '', 'src/b': '' });
    const built = () => fs.readdirSync(project.path('dist'));
    await verdicts(project);
    remove(project, 'src/b');
    expect([await verdicts(project), built()]).toEqual([{ a: 'src/b is gone' }, ['a']]);
    project.write({ 'src/b': '' });
    expect([await verdicts(project), built()]).toEqual([HIT, ['a', 'b']]);
    remove(project, 'src/b');
    expect([await verdicts(project), built()]).toEqual([HIT, ['a']]);
  });

  test('a link in the place of an output is replaced, and its target untouched', async () => {
    const project = create(
      { a: { ...COPY, run: 'mkdir -p dist/sub; echo built | tee dist/x dist/sub/x' } },
      { 'src/x': 'source' },
    );
    await verdicts(project);
    remove(project, 'dist/x', 'dist/sub');
    fs.symlinkSync('../src/x', project.path('dist/x'));
    fs.symlinkSync('../src', project.path('dist/sub'));
    expect(await verdicts(project)).toEqual(HIT);
    expect(['src/x', 'dist/x', 'dist/sub/x'].map((name) => project.read(name))).toEqual([
      'source',
      'built\n',
      'built\n',
    ]);
  });

  test('editing a restored file in place does not harm the entry', async () => {
    const project = create({ a: COPY }, { 'src/x': 'good' });
    await verdicts(project);
    remove(project, 'dist');
    await verdicts(project);
    fs.writeFileSync(project.path('dist/x'), 'evil', { flag: 'r+' });
    expect(await verdicts(project)).toEqual(HIT);
    expect(project.read('dist/x')).toBe('good');
  });
});

describe("other people's files", () => {
  test('tracked and new files among the outputs are never deleted, and stay inputs', async () => {
    const format = {
      run: 'sed -i.log s/ugly/neat/ src/*.txt',
      inputs: [],
      outputs: 'src/*.txt',
      cache: true,
    };
    const project = repository({ a: format }, { 'src/old.txt': 'ugly' });
    await verdicts(project);
    project.write({ 'src/old.txt': 'ugly' });
    expect([await verdicts(project), project.read('src/old.txt')]).toEqual([HIT, 'neat']);
    for (const text of ['ugly draft', 'ugly second draft']) {
      project.write({ 'src/new.txt': text });
      expect((await verdicts(project)).a).toContain('src/new.txt');
      expect(project.read('src/new.txt')).toBe(text.replace('ugly', 'neat'));
    }
  });

  test('nor is a file that was added in spite of .gitignore, an ignored .env, or one that `inputs` single out', async () => {
    const task = {
      run: 'cat dist/given > dist/made',
      inputs: 'dist/given',
      outputs: ['dist', '.env'],
      cache: true,
    };
    const project = repository({ a: task }, { 'dist/.keep': '', 'dist/given': '1', '.env': 'A=1' });
    execFileSync('git', ['add', '--force', 'dist/.keep'], { cwd: project.dir });
    await verdicts(project);
    project.write({ 'dist/given': '2' });
    expect(await verdicts(project)).toEqual({ a: 'dist/given changed' });
    expect(['dist/made', 'dist/.keep', '.env'].map((name) => project.read(name))).toEqual(['2', '', 'A=1']);
    expect(
      stored(project, 'bundles')
        .map((file) => fs.readFileSync(file, 'utf8'))
        .sort(),
    ).toEqual(['1', '2']);
  });

  test('nor what another task has just written there without saying so', async () => {
    const assets = { run: 'mkdir -p dist; cp logo.log dist/logo', inputs: [] };
    const project = repository(
      { assets, a: { ...COPY, needs: 'assets', run: 'cp dist/logo dist/page' } },
      { 'src/x': '', 'logo.log': '1' },
    );
    await verdicts(project);
    expect((await verdicts(project)).a).toBe('hit');
    project.write({ 'logo.log': '2' });
    expect([(await verdicts(project)).a, project.read('dist/page')]).toEqual(['dist/logo changed', '2']);
  });

  test('nor the sources of a project in a folder that some repository ignores', async () => {
    const graph = { a: { run: 'cat src/x', outputs: 'src', cache: true } };
    const project = repository({}, { 'dist/app/dagrun.yml': graph, 'dist/app/src/x': 'source' });
    await verdicts(project, {}, ['-C', 'dist/app']);
    expect(project.read('dist/app/src/x')).toBe('source');
  });

  test('what an exclusion names is left alone', async () => {
    const project = repository(
      { a: { ...COPY, outputs: ['dist/**', '!dist/cache'] } },
      { 'src/x': '', 'dist/cache/x': '1' },
    );
    await verdicts(project);
    project.write({ 'dist/cache/x': '2' });
    expect([await verdicts(project), project.read('dist/cache/x')]).toEqual([HIT, '2']);
  });
});

test.each([
  ['match nothing', { run: 'mkdir -p dist' }, 'its "outputs" match no file'],
  [
    'are behind a link',
    { run: 'mkdir real.log; ln -s real.log dist; : > dist/x' },
    'lie behind the link dist',
  ],
  ['lose a tracked file', { run: 'rm src/x; : > src/y', inputs: [], outputs: 'src' }, 'it removed src/x'],
  ['leave out a file that it writes', { run: `${COPY.run}; : > extra`, inputs: undefined }, 'extra is new'],
])('a task whose outputs %s passes, with a warning and no entry', async (_, task, warning) => {
  const project = repository({ a: { ...COPY, ...task } }, { 'src/x': '' });
  const result = await project.run();
  expect([result.code, stored(project, 'entries')]).toEqual([0, []]);
  expect(printed(result)).toContain(warning);
});

test('a task whose folder is a link out of the root runs uncached, and nothing there is deleted', async () => {
  const outside = new Project({ 'dist/old': '' });
  const project = repository({
    a: { run: 'true', 'working-directory': 'out', outputs: 'dist', cache: true },
  });
  fs.symlinkSync(outside.dir, project.path('out'));
  expect((await verdicts(project)).a).toContain('its "outputs" reach outside');
  expect(outside.exists('dist/old')).toBe(true);
});

test('a retry does not store what the failed attempt left', async () => {
  const run =
    'mkdir -p dist; if [ -e tried.log ]; then : > dist/good; else : > tried.log; : > dist/half; false; fi';
  const project = repository({ a: { run, retry: 1, outputs: 'dist', cache: true } });
  await verdicts(project);
  expect(fs.readdirSync(project.path('dist'))).toEqual(['good']);
});

test('two tasks with the same outputs, one of them cached, are refused', async () => {
  const result = await repository({ first: COPY, second: { run: 'true', outputs: 'dist/**' } }).run();
  expect(result.code).toBe(2);
  expect(printed(result)).toMatch(/first[^]*second|second[^]*first/);
});

test("another checkout hits, unless the result holds the first one's path", async () => {
  const graph = { a: COPY, b: { run: 'pwd > where.log', outputs: 'where.log', cache: true } };
  const [first, second] = [1, 2].map(() => repository(graph, { 'src/x': '' }));
  const env = { DAGRUN_DIR: first.path('.dagrun') };
  await verdicts(first, env);
  expect(await verdicts(second, env)).toEqual({
    a: 'hit',
    b: 'its stored result holds the path of another checkout',
  });
  expect(second.read('where.log')).toBe(`${second.dir}\n`);
});

describe.each([
  ['beside the config', {}],
  ['under another name', { tsBuildInfoFile: 'node_modules/state.json' }],
])('`tsc -b` with its build info %s', (_, options) => {
  test('never leaves or stores a missing or stale dist', async () => {
    const compilerOptions = {
      incremental: true,
      outDir: 'dist',
      rootDir: 'src',
      lib: ['es5'],
      types: [],
      noCheck: true,
      ...options,
    };
    const project = repository(
      {
        a: {
          run: `node ${path.join(ROOT, 'node_modules/typescript/bin/tsc')} -b`,
          outputs: 'dist/**',
          cache: true,
        },
      },
      {
        'tsconfig.json': { compilerOptions, include: ['src'] },
        'src/a.ts': 'export const a = 1;',
        'src/b.ts': 'export const b = 1;',
      },
    );
    const built = () => ['a', 'b'].map((name) => /= (\d)/.exec(project.read(`dist/${name}.js`))[1]).join();
    const run = async () => [verdictsOf(await project.run()).a, built()];
    expect(await run()).toEqual([FIRST, '1,1']);

    remove(project, 'dist');
    project.write({ 'src/a.ts': 'export const a = 2;' });
    fs.utimesSync(project.path('src/a.ts'), 1, 1);
    expect(await run()).toEqual(['src/a.ts changed', '2,1']);

    project.write({ 'src/a.ts': 'export const a = 1;' });
    expect(await run()).toEqual(['hit', '1,1']);
    // The build info would tell a later `tsc -b` that dist has the second version.
    expect(project.exists(options.tsBuildInfoFile ?? 'tsconfig.tsbuildinfo')).toBe(false);
  });
});

test('build info is found in the scratch folders that an inherited config may name', async () => {
  const project = repository({ a: COPY }, { 'src/x': '', 'tsconfig.json': {} });
  const folders = ['tmp', 'tmp/a/b', 'node_modules/.cache/tsc', 'node_modules/.tmp', 'node_modules/other'];
  project.write(Object.fromEntries(folders.map((folder) => [`${folder}/app.tsbuildinfo`, '{}'])));
  await verdicts(project);
  expect(folders.filter((folder) => project.exists(`${folder}/app.tsbuildinfo`))).toEqual([
    'node_modules/other',
  ]);
});

// macOS refuses such names.
(process.platform === 'linux' ? test : test.skip)(
  'the search for it passes over names that are not UTF-8',
  async () => {
    const project = repository({ a: { ...COPY, inputs: 'src' } }, { 'src/x': '', 'tsconfig.json': {} });
    fs.writeFileSync(Buffer.from(project.path('caf\xe9.log'), 'latin1'), '');
    fs.mkdirSync(Buffer.from(project.path('caf\xe9'), 'latin1'));
    await verdicts(project);
    expect(await verdicts(project)).toEqual({ a: 'hit' });
  },
);

test("build info that describes another task's outputs is left alone", async () => {
  const project = repository({ a: COPY }, { 'src/x': '' });
  project.write({ 'tsconfig.tsbuildinfo': '{"options":{"outDir":"./lib"}}' });
  await verdicts(project);
  expect(project.exists('tsconfig.tsbuildinfo')).toBe(true);
});
