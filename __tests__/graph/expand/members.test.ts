import { Globs } from '../../../src/system/globs';
import { filesOf, mistakes, needsOf, refuses, tasksOf, workspaceOf } from '../support';

const FILES = filesOf(
  'README.md',
  'svc/b/go.mod',
  'svc/a/go.mod',
  'svc/a/x/one.go',
  'svc/notes.md',
  'tests/a b.py',
);
const pathsOf = async (keys) =>
  Object.values(await tasksOf(`t: { run: x, ${keys} }`, FILES)).map(({ env }) => env.MATRIX_PATH);

test.each([
  ['for-each: svc/*/', ['svc/a', 'svc/b']],
  ['for-each: svc/*', ['svc/notes.md']],
  ['for-each: svc/**/', ['svc/a', 'svc/a/x', 'svc/b']],
  ["for-each: ['**/*.md', README.md, ./tests/]", ['README.md', 'svc/notes.md', 'tests']],
  ["for-each: [svc/*/, '!svc/b']", ['svc/a']],
  ["for-each: ['**/go.mod', '!svc/a']", ['svc/b/go.mod']],
  ["for-each: ['*/', ./], working-directory: svc", ['.', 'a', 'b']],
  ['for-each: /tests/*, working-directory: svc', ['../tests/a b.py']],
  ['for-each: svc/*/, working-directory: $MATRIX_PATH', ['svc/a', 'svc/b']],
  ["for-each: '*/', working-directory: 'svc/${MATRIX_PATH}/src'", ['a', 'b']],
  ['for-each: svc/$MATRIX_S/*, matrix: { s: [b, a] }', ['svc/b/go.mod', 'svc/a/go.mod']],
])('%s', async (keys, paths) => {
  expect(await pathsOf(keys)).toEqual(paths);
});

test('is a matrix with the key path', async () => {
  const tasks = await tasksOf(
    `t: { run: x, name: T, for-each: svc/*/, matrix: { go: [1, 2] }, max-parallel: 2, if: "matrix.path != 'svc/b'",
      working-directory: $MATRIX_PATH, inputs: /$MATRIX_PATH/*.go, outputs: /out/$MATRIX_GO/$MATRIX_PATH, cache: true }
all: { needs: t }`,
    FILES,
  );
  expect(tasks.all.needs).toEqual(['t/1/svc/a', 't/1/svc/b', 't/2/svc/a', 't/2/svc/b']);
  expect(tasks['t/2/svc/a']).toMatchObject({
    name: 'T (2, svc/a)',
    family: 't',
    directory: 'svc/a',
    env: { MATRIX_GO: '2', MATRIX_PATH: 'svc/a' },
    inputs: ['/svc/a/*.go'],
    outputs: ['/out/2/svc/a'],
    limits: [{ name: 't', size: 2 }],
  });
  const scope = { env: {}, status: { success: true } };
  expect(tasks.all.needs.map((id) => tasks[id].condition.holds(scope))).toEqual([true, false, true, false]);
});

test('a file name in inputs matches that file alone, whatever it holds', async () => {
  const names = [
    '[id].js',
    'i.js',
    '!a.js',
    '*.js',
    '{a,b}.js',
    'a.js',
    '@(a).js',
    '(shop)/[...x]/p.js',
    '$MATRIX_X',
    'a b',
    'a,b',
    '~/a',
    ' a',
  ];
  const tasks = Object.values(
    await tasksOf("t: { run: x, for-each: '**', inputs: $MATRIX_PATH }", filesOf(...names)),
  );
  const { root } = await FILES.files();
  const matched = ({ inputs }) =>
    names.filter((name) => new Globs(root, inputs, root).matches(`${root}/${name}`));
  expect(tasks.map(matched)).toEqual(names.toSorted().map((name) => [name]));
});

describe('with packages', () => {
  const options = {
    ...workspaceOf({ core: {}, types: { needs: 'core' }, app: { needs: 'types' } }),
    ...filesOf('packages/core/a.test.js', 'packages/core/b.test.js', 'packages/app/src/c.test.js'),
  };
  const graph = `build: { packages: '*' }
test: { packages: '*', for-each: '**/*.test.js', needs: [build, ^test] }
after: { packages: [app, types], run: x, needs: 'te*' }`;

  test('each has its own files, and one without a match passes on its needs', async () => {
    expect(await needsOf(graph, options)).toEqual({
      'core#build': '',
      'types#build': '',
      'app#build': '',
      'core#test/a.test.js': 'core#build',
      'core#test/b.test.js': 'core#build',
      'app#test/src/c.test.js': 'app#build types#build core#test/a.test.js core#test/b.test.js',
      'types#after': 'types#build core#test/a.test.js core#test/b.test.js',
      'app#after': 'app#test/src/c.test.js',
    });
  });

  test("one package's members can be named together", async () => {
    const tasks = await tasksOf(graph, { ...options, targets: 'core#test' });
    expect(Object.keys(tasks)).toEqual(['core#build', 'core#test/a.test.js', 'core#test/b.test.js']);
    expect(tasks['core#test/a.test.js']).toMatchObject({
      script: 'test',
      directory: 'packages/core',
      env: { DAGRUN_PACKAGE: 'core', MATRIX_PATH: 'a.test.js' },
    });
  });
});

const noMatch = (at, glob) =>
  `${at} "for-each" has no match for "${glob}". A glob for folders ends in "/", and ignored or excluded files do not count.`;
refuses([
  ['a: { run: x, for-each: src }', noMatch('1:24', 'src')],
  ['a: { run: x, for-each: [a.js, scr/*] }', noMatch('1:31', 'scr/*')],
  ["a: { run: x, for-each: [src/*, '!src'] }", noMatch('1:25', 'src/*')],
  ['a: { run: x, for-each: $MATRIX_D/*, matrix: { d: [src, lib] } }', noMatch('1:24', 'lib/*')],
  ["a: { run: x, for-each: a.js, packages: '*' }", noMatch('1:24', 'a.js')],
  ["a: { run: x, for-each: '!a.js' }", '1:24 "for-each" needs a glob, such as tests/*.js or services/*/.'],
  [
    'a: { run: x, for-each: a.js, matrix: { path: 1 } }',
    '1:14 "for-each" sets MATRIX_PATH, so the matrix cannot have the key "path". Rename that key.',
  ],
  ['a: { run: x, for-each: a.js, if: matrix.file }', '1:34 The matrix of "a" has no key "file".'],
]);

test('has the limit of a matrix', async () => {
  const files = filesOf(...Array.from({ length: 5001 }, (_, index) => `f${index}`));
  expect(await mistakes("a: { run: x, for-each: '*', matrix: { n: [1, 2] } }", files)).toEqual([
    '1:14 "for-each" makes more than the limit of 10,000 tasks.',
  ]);
});
