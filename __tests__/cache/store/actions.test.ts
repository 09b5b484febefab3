import fs from 'node:fs';
import { groupOf, nodeOf } from '../../../src/cache/key/node';
import { NO_VALUES } from '../../../src/execute/values';
import { begin, findAll, made, restore, run, Service } from './support';

let service;
beforeEach(() => {
  service = new Service();
});
afterEach(() => jest.restoreAllMocks());

const job = (tasks, options) => run(service.open(options), tasks);
const many = (count, options) => Array.from({ length: count }, (_, n) => made(`t${n}`, options));
const count = (kinds, kind) => kinds.filter((each) => each === kind).length;

describe('sharing', () => {
  test("a pull request gets its own results and main's newer ones, and main gets none of its", async () => {
    const pullRequest = { refs: ['pull', 'main'] };
    const [a, b] = [made('a', { input: 'two' }), made('b', { input: 'two' })];
    await job([made('a'), made('b')]);
    expect(await job([a, made('b')], pullRequest)).toEqual(['a']);
    await job([made('a'), b]);
    expect([await job([a, b], pullRequest), await job([a, b])]).toEqual([[], ['a']]);
  });

  test("a job gets the results of every job before it, on its base's ref too", async () => {
    await job([made('a')], { job: 'one' });
    await job([made('b')], { job: 'two' });
    expect(await job([made('a'), made('b')], { job: 'three', refs: ['pull', 'main'] })).toEqual([]);
  });

  test('a miss downloads only the indexes that have another record with its first key, once each', async () => {
    await job(many(5, { input: 'two' }), { job: 'useful' });
    await job(many(5, { key: 'other' }), { job: 'unlike' });
    await job(many(5));
    await job([...many(5), made('extra')], { job: 'copy' });
    const { value, down } = await service.traffic(() => begin(service.open(), many(5, { input: 'three' })));
    expect([value.ran.length, down]).toEqual([5, ['index', 'directory', 'index']]);
    expect(service.downloads.at(-1)).toContain('useful');
  });

  test('jobs that end at the same moment are all found, after another has ended too', async () => {
    const tasks = many(8);
    const shards = await Promise.all(tasks.map((task, n) => begin(service.open({ job: `s${n}` }), [task])));
    await Promise.all(shards.map(({ save }) => save()));
    await job([made('other')], { job: 'other' });
    expect(await job(tasks, { job: 'all' })).toEqual([]);
  });

  test('a job whose upload is still under way is found once it has arrived', async () => {
    await job([made('a')], { job: 'slow' });
    for (const entry of service.entries) entry.pending = true;
    await job([made('b')], { job: 'quick' });
    for (const entry of service.entries) entry.pending = false;
    expect(await job([made('a'), made('b')], { job: 'all' })).toEqual([]);
  });

  test('an upload that was cut off does not block later jobs', async () => {
    await job([made('a')], { job: 'one' });
    await job([made('b')], { job: 'killed' });
    service.entries.at(-1).pending = true;
    await job([made('c')], { job: 'three' });
    expect(await job([made('a'), made('c')], { job: 'all' })).toEqual([]);
  });

  test('calls of one reusable workflow keep their own results, round after round', async () => {
    const calls = ['x', 'y', 'z'];
    const round = async (input) => {
      const tasksOf = (key) => [made('build', { key }), made('test', { key, input })];
      const begun = await Promise.all(calls.map((key) => begin(service.open(), tasksOf(key))));
      for (const { save } of begun) await save();
      return begun.flatMap(({ ran }) => ran);
    };
    await round('v0');
    for (let n = 1; n <= 10; n++) expect(await round(`v${n}`)).toEqual(['test', 'test', 'test']);
    expect(await round('v5')).toEqual([]);
    expect(
      service
        .of('directory')
        .at(-1)
        .data.toString()
        .match(/"index"/g),
    ).toHaveLength(calls.length);
  });

  test("another job's copy of a record is used if this job's pack is gone", async () => {
    const twin = await begin(service.open({ job: 'twin' }), [made('a')]);
    await job([made('a')]);
    await twin.save();
    service.of('pack')[0].pending = true;
    expect(await job([made('a')])).toEqual([]);
  });

  test('a job that may only write leaves results for other jobs', async () => {
    const { up } = await service.traffic(() => job([made('a')], { job: 'warm', readable: false }));
    expect([up, await job([made('a')])]).toEqual([['pack', 'index', 'directory'], []]);
  });
});

describe('limits', () => {
  test('500 tasks take three uploads, and two downloads', async () => {
    expect((await service.traffic(() => job(many(500)))).up).toEqual(['pack', 'index', 'directory']);
    expect(await service.traffic(() => job(many(500)))).toEqual({
      value: [],
      down: ['index', 'pack'],
      up: [],
    });
  });

  test('an updated record takes no pack, in either direction', async () => {
    await job([made('a', { more: 300 })]);
    const { down, up } = await service.traffic(async () => {
      const { store } = service.open();
      const [stored] = await findAll(store, made('a').record);
      const record = { ...stored.record, installs: [groupOf({ install: 'new' })] };
      await store.save([{ ...stored, record, use: 'updated', source: store }]);
    });
    expect([count(down, 'pack'), up]).toEqual([0, ['index', 'directory']]);
  });

  test('a large output has a pack to itself, and is not uploaded again while its contents stay the same', async () => {
    const text = 'x'.repeat(33 * 2 ** 20);
    const small = [made('a', { text: 'a' }), made('b', { text: 'b' })];
    await job([made('large', { text }), ...small]);
    await job([made('large', { text, key: 'new' }), ...small]);
    expect(
      service
        .of('pack')
        .map(({ data }) => data.length)
        .sort(),
    ).toEqual([2, text.length]);
  });

  test('however many runs change one task each, a run needs few packs', async () => {
    const tasks = many(16);
    await job(tasks);
    for (const at of tasks.keys()) {
      tasks[at] = made(`t${at}`, { input: 'new' });
      const { value, down } = await service.traffic(() => job(tasks));
      expect(value).toEqual([`t${at}`]);
      expect(count(down, 'pack')).toBeLessThanOrEqual(7);
    }
  });

  test('a new record does not count on a pack that is old enough to have been evicted', async () => {
    await job([made('a', { text: 'same' })]);
    service.of('pack')[0].pending = true;
    jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 8 * 24 * 3_600_000);
    const tasks = [made('a', { text: 'same', input: 'two' })];
    expect([await job(tasks), await job(tasks)]).toEqual([['a'], []]);
  });

  test('a read-only cache gives results, and takes none', async () => {
    await job([made('a')]);
    const { value, up } = await service.traffic(() => job([made('a'), made('b')], { writable: false }));
    expect([value, up]).toEqual([['b'], []]);
  });

  test('a pack that is refused, as at a rate limit, gets no index and no second try', async () => {
    const upload = jest.fn(async () => false);
    await job([made('a')], { upload });
    expect(upload.mock.calls.map(([key]) => key)).toEqual([expect.stringContaining('-pack-')]);
  });

  test('a programming error is not taken for a miss', async () => {
    const { store } = service.open({ download: () => Promise.reject(new TypeError('bug')) });
    await expect(restore(store, made('a'))).rejects.toThrow('bug');
  });

  test('downloads are private, and are removed', async () => {
    await job([made('a')]);
    service.scratch += '/later';
    const { store } = service.open();
    await restore(store, made('a'));
    const [folder] = fs.readdirSync(service.scratch);
    if (process.platform !== 'win32')
      expect(fs.statSync(`${service.scratch}/${folder}`).mode & 0o077).toBe(0);
    store.close();
    expect(fs.readdirSync(service.scratch)).toEqual([]);
  });
});

describe('what other people can read', () => {
  const TOKEN = 'long/random+token-5c1b7e9a';
  const PEM = '-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkq\nhkiG9w0BAQEFAASC\n-----END PRIVATE KEY-----';
  const secrets = [TOKEN, PEM, '{\n  "key": "c2VjcmV0LWtleQ"\n}', '4711', ' '];
  const writing = (name) => ({ values: { ...NO_VALUES, outputs: { name } } });
  const link = (name, content) => ({ files: [{ name, type: 'link', mode: 0, size: 0, content }] });
  const below = (name, value) => groupOf({ files: nodeOf('folder', [[name, value]]) });
  const guessable = { ...groupOf({}), guessable: true };

  test.each([
    ['writes values', { result: writing('plain') }, '"cache: {values: true}"'],
    ['writes a secret value', { result: writing(`x${TOKEN}`), sharesValues: true }, 'its result holds'],
    ['has a secret in a name', { result: link(TOKEN, 'x') }, 'its result holds'],
    ["has a secret in a link's target", { result: link('x', TOKEN) }, 'its result holds'],
    ['removed a file named by a secret', { result: { removed: [TOKEN] } }, 'its result holds'],
    [
      'has a secret across two pieces of a file',
      { text: 'x'.repeat(2 ** 20 - 9) + TOKEN },
      'its outputs hold',
    ],
    ['has a secret in base64', { text: btoa(`user:${TOKEN}!`) }, 'its outputs hold'],
    ['has a secret in a URL', { text: encodeURIComponent(TOKEN) }, 'its outputs hold'],
    ['has a key as JSON', { text: JSON.stringify([PEM]) }, 'its outputs hold'],
    ['has one line of a key', { text: 'hkiG9w0BAQEFAASC' }, 'its outputs hold'],
    ['read a path named by a secret', { inputs: below(TOKEN, 'x') }, 'its key holds a masked value'],
    ['has a secret in a field', { installs: [below('x', 'pin 4711')] }, 'its key holds a masked value'],
    ['has guessable inputs', { inputs: groupOf({ guessable }) }, 'found by guessing'],
    ['has a guessable install', { installs: [guessable] }, 'found by guessing'],
  ])('a task that %s stays out', async (_, options, reason) => {
    await job([made('a', options)], { secrets });
    expect([service.uploads, service.keptBack]).toEqual([[], [['a', expect.stringContaining(reason)]]]);
  });

  test('a task whose id holds a secret stays out, and the others go up', async () => {
    const tasks = [made(`t (${TOKEN})`, { text: '-' }), made('b')];
    await job(tasks, { secrets });
    expect(service.entries.map(({ key, data }) => key + data).join()).not.toContain(TOKEN);
    expect(await job(tasks)).toEqual([`t (${TOKEN})`]);
  });

  test('a record that is updated with a guessable install stays as it was', async () => {
    await job([made('a')]);
    const { store } = service.open();
    const hit = await restore(store, made('a'));
    const updated = { ...hit, record: { ...hit.record, installs: [guessable] }, use: 'updated' };
    expect((await service.traffic(() => store.save([updated]))).up).toEqual([]);
  });

  test("a secret's braces and frame, or its digits inside a hash, keep nothing out", async () => {
    const text = 'if (pem.startsWith("-----BEGIN PRIVATE KEY-----")) { }';
    const task = made('a', { text, input: '4711'.padEnd(32, 'a') });
    await job([task], { secrets });
    expect([service.keptBack, await job([task])]).toEqual([[], []]);
  });
});
