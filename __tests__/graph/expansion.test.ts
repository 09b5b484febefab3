import { needsOf, tasksOf } from './support';

const variables = async (matrix) =>
  Object.values(await tasksOf(`t:\n  run: x\n  matrix: ${matrix}`)).map(
    ({ id, env }) =>
      `${id} ${Object.entries(env)
        .map(([name, value]) => `${name.replace('MATRIX_', '')}=${value}`)
        .join(' ')}`,
  );

describe('a matrix', () => {
  test('varies its last key fastest, and keeps values as typed', async () => {
    expect(await variables('{ python-version: [3.9, 3.10], os: [a, b], one: x }')).toEqual([
      't/3.9/a/x PYTHON_VERSION=3.9 OS=a ONE=x',
      't/3.9/b/x PYTHON_VERSION=3.9 OS=b ONE=x',
      't/3.10/a/x PYTHON_VERSION=3.10 OS=a ONE=x',
      't/3.10/b/x PYTHON_VERSION=3.10 OS=b ONE=x',
    ]);
  });

  test('include extends the combinations that it fits, and never one that it added', async () => {
    const include =
      '[{ log: quiet }, { log: loud, db: pg }, { os: arm, cpu: 2 }, { os: wasm }, { os: wasm, db: pg }]';
    expect(await variables(`{ os: [arm, x64], db: [pg, my], include: ${include} }`)).toEqual([
      't/arm/pg OS=arm DB=pg LOG=loud CPU=2',
      't/arm/my OS=arm DB=my LOG=quiet CPU=2',
      't/x64/pg OS=x64 DB=pg LOG=loud',
      't/x64/my OS=x64 DB=my LOG=quiet',
      't/wasm OS=wasm',
      't/wasm/pg OS=wasm DB=pg',
    ]);
  });

  test('exclude matches in part, and include can bring a combination back', async () => {
    expect(await variables('{ a: [1, 2], b: [x, y], exclude: { a: 1 }, include: { b: y, a: 1 } }')).toEqual([
      't/2/x A=2 B=x',
      't/2/y A=2 B=y',
      't/1/y A=1 B=y',
    ]);
  });

  test('may be only includes', async () => {
    expect(await variables('{ include: [{ a: 1 }, { a: 2, b: x }] }')).toEqual(['t/1 A=1', 't/2/x A=2 B=x']);
  });

  test('gives a mapping as JSON, and excludes by part of it', async () => {
    expect(
      await variables('{ c: [{ v: 3.10, on: true }, { v: 4, on: false }], exclude: [{ c: { v: 4 } }] }'),
    ).toEqual(['t/3.10/true C={"v":"3.10","on":true}']);
  });

  test('makes ids that are unique and can be targets', async () => {
    const text = "t: { run: x, matrix: { v: ['a b', 'a,b', 'a*b', a-b~2, ''] } }";
    const ids = Object.keys(await tasksOf(text));
    expect(ids).toEqual(['t/a-b', 't/a-b~2', 't/a-b~3', 't/a-b~2~2', 't/']);
    for (const id of ids) expect(Object.keys(await tasksOf(text, { targets: id }))).toEqual([id]);
  });

  test('stands for its members in needs, stdin and cancels', async () => {
    const tasks = await tasksOf(
      'm: { run: x, matrix: { n: [1, 2] }, cancels: m }\na: { needs: m }\nb: { run: x, stdin: m }\nc: { needs: m/2, cancels: m }',
    );
    expect([tasks.a.needs, tasks.b.stdin, tasks.c.cancels]).toEqual(Array(3).fill(['m/1', 'm/2']));
    expect([tasks.c.needs, tasks['m/1'].cancels]).toEqual([['m/2'], ['m/2']]);
  });

  test('does not need its own members through a pattern', async () => {
    expect(await needsOf("t0: x\nt: { needs: 't*', run: x, matrix: { n: [1, 2] } }")).toEqual({
      t0: '',
      't/1': 't0',
      't/2': 't0',
    });
  });
});

describe('a group', () => {
  test('runs in order or side by side, nested', async () => {
    const text =
      'all:\n  serial:\n    both:\n      parallel:\n        pair: { serial: { s1: x, s2: x } }\n        s3: x\n    s4: x\nend: { needs: pair }';
    expect(await needsOf(text)).toEqual({ s1: '', s2: 's1', s3: '', s4: 's2 s3', end: 's1 s2' });
  });

  test('orders whole matrices and nested groups', async () => {
    const text =
      'g:\n  serial:\n    - { id: m, run: x, matrix: { n: [1, 2] } }\n    - { id: p, parallel: { a: x, b: x } }\n    - { id: z, run: x }';
    expect(await needsOf(text)).toEqual({ 'm/1': '', 'm/2': '', a: 'm/1 m/2', b: 'm/1 m/2', z: 'a b' });
  });

  test('hands its settings to its members, whose own win', async () => {
    const { a, 'b/1': b } = await tasksOf(`
first: x
second: x
g:
  needs: first
  env: { A: group, B: group }
  shell: sh
  working-directory: outer
  max-parallel: 3
  parallel:
    a: x
    b: { run: x, needs: second, env: { B: own }, shell: bash, working-directory: inner, matrix: { n: 1 }, max-parallel: 1 }`);
    const limit = { name: 'g', size: 3 };
    expect(a).toMatchObject({
      needs: ['first'],
      env: { A: 'group', B: 'group' },
      shell: 'sh',
      directory: 'outer',
      limits: [limit],
    });
    expect(b).toMatchObject({
      needs: ['first', 'second'],
      env: { A: 'group', B: 'own' },
      shell: 'bash',
      directory: 'inner',
      limits: [limit, { name: 'b', size: 1 }],
    });
  });

  test('does not need its own members through a pattern', async () => {
    expect(await needsOf("a: x\ng: { needs: '*', parallel: { b: x, c: x } }")).toEqual({
      a: '',
      b: 'a',
      c: 'a',
    });
  });
});
