import { workspaceOf } from '../graph/support';
import { splitOf } from './support';

describe('balance', () => {
  test('goes by measured time, not by the number of tasks', async () => {
    const seconds = { a: 1, b: 1, c: 1, d: 3 };
    expect((await splitOf('{ a: x, b: x, c: x, d: x }', { seconds })).targets).toEqual(['a b c', 'd']);
  });

  test('goes by the number of tasks until they are measured', async () => {
    const { legs } = await splitOf('t: { run: x, matrix: { n: [1, 2, 3, 4, 5, 6] } }', { shards: 3 });
    expect(legs.map(({ tasks }) => tasks.length)).toEqual([2, 2, 2]);
  });

  test('counts the slots that a task takes', async () => {
    const graph = '{ big: { run: x, weight: 4 }, a: x, b: x, c: x, d: x }';
    const seconds = { big: 10, a: 10, b: 10, c: 10, d: 10 };
    expect(await splitOf(graph, { seconds, slots: 4 })).toMatchObject({
      targets: ['a b c d', 'big'],
      slowest: 10,
    });
  });

  const TWO_BUILDS = `
    a: x
    b: x
    a1: { needs: a, run: x }
    b1: { needs: b, run: x }
    b2: { needs: b, run: x }
    a2: { needs: a, run: x }`;
  const seconds = { a: 50, b: 50, a1: 10, a2: 10, b1: 1, b2: 1 };

  test('does not repeat a costly prerequisite', async () => {
    expect(await splitOf(TWO_BUILDS, { seconds })).toMatchObject({
      targets: ['a1 a2', 'b1 b2'],
      slowest: 70,
    });
  });

  test('repeats one that the cache has', async () => {
    expect((await splitOf(TWO_BUILDS, { seconds, hits: ['a', 'b'] })).slowest).toBe(11);
  });

  test('repeats one that everything needs, however long it takes', async () => {
    const graph = '{ install: x, t: { needs: install, run: x, matrix: { n: [1, 2, 3] } } }';
    const { selections } = await splitOf(graph, { shards: 3, seconds: { install: 600, 't/1': 1, 't/2': 1 } });
    expect(selections).toEqual(['install t/1', 'install t/2', 'install t/3']);
  });

  test('makes no leg without a task, or only to restore results', async () => {
    const graph = '{ a: x, b: x, c: x }';
    expect((await splitOf(graph, { shards: 256 })).targets).toEqual(['a', 'b', 'c']);
    expect((await splitOf(graph, { shards: 3, hits: ['a'] })).legs).toHaveLength(2);
    expect((await splitOf(graph, { shards: 3, hits: ['a', 'b', 'c'] })).targets).toEqual(['a b c']);
  });
});

describe('what stays together', () => {
  const selectionsOf = async (graph) => (await splitOf(graph, { shards: 8 })).selections;

  test("a lock's holders, and all that needs them", async () => {
    const graph = `
      a: { run: x, lock: db }
      b: { run: x, lock: [db, port] }
      c: { run: x, lock: port }
      after: { needs: a, run: x }
      free: x`;
    expect(await splitOf(graph, { shards: 8 })).toMatchObject({
      selections: ['a b c after', 'free'],
      notices: [expect.stringMatching(/^The lock "(db|port)" keeps 80% of the work in one leg\.$/)],
    });
  });

  test('a task with a lock is never repeated', async () => {
    const graph =
      '{ migrate: { run: x, lock: db }, a: { needs: migrate, run: x }, b: { needs: migrate, run: x } }';
    expect(await selectionsOf(graph)).toEqual(['migrate a b']);
  });

  test('the members of a max-parallel, unless it has room for all', async () => {
    const graph = (size) => `t: { run: x, matrix: { n: [1, 2, 3] }, max-parallel: ${size} }`;
    expect(await selectionsOf(graph(2))).toEqual(['t/1 t/2 t/3']);
    expect(await selectionsOf(graph(3))).toEqual(['t/1', 't/2', 't/3']);
  });

  test("a stream's readers, though a plain pipeline can be repeated", async () => {
    expect(await selectionsOf('{ p: x, a: { stdin: p, run: x }, b: { stdin: p, run: x } }')).toEqual([
      'p a b',
    ]);
    const pipeline = '{ p: x, c: { stdin: p, run: x }, t: { needs: c, run: x, matrix: { n: [1, 2] } } }';
    expect(await selectionsOf(pipeline)).toEqual(['p c t/1', 'p c t/2']);
  });

  test('each leg starts its own service, unless that has a lock', async () => {
    const graph = (lock) =>
      `{ db: { run: x, service: true${lock} }, t: { needs: db, run: x, matrix: { n: [1, 2] } } }`;
    expect(await selectionsOf(graph(''))).toEqual(['db t/1', 'db t/2']);
    expect(await selectionsOf(graph(', lock: staging'))).toEqual(['db t/1 t/2']);
  });

  test('a watchdog and what cancels it', async () => {
    const graph = '{ test: { run: x, cancels: dog }, dog: { delay: 10m, run: x }, lint: x }';
    expect(await selectionsOf(graph)).toEqual(['lint', 'test dog']);
  });

  test("a prerequisite's watchdog does not defeat the split", async () => {
    const graph = `
      build: { run: x, cancels: dog }
      dog: { delay: 10m, run: x }
      t: { needs: build, run: x, matrix: { n: [1, 2] } }`;
    expect(await selectionsOf(graph)).toEqual([
      expect.stringMatching(/^build dog t\/\d$/),
      expect.stringMatching(/^build t\/\d$/),
    ]);
  });
});

describe('targets', () => {
  const TESTS = 'test: { run: x, matrix: { n: [1, 2] } }\n';

  test('a join that needs everything does not defeat the split', async () => {
    const graph = `${TESTS}all: { needs: test }\nci: { needs: all, if: always() }`;
    const { targets, leftOut } = await splitOf(graph, { targets: 'ci' });
    expect(targets).toEqual(['test/1', 'test/2']);
    expect([...leftOut.keys()]).toEqual(['all', 'ci']);
    expect((await splitOf(graph, { shards: 1 })).targets).toEqual(['ci']);
  });

  test.each(['', ', if: always()'])(
    'a script that needs everything runs once, with advice%s',
    async (keys) => {
      const graph = `${TESTS}deploy: { needs: test, run: x${keys} }`;
      expect(await splitOf(graph, { seconds: { deploy: 1, 'test/1': 9, 'test/2': 9 } })).toMatchObject({
        selections: ['test/1 test/2 deploy'],
        notices: [expect.stringContaining('add "!deploy" to "targets"')],
      });
      expect(await splitOf(graph, { targets: '!deploy' })).toMatchObject({
        selections: ['test/1', 'test/2'],
        notices: [],
      });
    },
  );

  test('so do several such scripts, but a long chain gets no advice', async () => {
    const graph = `${TESTS}deploy: { needs: test, run: x }\nnotify: { needs: test, run: x }`;
    const seconds = { deploy: 2, notify: 1, 'test/1': 90, 'test/2': 90 };
    expect((await splitOf(graph, { seconds })).notices).toEqual([
      expect.stringMatching(/^"deploy" needs 99% of the work, and other tasks need much of it too\./),
    ]);
    expect((await splitOf('{ a: x, b: { needs: a, run: x } }')).notices).toEqual([]);
  });

  const ON_DEMAND = `
    install: { run: x, on-demand: true }
    a: { needs: install, run: x }
    b: { needs: install, run: x }
    setup: x
    docs: { needs: setup, run: x, on-demand: true }`;

  test('never wake an on-demand task', async () => {
    const { targets, leftOut } = await splitOf(ON_DEMAND, { shards: 3 });
    expect(targets).toEqual(['a', 'b', 'setup']);
    expect([...leftOut]).toEqual([['docs', 'on demand, and nothing needs it']]);
  });

  test('name an on-demand task again if the plan was asked for it', async () => {
    expect((await splitOf(ON_DEMAND, { targets: 'install a b' })).targets).toEqual([
      'install a',
      'install b',
    ]);
  });

  test('leave out a skipped task, but not what it needs', async () => {
    const graph = '{ a: x, b: { needs: a, run: x }, c: x }';
    expect((await splitOf(graph, { skip: 'b' })).targets).toEqual(['a', 'c']);
    expect((await splitOf(graph, { skip: '*' })).legs).toEqual([]);
  });

  test('leave out the watchdog of a task that will not run', async () => {
    const graph = `
      e2e: { run: x, on-demand: true, cancels: dog }
      dog: { delay: 10m, run: x }
      lint: x
      page: { needs: dog, run: x`;
    expect((await splitOf(`${graph} }`)).selections).toEqual(['lint']);
    expect((await splitOf(`${graph}, if: always() }`)).problem).toBe(
      '"dog" is called off by "e2e", which does not run, and in a leg it would run instead. Add "!dog" to "targets".',
    );
  });

  const PACKAGES = "{ build: { packages: '*', needs: ^build }, test: { packages: '*', needs: build } }";

  test('carry the affected packages, with what they need from others', async () => {
    const workspace = workspaceOf({ core: {}, ui: { needs: 'core' }, api: { needs: 'core' }, docs: {} });
    const splitFor = (...names) => splitOf(PACKAGES, { ...workspace, affected: async () => new Set(names) });
    expect((await splitFor('ui', 'api')).selections).toEqual([
      'core#build api#build api#test',
      'core#build ui#build ui#test',
    ]);
    expect((await splitFor()).legs).toEqual([]);
  });

  test('hold any id', async () => {
    const { selections } = await splitOf(PACKAGES, workspaceOf({ 'my app': {}, 'a,b': {} }));
    expect(selections).toEqual(['a,b#build a,b#test', 'my app#build my app#test']);
    const odd = await splitOf(`{ '[1]': x, 1.10: x, 部署: x, '"q"': x }`, { shards: 4 });
    expect(odd.selections).toEqual(['"q"', '1.10', '[1]', '部署']);
  });
});
