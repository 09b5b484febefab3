// What every store has to do.
import { groupOf, nodeOf } from '../../../src/cache/key/node';
import { Disk, findAll, made, recordOf, restore, run, Service, textIn } from './support';

describe.each([
  ['the local store', Disk, 16],
  ['the Actions cache', Service, 8],
])('%s', (_, Place, recordsKept) => {
  let place;
  beforeEach(() => {
    place = new Place();
  });
  afterEach(() => jest.restoreAllMocks());
  const inputsOf = (records) => records.map(({ inputs }) => inputs.fields[0][1].fields[0][1]);

  test.each([0, 300])('gives back the record, result and bundle (%d more files)', async (more) => {
    const values = { outputs: { name: 'a\nb' }, env: {}, path: ['bin'] };
    const options = {
      more,
      install: 'lock',
      root: '/checkout',
      input: 'odd "\n\u2028\ud800 text',
      text: 'data',
    };
    const task = made('__proto__', { ...options, sharesValues: true, result: { values, removed: ['old'] } });
    await run(place.open(), [made('other'), task]);
    const [stored, ...others] = await findAll(place.open().store, task.record);
    const plain = (value) =>
      JSON.stringify(value, ['task', 'root', 'key', 'inputs', 'installs', 'kind', 'digest', 'fields']);
    expect(plain(stored.record)).toBe(plain(task.record));
    expect([await stored.result(), textIn(await stored.bundle()), others]).toEqual([task.result, 'data', []]);
  });

  test('keeps a result with no files', async () => {
    const task = made('a', { text: '', result: { files: [] } });
    expect([await run(place.open(), [task]), await run(place.open(), [task])]).toEqual([['a'], []]);
  });

  test('finds by task and first key, newest first, and keeps a limited number', async () => {
    const inputs = Array.from({ length: recordsKept + 2 }, (_, n) => `v${n}`);
    for (const input of inputs) await run(place.open(), [made('a', { input })]);
    await run(place.open(), [made('b')]);
    const { store } = place.open();
    const found = (await findAll(store, recordOf('a'))).map(({ record }) => record);
    expect(inputsOf(found)).toEqual(inputs.slice(2).reverse());
    expect(await findAll(store, recordOf('a', { key: 'other' }))).toEqual([]);
  });

  test('gives recent records whatever their keys', async () => {
    for (const name of ['x', 'y']) await run(place.open(), [made('a', { key: name, input: name })]);
    const { store } = place.open();
    expect([inputsOf(await store.recent('a')), await store.recent('b')]).toEqual([['y', 'x'], []]);
  });

  test('a newer record replaces one with the same key and inputs', async () => {
    for (const text of ['old', 'new']) await run(place.open(), [made('a', { text })]);
    const found = await findAll(place.open().store, recordOf('a'));
    expect(await Promise.all(found.map(async (each) => textIn(await each.bundle())))).toEqual(['new']);
  });

  test('an updated record keeps its result', async () => {
    const task = made('a', { install: 'old', more: 300 });
    await run(place.open(), [task]);
    const { store } = place.open();
    const hit = await restore(store, task);
    const installs = [groupOf({ install: 'new' }), ...hit.record.installs];
    await store.save([{ ...hit, record: { ...hit.record, installs }, use: 'updated' }]);
    const { record } = await restore(place.open().store, task);
    expect(record.installs.map(({ fields }) => fields[0][1])).toEqual(['new', 'old']);
  });

  test('a fully cached run writes nothing', async () => {
    await run(place.open(), [made('a'), made('b')]);
    const before = place.state;
    expect([await run(place.open(), [made('a'), made('b')]), place.state]).toEqual([[], before]);
  });

  test('a hit in another store is not saved, since only the run that made it knew what was masked', async () => {
    const other = new Disk();
    await run(other.open(), [made('a')]);
    const hit = await restore(other.open().store, made('a'));
    await place.open().store.save([hit, { ...hit, use: 'updated' }]);
    expect(place.state).toEqual([]);
  });

  test('drops what has not been used for a month', async () => {
    await run(place.open(), [made('a'), made('b')]);
    jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 31 * 24 * 3_600_000);
    await run(place.open(), [made('a'), made('c')]);
    expect(await run(place.open(), [made('a'), made('b')])).toEqual(['b']);
  });

  test('a chain of 20,000 nodes that all records share is stored once', async () => {
    const chain = [groupOf({})];
    while (chain.length < 20_000) chain.push(nodeOf('ancestors', [['need', chain.at(-1)]]));
    const tasks = chain.slice(-200).map((inputs, n) => made(`t${n}`, { inputs, text: '' }));
    await run(place.open(), tasks);
    await run(place.open(), [made('later')]);
    let depth = 0;
    for (let node = (await place.open().store.recent('t199'))[0].inputs; node; node = node.fields[0]?.[1])
      depth++;
    expect(depth).toBe(20_000);
    place.damage('index', (data) => expect(data.length).toBeLessThan(1_500_000));
  });

  test('the index stays small, however many files a task writes', async () => {
    await run(place.open(), [made('a', { more: 300 })]);
    expect.assertions(1);
    place.damage('index', (data) => expect(data.length).toBeLessThan(1000));
  });

  describe.each([
    ['cut short', (data) => data.subarray(0, -2)],
    ['altered', (data) => Buffer.concat([data.subarray(0, -1), Buffer.from('?')])],
    ['gone', () => undefined],
  ])('what is %s is a miss, and is replaced', (_, change) => {
    test.each(['index', 'bundle', 'result'])('%s', async (kind) => {
      const tasks = [made('a', { more: kind === 'result' ? 300 : 0 })];
      await run(place.open(), tasks);
      place.damage(kind, change);
      expect([await run(place.open(), tasks), await run(place.open(), tasks)]).toEqual([['a'], []]);
    });
  });

  test('an index of another format is a miss', async () => {
    await run(place.open(), [made('a')]);
    place.damage('index', (data) => Buffer.from(data.toString().replace('v2', 'v3')));
    expect(await run(place.open(), [made('a')])).toEqual(['a']);
  });

  test('runs that end at the same moment lose nothing', async () => {
    const tasks = ['a', 'b', 'c'].map((id) => made(id));
    await Promise.all(tasks.map((task) => run(place.open(), [task])));
    expect(await run(place.open(), tasks)).toEqual([]);
  });
});
