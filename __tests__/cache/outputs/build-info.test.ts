import fs from 'node:fs';
import path from 'node:path';
import { ROOT } from '../../support/project';
import { COPY, FIRST, freshCheckout, remove, repository, snapshot, verdicts, verdictsOf } from '../support';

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
          run: `${path.join(ROOT, 'node_modules/.bin/tsc6')} -b`,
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
    const buildInfo = () => project.read(options.tsBuildInfoFile ?? 'tsconfig.tsbuildinfo');
    expect(await run()).toEqual([FIRST, '1,1']);
    const first = buildInfo();

    remove(project, 'dist');
    project.write({ 'src/a.ts': 'export const a = 2;' });
    fs.utimesSync(project.path('src/a.ts'), 1, 1);
    expect(await run()).toEqual(['src/a.ts changed', '2,1']);

    project.write({ 'src/a.ts': 'export const a = 1;' });
    expect(await run()).toEqual(['hit', '1,1']);
    // The latest build info would tell a later `tsc -b` that dist has the second version.
    expect(buildInfo()).toBe(first);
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
  'the search for it passes over folders whose names are not UTF-8',
  async () => {
    const project = repository({ a: { ...COPY, inputs: 'src' } }, { 'src/x': '', 'tsconfig.json': {} });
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

test("a project that a sibling's `tsc -b` has built is stored by its own task, and hits in a new job", async () => {
  const make = `for p; do [ -e $p/dist/a.tsbuildinfo ] && continue
    mkdir -p $p/dist; cp $p/src $p/dist/types; : > $p/dist/a.tsbuildinfo; done`;
  const building = (name, projects) => ({
    'working-directory': name,
    run: `cd ..; sh make.sh ${projects}`,
    outputs: 'dist/**',
    cache: true,
  });
  const project = repository(
    { app: building('app', 'lib app'), lib: { ...building('lib', 'lib'), needs: 'app' } },
    { 'make.sh': make, 'app/src': 'app', 'lib/src': 'lib' },
  );
  await verdicts(project);
  const built = snapshot(project.dir);
  freshCheckout(project);
  expect([await verdicts(project), snapshot(project.dir)]).toEqual([{ app: 'hit', lib: 'hit' }, built]);
});
