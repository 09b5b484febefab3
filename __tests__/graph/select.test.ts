import { load, mistakes, tasksOf, workspaceOf } from './support';

const GRAPH = `
install: { run: x, on-demand: true }
build: { needs: install, run: x }
test: { needs: build, run: x, matrix: { n: [1, 2] }, cancels: watch }
watch: { delay: 1m, run: x }
list: x
lint: { stdin: list, run: x }
1.10: x`;

const selected = async (targets) => Object.keys(await tasksOf(GRAPH, { targets })).join(' ');

test.each([
  [' \n', 'install build test/1 test/2 watch list lint 1.10'],
  ['build', 'install build'],
  ['test', 'install build test/1 test/2'],
  ['watch,\n test/2,', 'install build test/2 watch'],
  ['["watch", 1.10]', 'watch 1.10'],
  ['[]', ''],
  ['l*t', 'list lint'],
  ['lint', 'list lint'],
  ['list', 'list'],
  ['!build', 'install watch list lint 1.10'],
  ['test !*/1', 'install build test/2'],
  ['["l*", "!list"]', ''],
])('targets %j', async (targets, ids) => {
  expect(await selected(targets)).toBe(ids);
});

test('a named target that an exclusion takes away is noticed', async () => {
  expect((await load(GRAPH, { targets: 'test watch !build' })).notices).toEqual([
    'Left out, because of a need that "!" excludes: test/1 and test/2.',
  ]);
});

test('only naming an on-demand task demands it', async () => {
  const onDemand = async (targets) => (await tasksOf(GRAPH, { targets })).install.onDemand;
  expect(await Promise.all(['', 'build', 'inst*', 'install', 'build install'].map(onDemand))).toEqual([
    true,
    true,
    true,
    false,
    false,
  ]);
});

test('says which tasks naming has demanded', async () => {
  expect([...(await load(GRAPH, { targets: 'install build' })).woken]).toEqual(['install']);
});

test('cancels keeps to the selection', async () => {
  expect((await tasksOf(GRAPH, { targets: 'test' }))['test/1'].cancels).toEqual([]);
  expect((await tasksOf(GRAPH, { targets: 'test watch' }))['test/1'].cancels).toEqual(['watch']);
});

test('skipped tasks and their ancestors stay in the graph', async () => {
  const { graph, skipped } = await load(GRAPH, { targets: 'test', skip: 'build, */1 watch' });
  expect(graph.tasks.map(({ id }) => id)).toEqual(['install', 'build', 'test/1', 'test/2']);
  expect([...skipped]).toEqual(['build', 'test/1']);
});

test.each([
  [
    { targets: 'biuld z* !wach' },
    [
      'Cannot run "biuld", which is not a task. Did you mean "build"?',
      'Cannot run "z*", which matches no task.',
      'Cannot leave out "wach", which is not a task. Did you mean "watch"?',
    ],
  ],
  [
    { targets: 'build !install' },
    [
      'Nothing would run, because "!" excludes a need of build. To run a task without a need, name that need in "skip".',
    ],
  ],
  [{ skip: 'Build' }, ['Cannot skip "Build", which is not a task. Did you mean "build"?']],
  [
    { targets: '[build, test]' },
    ['The tasks to run must be ids such as "lint, test" or a JSON array of them, not "[build, test]".'],
  ],
  [{ skip: 'list' }, ['Cannot skip "list", because "lint" reads its output. Skip both or neither.']],
])('refuses %j', async (options, expected) => {
  expect(await mistakes(GRAPH, options)).toEqual(expected);
});

describe('arguments', () => {
  const graph = `${GRAPH}\nall: { needs: build }\npack: { packages: '*', needs: build, run: x }`;
  const args = ['--grep', 'a b'];
  const options = (targets) => ({ ...workspaceOf({ a: {}, b: {} }), targets, args });

  test.each([
    ['build', ['build']],
    ['test', ['test/1', 'test/2']],
    ['pack', ['a#pack', 'b#pack']],
    ['all lint b#pack', ['lint', 'b#pack']],
    ['*/2', ['test/2']],
  ])('after %s go to %j', async (targets, ids) => {
    const tasks = Object.values(await tasksOf(graph, options(targets))).filter((task) => task.args);
    expect(tasks.map((task) => [task.id, task.args])).toEqual(ids.map((id) => [id, args]));
  });

  test.each(['all', '', '!lint'])('are refused after %j', async (targets) => {
    expect(await mistakes(graph, options(targets))).toEqual([
      'No target has a script to take the arguments after "--". Name the task that should get them.',
    ]);
  });
});
