import * as fc from 'fast-check';
import { ConfigError } from '../../src/system/errors';
import { load, mistakes, needsOf, tasksOf, workspaceOf } from './support';

const BUILD = "build: { packages: '*', needs: ^build }\n";
const TEST = "test: { packages: '*', needs: build }\n";
const chain = workspaceOf({
  '@x/core': { directory: 'libs/core' },
  ui: { needs: '@x/core', directory: 'libs/ui' },
  app: { needs: 'ui', directory: 'apps/app' },
});

test('an id means the same package, and ^ its dependencies', async () => {
  expect(await needsOf(`${BUILD}${TEST}ship: { needs: [test, 'ui#build'] }`, chain)).toEqual({
    '@x/core#build': '',
    'ui#build': '@x/core#build',
    'app#build': 'ui#build',
    '@x/core#test': '@x/core#build',
    'ui#test': 'ui#build',
    'app#test': 'app#build',
    ship: '@x/core#test ui#test app#test ui#build',
  });
});

test('a pattern keeps to the same package unless it has a #', async () => {
  const needs = (pattern) => needsOf(`${BUILD}test: { packages: ui, needs: '${pattern}' }`, chain);
  expect((await needs('*build'))['ui#test']).toBe('ui#build');
  expect((await needs('*#build'))['ui#test']).toBe('@x/core#build ui#build app#build');
});

test.each([
  ["'@x/*'", '@x/core'],
  ['libs/*', '@x/core ui'],
  ['[./apps/app/, ui]', 'ui app'],
  ["['*', '!libs/**']", 'app'],
  ["'!ui'", '@x/core app'],
])('packages: %s', async (selectors, names) => {
  expect(
    Object.values(await tasksOf(`build: { packages: ${selectors} }`, chain))
      .map((task) => task.package)
      .join(' '),
  ).toBe(names);
});

test('a task runs in the folder of its package, with a script only where it has no run', async () => {
  const tasks = await tasksOf(
    'a: { packages: ui, run: x, working-directory: src, name: A }\nb: { packages: ui, script: test, max-parallel: 2 }',
    chain,
  );
  expect(tasks['ui#a']).toMatchObject({
    name: 'A (ui)',
    run: 'x',
    script: undefined,
    directory: 'libs/ui/src',
  });
  expect(tasks['ui#b']).toMatchObject({
    script: 'test',
    directory: 'libs/ui',
    limits: [{ name: 'b', size: 2 }],
  });
});

test('a package without the script is left out, and passes on its needs', async () => {
  const workspace = workspaceOf({
    core: {},
    types: { scripts: 'test', needs: 'core' },
    app: { needs: 'types' },
  });
  expect(
    await needsOf(`install: x\nbuild: { packages: '*', needs: [install, ^build] }\n${TEST}`, workspace),
  ).toEqual({
    install: '',
    'core#build': 'install',
    'app#build': 'install core#build',
    'core#test': 'core#build',
    'types#test': 'install core#build',
    'app#test': 'app#build',
  });
});

test('^ reaches through packages that lack the task, even one that has no ^ itself', async () => {
  const needs = await needsOf("build: { packages: '!ui' }\ntest: { packages: app, needs: ^build }", chain);
  expect(needs['app#test']).toBe('@x/core#build');
});

test('an entry for one package replaces the keys that it has', async () => {
  const workspace = workspaceOf({ a: {}, b: { scripts: '' }, c: {} });
  const tasks = await tasksOf(
    "gen: x\nbuild: { packages: '*', cache: true, timeout: 1m }\na#build: { needs: gen, cache: false, timeout-minutes: 2 }\nb#build: make",
    workspace,
  );
  expect(Object.keys(tasks)).toEqual(['gen', 'a#build', 'b#build', 'c#build']);
  expect(tasks['a#build']).toMatchObject({
    needs: ['gen'],
    cache: undefined,
    script: 'build',
    timeoutMs: 120_000,
  });
  expect(tasks['b#build']).toMatchObject({
    run: 'make',
    script: undefined,
    cache: tasks['c#build'].cache,
    timeoutMs: 60_000,
  });
});

describe('a loop of packages', () => {
  const loop = workspaceOf({ a: { needs: 'b' }, b: { dev: 'a' } });

  test('does not matter to tasks without ^', async () => {
    expect((await load("build: { packages: '*' }", loop)).notices).toEqual([]);
  });

  test('is cut at its dev edge, only for the tasks that loop', async () => {
    const text = `${BUILD}test: { packages: '*', needs: ^build }`;
    expect(await needsOf(text, loop)).toEqual({
      'a#build': 'b#build',
      'b#build': '',
      'a#test': 'b#build',
      'b#test': 'a#build',
    });
    expect((await load(text, loop)).notices).toEqual([
      'Packages depend on each other in a loop, which is cut at dev dependencies: b#build does not wait for a#build.',
    ]);
  });

  test('of runtime edges is printed', async () => {
    expect(await mistakes(BUILD, workspaceOf({ a: { needs: 'b' }, b: { needs: 'a' } }))).toEqual([
      '1:32 These tasks form a cycle, in which each needs the next: a#build → b#build → a#build. Remove one of the dependencies between their packages, or make it a dev dependency.',
    ]);
  });

  test('never costs a runtime edge, nor a dev edge that closes no loop', async () => {
    const pairs = fc.array(fc.tuple(fc.nat(6), fc.nat(6)), { maxLength: 12 });
    const property = fc.property(pairs, pairs, async (anyRuntime, dev) => {
      const runtime = anyRuntime.filter(([from, to]) => from > to);
      const of = (edges, index) =>
        edges
          .filter(([from, to]) => from === index && to !== index)
          .map(([, to]) => `p${to}`)
          .join(' ');
      const packages = Object.fromEntries(
        [0, 1, 2, 3, 4, 5, 6].map((index) => [
          `p${index}`,
          { needs: of(runtime, index), dev: of(dev, index) },
        ]),
      );
      const { graph } = await load(BUILD, workspaceOf(packages));
      const waits = (from, to) => graph.withAncestors([`p${from}#build`]).has(`p${to}#build`);
      expect(runtime.filter(([from, to]) => !waits(from, to))).toEqual([]);
      expect(dev.filter(([from, to]) => !waits(from, to) && !waits(to, from))).toEqual([]);
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });
});

test('affected narrows what is selected, never what it needs', async () => {
  const ids = async (affected, targets = '') =>
    Object.keys(
      await tasksOf(`docs: x\n${BUILD}${TEST}`, { ...chain, targets, affected: async () => affected }),
    );
  expect(await ids(new Set(['app']))).toEqual(['docs', '@x/core#build', 'ui#build', 'app#build', 'app#test']);
  expect(await ids(new Set(), 'test')).toEqual([]);
  expect(await ids(undefined)).toHaveLength(7);
});

test('affected follows a need from one package to another, directly or through a plain task', async () => {
  const graph = `${BUILD}${TEST}e2e#test: { needs: web#build }
client: { needs: api#build, run: x }
web#build: { needs: client }`;
  const tests = async (changed) => {
    const options = {
      ...workspaceOf({ api: {}, e2e: {}, other: {}, web: {} }),
      affected: async () => new Set([changed]),
    };
    return Object.keys(await tasksOf(graph, options)).filter((id) => id.endsWith('#test'));
  };
  expect(await tests('web')).toEqual(['e2e#test', 'web#test']);
  expect(await tests('api')).toEqual(['api#test', 'e2e#test', 'web#test']);
  expect(await tests('other')).toEqual(['other#test']);
});

test("a package's name without its scope gets the whole name", async () => {
  expect(
    await mistakes(`${BUILD}a: { packages: core, run: x }`, { ...chain, targets: 'core#build' }),
  ).toEqual([
    '2:16 No workspace package has the name or folder "core". Did you mean "@x/core"?',
    'Cannot run "core#build", which is not a task. Did you mean "@x/core#build"?',
  ]);
});

test("the graph's mistakes are reported beside the workspace's", async () => {
  const workspace = () => Promise.reject(new ConfigError('No workspace.'));
  expect(await mistakes("a: { packages: '*', nmae: x }", { workspace })).toEqual([
    '1:21 Unknown key "nmae". Did you mean "name"?',
    'No workspace.',
  ]);
});

test('a target must have something to run', async () => {
  const options = workspaceOf({ a: {}, b: { scripts: '' } });
  expect(await mistakes(BUILD, { ...options, targets: 'b#build' })).toEqual([
    'Cannot run "b#build": no package that it covers has the script.',
  ]);
  expect(await mistakes(BUILD, { ...options, targets: '!b#build', skip: 'b#build' })).toEqual([]);
});

test("only a package task has the package's name in DAGRUN_PACKAGE", async () => {
  const tasks = await tasksOf(`root: x\n${BUILD}`, chain);
  expect([tasks.root.env, tasks['@x/core#build'].env]).toEqual([{}, { DAGRUN_PACKAGE: '@x/core' }]);
});
