import * as fc from 'fast-check';
import { stringify } from 'yaml';
import { plainTask } from '../../src/graph/model';
import { EVERY_KEY, load, needsOf, tasksOf, workspaceOf } from './support';

const CLEAN = 'a: echo a\nb:\n  needs: a\n  run: |\n    one\n    two\n';

test.each([
  ['a list', '- id: a\n  run: echo a\n- { id: b, needs: [a], run: "one\\ntwo\\n" }'],
  [
    'JSON',
    '{\n\t"$schema": "./schema.json",\n\t"a": {"run": "echo a"},\n\t"b": {"needs": ["a"], "run": "one\\ntwo\\n"}\n}',
  ],
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['CR', CLEAN.replaceAll('\n', '\r')],
  ['a byte-order mark and an indent', `\uFEFF${CLEAN.replace(/^(?=.)/gm, '    ')}`],
  ['an indented first line', `# pasted\n   ${CLEAN}`],
  ['comments and markers', `---\n# first\n${CLEAN.replace('echo a', "echo a # it's a")}\n# last\n...\n`],
  ['a template', '.t: &t { needs: a, run: other }\na: echo a\nb: { run: "one\\ntwo\\n", <<: *t }'],
  ['empty keys', `${CLEAN}  env:\n  lock:\n  cancels: ''\n`],
  ['a repeated need', CLEAN.replace('needs: a', "needs: [a, a, 'a*']")],
])('%s changes nothing', async (_, text) => {
  expect(await tasksOf(text)).toEqual({
    a: { ...plainTask('a'), run: 'echo a' },
    b: { ...plainTask('b'), needs: ['a'], run: 'one\ntwo\n' },
  });
});

test('scalars keep the text that was typed', async () => {
  const tasks = await tasksOf(
    '1.10: true\n1.1: null\n007: { needs: 1.10, run: 0x1F, name: no, env: { V: 3.10, E: , N: ~ } }',
  );
  expect(tasks['1.10'].run).toBe('true');
  expect(tasks['1.1'].run).toBe('null');
  expect(tasks['007']).toMatchObject({
    needs: ['1.10'],
    run: '0x1F',
    name: 'no',
    env: { V: '3.10', E: '', N: '~' },
  });
});

test('ids may be in any script, or name what every object has', async () => {
  const { graph } = await load(
    '__proto__: x\nconstructor: { needs: __proto__, run: x, env: { __proto__: v } }\n构建: { needs: constructor }',
  );
  expect(graph.tasks.map(({ id, needs }) => [id, needs])).toEqual([
    ['__proto__', []],
    ['constructor', ['__proto__']],
    ['构建', ['constructor']],
  ]);
  expect(Object.entries(graph.get('constructor').env)).toEqual([['__proto__', 'v']]);
});

test('a task may be called tasks, steps or env', async () => {
  expect(await needsOf('tasks: x\nsteps: { needs: tasks }\nenv: { run: env }')).toEqual({
    tasks: '',
    steps: 'tasks',
    env: '',
  });
});

test('of several merged templates the first wins, and own keys win over all', async () => {
  const { a } = await tasksOf(
    '.x: &x { name: x, run: x }\n.y: &y { name: y, run: y, shell: sh }\na: { run: own, <<: [*x, *y] }',
  );
  expect(a).toMatchObject({ name: 'x', run: 'own', shell: 'sh' });
});

test('a pattern in needs matches every task but the one that has it', async () => {
  expect(await needsOf("t1: x\nt2: x\nu: x\nt-all: { needs: 't*' }\nend: { needs: '*' }")).toMatchObject({
    't-all': 't1 t2',
    end: 't1 t2 u t-all',
  });
});

test('every key reaches the task', async () => {
  const tasks = await tasksOf(EVERY_KEY, workspaceOf({ lib: {} }));
  const task = (id, fields) => expect(tasks[id]).toEqual({ ...plainTask(id), ...fields });
  task('install', { run: 'npm ci', inputs: ['package-lock.json'], onDemand: true, timeoutMs: 90_000 });
  task('db', {
    run: './db.sh',
    service: { probe: { kind: 'port', port: 5432 }, timeoutMs: 30_000 },
    memory: 1.5 * 2 ** 30,
    locks: ['port'],
  });
  task('lib#build', {
    family: 'build',
    package: 'lib',
    env: { DAGRUN_PACKAGE: 'lib' },
    directory: 'packages/lib',
    script: 'test',
    needs: ['install'],
    outputs: ['dist/**', '!dist/tmp'],
    cache: { upstream: 'outputs', ignoreEnv: ['A', 'B'], values: true },
  });
  task('test/22', {
    name: 'Tests (22)',
    family: 'test',
    needs: ['db'],
    run: 'npm test',
    shell: 'bash',
    directory: 'web',
    limits: [{ name: 'test', size: 2 }],
    env: {
      MATRIX_NODE: '22',
      V: '3.10',
      EMPTY: '',
      RESULT: expect.objectContaining({ source: 'needs.db.result', reads: ['db'] }),
    },
    priority: 1,
    timeoutMs: 90_000,
    continueOnError: true,
    condition: expect.objectContaining({ source: 'always()', checksStatus: true }),
    retry: { count: 2, delayMs: 500, backoff: 1.5 },
    cancels: ['watchdog'],
    weight: 2,
  });
  task('watchdog', { run: './dump.sh', delayMs: 600_000 });
  task('check', {
    run: 'xargs wc',
    stdin: ['list'],
    chunk: { lines: 20, timeMs: 1000, overlap: 2, parallel: 4 },
    rate: { count: 5, perMs: 1000 },
  });
});

test.each([
  ['retry: 2', { retry: { count: 2, delayMs: 0, backoff: 1 } }],
  ['retry: 0', {}],
  ["name: '', working-directory: ", {}],
  ['weight: 2.0', { weight: 2 }],
  ['cache: true', { cache: { upstream: 'sources', ignoreEnv: [], values: false } }],
  ['cache: false, service: False', {}],
  ['priority: low', { priority: -1 }],
  ['priority: -7', { priority: -7 }],
  ['inputs: []', { inputs: [] }],
  ["shell: 'perl -w {0}'", { shell: 'perl -w {0}' }],
  ['service: true', { service: { timeoutMs: 120_000 } }],
  [
    'service: true, ready: { log: a.*b }',
    { service: { probe: { kind: 'log', text: 'a.*b' }, timeoutMs: 120_000 } },
  ],
  [
    'service: true, ready: { run: true }',
    { service: { probe: { kind: 'run', script: 'true' }, timeoutMs: 120_000 } },
  ],
])('reads %s', async (keys, fields) => {
  expect((await tasksOf(`a: { run: x, ${keys} }`)).a).toEqual({ ...plainTask('a'), run: 'x', ...fields });
});

test('a level is one more than that of the deepest need', async () => {
  const needs = {
    1: [],
    6: [],
    2: [1],
    3: [1],
    4: [2],
    5: [3, 9],
    7: [5],
    8: [6, 7],
    9: [6],
    10: [6],
    11: [9],
    12: [10],
    13: [4, 10],
    14: [11, 12],
  };
  const { graph } = await load(
    Object.entries(needs)
      .map(([id, list]) => `${id}: { name: 任务${id}, needs: [${list}], run: x }`)
      .join('\n'),
  );
  const levels = [1, 2, 3, 4, 5].map((level) =>
    graph.tasks
      .filter(({ id }) => graph.level(id) === level)
      .map(({ id }) => id)
      .join(),
  );
  expect(levels).toEqual(['1,6', '2,3,9,10', '4,5,11,12', '7,13,14', '8']);
});

test('a long chain needs no deep stack', async () => {
  const lines = Array.from({ length: 20_000 }, (_, index) => `t${index}: { needs: t${index + 1} }`);
  const { graph } = await load(`${lines.join('\n')}\nt20000: x`, { targets: 't0' });
  expect(graph.level('t0')).toBe(20_001);
});

test('every spelling of a graph gives the same tasks', async () => {
  const id = fc.oneof(
    fc.stringMatching(/^[a-z0-9é构_@#][a-z0-9:/.#-]{0,3}$/),
    fc.constantFrom('true', 'null', '1.10', '010', 'toString'),
  );
  const run = fc
    .string({ unit: fc.constantFrom(...'ab :#"\'\\\n[{*!&-é'), minLength: 1 })
    .filter((text) => text.trim() !== '');
  const graphs = fc.uniqueArray(fc.record({ id, run, picks: fc.array(fc.nat(), { maxLength: 3 }) }), {
    selector: (task) => task.id,
    minLength: 1,
  });
  const property = fc.property(graphs, async (random) => {
    const tasks = random.map(({ id, run, picks }, index) => ({
      id,
      run,
      needs: index === 0 ? [] : [...new Set(picks.map((pick) => random[pick % index].id))],
    }));
    const short = new Map(
      tasks.map(({ id, run, needs }) => [
        id,
        needs.length === 0 ? run : { run, needs: needs.length === 1 ? needs[0] : needs },
      ]),
    );
    const spellings = [
      JSON.stringify(tasks),
      stringify(tasks),
      stringify(short),
      stringify(short, { collectionStyle: 'flow', defaultStringType: 'QUOTE_DOUBLE' }),
      `\uFEFF${stringify(short).replaceAll('\n', '\r\n')}`,
    ];
    for (const text of spellings)
      expect((await load(text)).graph.tasks).toEqual(
        tasks.map((task) => ({ ...plainTask(task.id), ...task })),
      );
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

test.each(['null', '~', 'NULL'])('%s in place of a list or a mapping is none', async (none) => {
  const keys = ['needs', 'cancels', 'stdin', 'lock', 'outputs', 'env'].map((key) => `${key}: ${none}`);
  const tasks = await tasksOf(`a: { run: x, ${keys.join(', ')}, matrix: { n: 1, include: ${none} } }`);
  expect(tasks['a/1']).toMatchObject({ needs: [], cancels: [], stdin: [], locks: [], outputs: [] });
});
