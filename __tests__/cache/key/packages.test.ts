import { repository, verdicts } from '../support';

const BUILD = 'mkdir -p dist && head -1 src/index.js > dist/index.js';

/** @param packages by name, what to add to the manifest */
function workspace(packages, { build = {}, root = {} } = {}) {
  const files = {
    'package.json': { private: true, workspaces: ['packages/*'], ...root },
    'package-lock.json': '{}',
  };
  for (const [name, manifest] of Object.entries(packages)) {
    files[`packages/${name}/package.json`] = {
      name,
      version: '1.0.0',
      scripts: { build: BUILD },
      ...manifest,
    };
    files[`packages/${name}/src/index.js`] = `${name}\n`;
  }
  return repository(
    { build: { packages: '*', needs: '^build', outputs: 'dist/**', cache: true, ...build } },
    files,
  );
}

const on = (...names) => ({ dependencies: Object.fromEntries(names.map((name) => [name, '*'])) });
const BY_OUTPUTS = { build: { cache: { upstream: 'outputs' } } };

/** The packages that are built again after these files are written. */
async function rebuilt(project, files) {
  project.write(files);
  const entries = Object.entries(await verdicts(project));
  return entries
    .filter(([id, verdict]) => id.includes('#') && verdict !== 'hit')
    .map(([id]) => id.split('#')[0])
    .sort();
}

test("a package depends on its own files, its dependencies' at any depth, and those outside every package", async () => {
  const project = workspace({ base: {}, lib: on('base'), app: on('lib'), other: {} });
  await verdicts(project);
  expect(await rebuilt(project, { 'packages/app/notes.md': '' })).toEqual(['app']);
  expect(await rebuilt(project, { 'packages/base/notes.md': '' })).toEqual(['app', 'base', 'lib']);
  expect(
    await rebuilt(project, { '.github/workflows/ci.yml': '', '.changeset/a.md': '', 'README.md': '' }),
  ).toEqual([]);
  expect(await rebuilt(project, { 'tsconfig.json': '{}' })).toEqual(['app', 'base', 'lib', 'other']);
});

test('written inputs replace only its own files', async () => {
  const project = workspace({ base: {}, app: on('base') }, { build: { inputs: 'src/**' } });
  await verdicts(project);
  expect(await rebuilt(project, { 'packages/app/notes.md': '' })).toEqual([]);
  expect(await rebuilt(project, { 'packages/base/notes.md': '' })).toEqual(['app']);
  const manifest = { ...JSON.parse(project.read('packages/app/package.json')), type: 'module' };
  expect(await rebuilt(project, { 'packages/app/package.json': manifest })).toEqual(['app']);
});

test('`upstream: outputs` goes by what dependencies build, and by their manifests', async () => {
  const project = workspace({ base: {}, lib: on('base'), app: on('lib') }, BY_OUTPUTS);
  await verdicts(project);
  expect(await rebuilt(project, { 'packages/base/src/index.js': 'base\n// comment' })).toEqual(['base']);
  expect(await rebuilt(project, { 'packages/base/src/index.js': 'new\n' })).toEqual(['app', 'base', 'lib']);
  const manifest = { ...JSON.parse(project.read('packages/base/package.json')), main: 'other.js' };
  expect(await rebuilt(project, { 'packages/base/package.json': manifest })).toEqual(['app', 'base', 'lib']);
});

test.each([
  ['by default', {}],
  ['under `upstream: outputs`', BY_OUTPUTS],
])('an edit to a library that has no build reaches its consumers %s', async (_, options) => {
  const project = workspace(
    { source: { scripts: {} }, lib: on('source'), app: on('lib'), other: {} },
    options,
  );
  await verdicts(project);
  expect(await rebuilt(project, { 'packages/source/src/index.js': 'new' })).toEqual(['app', 'lib']);
});

test('a dependency whose build writes nothing counts by its sources', async () => {
  const project = workspace({ types: { scripts: { build: 'mkdir -p dist' } }, app: on('types') }, BY_OUTPUTS);
  await verdicts(project);
  expect(await rebuilt(project, {})).toEqual(['types']);
  expect(await rebuilt(project, { 'packages/types/src/index.js': 'new' })).toEqual(['app', 'types']);
});

test.each([
  ['by default', { build: {} }],
  ['under `upstream: outputs`', BY_OUTPUTS],
])("dependencies in a loop, and the root's own, count %s", async (_, { build }) => {
  const packages = {
    a: on('b'),
    b: { devDependencies: { a: '*', c: '*' } },
    c: {},
    app: on('a'),
    config: {},
  };
  const project = workspace(packages, {
    build: { ...build, needs: [] },
    root: { devDependencies: { config: '*' } },
  });
  await verdicts(project);
  expect(await rebuilt(project, { 'packages/c/x': '' })).toEqual(['a', 'app', 'b', 'c']);
  expect(await rebuilt(project, { 'packages/a/x': '' })).toEqual(['a', 'app', 'b']);
  expect(await rebuilt(project, { 'packages/config/x': '' })).toEqual(['a', 'app', 'b', 'c', 'config']);
});

test('an exclusion that starts at the root takes files out of the shared ones', async () => {
  const project = workspace({ app: {} }, { build: { inputs: '!/guide' } });
  await verdicts(project);
  expect(await rebuilt(project, { 'guide/a.txt': '' })).toEqual([]);
  expect(await rebuilt(project, { 'other/a.txt': '' })).toEqual(['app']);
});

test("one package's release leaves the others cached, below an install", async () => {
  const project = workspace({ a: {}, b: {} }, { build: { needs: 'install' } });
  const install = { run: 'true', inputs: 'package-lock.json', 'on-demand': true };
  project.write({ 'dagrun.yml': { install, ...JSON.parse(project.read('dagrun.yml')) } });
  await verdicts(project);
  const manifest = { ...JSON.parse(project.read('packages/a/package.json')), version: '1.0.1' };
  expect(await rebuilt(project, { 'packages/a/package.json': manifest })).toEqual(['a']);
});
