import { mistakes, refuses, workspaceOf } from '../support';

describe('outputs that overlap', () => {
  test.each([
    ['dist', 'dist/a.js', true],
    ['dist/**/*.js', 'dist/esm/**', true],
    ["'dist/*.{js,map}'", 'dist/*.map', true],
    ["'**/dist'", './web/../app/dist/', true],
    ['/dist', 'dist/a.js', true],
    ['dist', 'dist-types', false],
    ['dist/**/*.js', 'dist/**/*.d.ts', false],
    ['dist/**/*.js', 'dist/index.d.ts', false],
    ["[dist/**, '!dist/types/**']", 'dist/types/**', false],
    ["[dist, '!dist/**/*.d.ts']", 'dist/**/*.d.ts', false],
  ])('%s and %s: %s', async (first, second, overlap) => {
    const graph = (cached, needs = '[]', more = '') =>
      `a: { run: x, outputs: ${first}, cache: ${cached === 'a'} }\nb: { run: x, needs: ${needs}, outputs: ${second}, cache: ${cached === 'b'} }${more}`;
    const graphs = [
      graph('a'),
      graph('b'),
      graph('neither'),
      graph('a', 'a'),
      graph('b', 'c', '\nc: { needs: a }'),
    ];
    const counts = await Promise.all(graphs.map(async (text) => (await mistakes(text)).length));
    expect(counts).toEqual([Number(overlap), Number(overlap), 0, 0, 0]);
  });

  test.each([
    [{}, 0],
    [{ targets: 'b' }, 0],
    [{ targets: '*' }, 0],
    [{ targets: 'a b' }, 1],
    [{ targets: 'a b', skip: 'a' }, 0],
  ])('matter only if both tasks can run: %j', async (options, count) => {
    const graph = 'a: { run: x, outputs: dist, cache: true }\nb: { run: x, outputs: dist, on-demand: true }';
    expect(await mistakes(graph, options)).toHaveLength(count);
  });

  test.each([
    ['dist/**', 'dist/types/**', "'!dist/types/**'", 'build'],
    ['dist/**/*.d.ts', 'dist', "'!dist/**/*.d.ts'", 'types'],
  ])('%s and %s are mended as the message says', async (build, types, exclusion, wider) => {
    const check = (outputs, needs = '[]') =>
      mistakes(
        `build: { packages: '*', run: x, outputs: [${outputs.build}], cache: true }\ntypes: { packages: '*', run: x, needs: ${needs}, outputs: [${outputs.types}] }`,
        workspaceOf({ a: {}, b: {} }),
      );
    const outputs = { build, types };
    expect(await check(outputs)).toEqual([
      expect.stringContaining(
        `Add "build" to the "needs" of "types", or ${exclusion} to the "outputs" of "${wider}".`,
      ),
    ]);
    expect(await check(outputs, 'build')).toEqual([]);
    expect(await check({ ...outputs, [wider]: `${outputs[wider]}, ${exclusion}` })).toEqual([]);
  });

  test('between packages are accepted once they are ordered', async () => {
    const check = (needs) =>
      mistakes(
        `build: { packages: '*', needs: ${needs}, outputs: /dist, cache: true }`,
        workspaceOf({ a: {}, b: { needs: 'a' } }),
      );
    expect(await check('[]')).toEqual([expect.stringContaining('order them with "needs: ^build"')]);
    expect(await check('^build')).toEqual([]);
  });
});

describe('exclusions', () => {
  test.each([
    "inputs: '!/docs'",
    "inputs: [src, '!/docs', '!../x']",
    "inputs: ['!src/gen', src]",
    "inputs: [src, '!src/gen', src/gen/keep.js]",
    "outputs: '!.cache'",
    "outputs: [.next/**, '!.next/cache', dist]",
    "outputs: ['!.cache', '!/tmp']",
    "outputs: [dist, '!.cache']",
  ])('accepts %s', async (keys) => {
    expect(await mistakes(`build: { packages: '*', ${keys} }`, workspaceOf({ a: {} }))).toEqual([]);
  });

  refuses(
    [
      [
        "inputs: [a, '!src/gen', src/**]",
        '"src/**" after it matches those files again. Put the exclusion last.',
      ],
      ["inputs: [src, '! src/gen']", 'The glob "! src/gen" can match no path.'],
      ["inputs: '!'", 'The glob "!" can match no path.'],
      ["inputs: '![z-a]'", 'The glob "![z-a]" can match no path.'],
    ].map(([keys, message]) => [`a: { run: x, ${keys} }`, expect.stringContaining(message)]),
  );
});

test('a cached task needs no outputs, and its ancestors no inputs', async () => {
  expect(await mistakes('a: x\nb: { needs: a, run: x, cache: true }')).toEqual([]);
});
