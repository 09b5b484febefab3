import fs from 'node:fs';
import path from 'node:path';
import * as fc from 'fast-check';
import { MAX_TASKS } from '../../src/history/file';
import { openHistory } from '../../src/history/history';
import { identify } from '../../src/github/cache/identity';
import { temporaryFolder } from '../support/project';

const MIB = 1024 * 1024;

const task = (id, durationMs, more = {}) => ({
  id,
  status: 'success',
  startMs: 0,
  attempts: 1,
  durationMs,
  ...more,
});

const durations = (timings) =>
  Object.fromEntries([...timings].map(([id, timing]) => [id, timing.durationMs]));

function open(stateDirectory, options = {}) {
  const warn = (message) => expect(message).toBeUndefined();
  return openHistory({ stateDirectory, scope: 'dagrun.yml', readOnly: false, warn, ...options });
}

/** Records each run in turn, and gives what the next one would see. */
async function after(runs, folder = temporaryFolder()) {
  for (const tasks of runs) await (await open(folder)).record(tasks);
  return (await open(folder)).timings;
}

/** A state folder whose one history file holds `text`. */
async function folderWith(text) {
  const folder = temporaryFolder();
  await after([[task('a', 1)]], folder);
  const file = path.join(folder, 'history', fs.readdirSync(path.join(folder, 'history'))[0]);
  fs.writeFileSync(file, text);
  return { folder, file };
}

describe('smoothing', () => {
  test('time and cores are averaged, and memory rises at once but falls slowly', async () => {
    const runs = [
      [task('a', 1000, { cpuMs: 1000, peakMemoryBytes: 100 })],
      [task('a', 2000, { cpuMs: 4000, peakMemoryBytes: 400 })],
      [task('a', 1500, { peakMemoryBytes: 100 })],
    ];
    expect((await after(runs)).get('a')).toEqual({
      durationMs: 1500,
      spreadMs: 500,
      runs: 3,
      cores: 1.5,
      peakMemoryBytes: 300,
    });
  });

  test('only a task that ran once and passed counts', async () => {
    const others = [
      ...['cached', 'failure', 'cancelled', 'skipped'].map((status) => ({ status })),
      { status: 'failure', tolerated: true },
      { attempts: 2, flaky: true },
      { attempts: 0 },
      { attempts: 0, startMs: null, excused: 'skip' },
    ];
    const runs = others.map((more) => [task('a', 9, more), task('b', 9, more)]);
    expect([...(await after([[task('a', 500)], ...runs]))]).toEqual([
      ['a', { durationMs: 500, spreadMs: 0, runs: 1 }],
    ]);
  });

  test('a service takes as long as it needs to get ready', async () => {
    expect(durations(await after([[task('db', 60_000, { readyAfterMs: 800 })]]))).toEqual({ db: 800 });
  });

  test('an average stays within what was seen, and follows a lasting change', async () => {
    const times = fc.array(fc.integer({ min: 0, max: 1e6 }), { minLength: 1, maxLength: 8 });
    const property = fc.property(fc.string({ unit: 'binary' }), times, async (id, seen) => {
      const folder = temporaryFolder();
      const timeAfter = async (all) =>
        (
          await after(
            all.map((ms) => [task(id, ms)]),
            folder,
          )
        ).get(id).durationMs;
      const usual = await timeAfter(seen);
      expect(usual).toBeGreaterThanOrEqual(Math.min(...seen));
      expect(usual).toBeLessThanOrEqual(Math.max(...seen));
      expect(await timeAfter(Array(7).fill(2e6))).toBeGreaterThan(1.8e6);
    });
    await fc.assert(property, { seed: 1, numRuns: 25 });
  });
});

describe('the state folder', () => {
  test('format version 1 opens', async () => {
    const { folder } = await folderWith(fs.readFileSync(path.join(__dirname, 'version-1.json')));
    expect(Object.fromEntries(await after([], folder))).toEqual({
      '@acme/ui#build': {
        durationMs: 41200,
        spreadMs: 1800,
        runs: 12,
        cores: 1.85,
        peakMemoryBytes: 700 * MIB,
      },
      データベース: { durationMs: 950, spreadMs: 0, runs: 1 },
    });
  });

  test.each([
    '',
    'null',
    '{"version":1,"tasks":[["a",1',
    '{"version":1,"tasks":{}}',
    '{"version":1,"tasks":[null,["a",-1,0,1],["a","1",0,1],["a",1e999,0,1],["a",1,0,1,"x"]]}',
  ])('the damaged file %j is an empty history, and is replaced', async (text) => {
    const { folder } = await folderWith(text);
    expect(durations(await after([], folder))).toEqual({});
    expect(durations(await after([[task('b', 5)]], folder))).toEqual({ b: 5 });
  });

  test('a file from a later version is left as it is', async () => {
    const text = '{"version":2,"tasks":[["a",1,0,1]]}';
    const { folder, file } = await folderWith(text);
    expect(durations(await after([[task('b', 5)]], folder))).toEqual({});
    expect(fs.readFileSync(file, 'utf8')).toBe(text);
  });

  test('overlapping runs both count, and the baseline is what was there before', async () => {
    const folder = temporaryFolder();
    await after([[task('a', 100)]], folder);
    const [first, second] = [await open(folder), await open(folder)];
    await first.record([task('a', 300)]);
    await second.record([task('b', 7)]);
    expect(durations(await after([], folder))).toEqual({ a: 200, b: 7 });
    expect(durations(await first.baseline())).toEqual({ a: 100 });
  });

  test('it may be deleted during a run', async () => {
    const folder = temporaryFolder();
    const history = await open(folder);
    fs.rmSync(folder, { recursive: true });
    await history.record([task('a', 5)]);
    expect(durations(await after([], folder))).toEqual({ a: 5 });
  });

  test('one that cannot be written is a warning', async () => {
    const { file } = await folderWith('');
    const warn = jest.fn();
    await (await open(file, { warn })).record([task('a', 5)]);
    expect(warn.mock.calls).toEqual([[expect.stringMatching(/were not saved: .*ENOTDIR/)]]);
  });

  test('read-only writes nothing, and another graph sees nothing', async () => {
    const folder = temporaryFolder();
    await (await open(folder, { readOnly: true })).record([task('a', 5)]);
    expect(fs.readdirSync(folder)).toEqual([]);
    await after([[task('a', 5)]], folder);
    expect((await open(folder, { scope: 'other.yml' })).timings.size).toBe(0);
  });

  test('it is bounded in tasks and in files, and the stalest go', async () => {
    const folder = temporaryFolder();
    const many = Array.from({ length: MAX_TASKS }, (_, index) => task(`t${index}`, 1));
    const timings = await after([many, [task('new', 1), many.at(-1)]], folder);
    expect(timings.size).toBe(MAX_TASKS);
    const ids = ['new', many.at(-1).id, many.at(-2).id];
    expect(ids.map((id) => timings.has(id))).toEqual([true, true, false]);
    for (let scope = 0; scope < 60; scope++) await (await open(folder, { scope })).record([task('a', 1)]);
    expect(fs.readdirSync(path.join(folder, 'history'))).toHaveLength(50);
  });

  test('a plan sees what a report recorded', async () => {
    const folder = temporaryFolder();
    await (await open(folder, { mode: 'report', scope: '' })).record([task('a', 5)]);
    expect(durations((await open(folder, { mode: 'plan' })).timings)).toEqual({ a: 5 });
  });
});

describe('the Actions cache', () => {
  const [MAIN, PULL] = [['main'], ['pull', 'main']];
  let entries;
  beforeEach(() => (entries = []));

  /** A job on a fresh machine. The service answers once `answers` resolves. */
  function job({ refs = MAIN, name = 'build', title = name, matrix, workflow = 'ci', mode, answers } = {}) {
    const remote = {
      ...identify({ GITHUB_WORKFLOW: workflow, GITHUB_JOB: name }, title, JSON.stringify(matrix)),
      refs,
      run: `run${entries.length}`,
      writable: true,
      async download(prefix, file) {
        await answers;
        const entry = entries.findLast(({ key }) => key.startsWith(prefix));
        if (entry) fs.writeFileSync(file, entry.data);
        return entry?.key;
      },
      upload: async (key, file) => entries.push({ key, data: fs.readFileSync(file) }) > 0,
    };
    return open(temporaryFolder(), { remote, mode });
  }
  const run = async (options, ...tasks) => (await job(options)).record(tasks);
  const seen = async (options) => durations((await job(options)).timings);

  test('a pull request starts from its base, which stays its baseline and never sees it', async () => {
    await run({}, task('a', 1000), task('b', 50));
    expect(await seen({ refs: PULL })).toEqual({ a: 1000, b: 50 });
    await run({ refs: PULL }, task('a', 5000));
    expect(await seen({ refs: PULL })).toEqual({ a: 3000, b: 50 });
    expect(durations(await (await job({ refs: PULL })).baseline())).toEqual({ a: 1000, b: 50 });
    expect(await seen({})).toEqual({ a: 1000, b: 50 });
  });

  test('a pull request is never its own baseline', async () => {
    await run({ refs: PULL }, task('a', 5000));
    expect((await (await job({ refs: PULL })).baseline()).size).toBe(0);
  });

  test('jobs, legs, titles and workflows are kept apart', async () => {
    await run({ matrix: { os: 'linux' } }, task('a', 1000));
    const others = [{ matrix: { os: 'macos' } }, { name: 'test' }, { title: 'Two' }, { workflow: 'release' }];
    for (const other of others) expect(await seen({ matrix: { os: 'linux' }, ...other })).toEqual({});
  });

  test.each([
    ['noise', task('a', 10_400, { cpuMs: 11_000, peakMemoryBytes: 520 * MIB }), 0],
    ['a cache hit', task('a', 3, { status: 'cached' }), 0],
    ['a new task', task('b', 1), 1],
    ['another time', task('a', 12_000), 1],
    ['more cores', task('a', 10_000, { cpuMs: 20_000 }), 1],
    ['more memory', task('a', 10_000, { peakMemoryBytes: 900 * MIB }), 1],
  ])('once times have settled, uploading depends on news: %s', async (_, next, uploads) => {
    for (let runs = 0; runs < 5; runs++)
      await run({}, task('a', 10_000, { cpuMs: 10_000, peakMemoryBytes: 500 * MIB }));
    expect(entries).toHaveLength(3);
    await run({}, next);
    expect(entries).toHaveLength(3 + uploads);
  });

  test('a late answer holds up no run, and is still added to', async () => {
    await run({}, task('a', 1000));
    let answer;
    const history = await job({ answers: new Promise((resolve) => (answer = resolve)) });
    expect(history.timings.size).toBe(0);
    const recorded = history.record([task('b', 5)]);
    answer();
    await recorded;
    expect(await seen({})).toEqual({ a: 1000, b: 5 });
  });

  test("a report's timings reach the workflow's plan and legs, and no other job", async () => {
    const leg = (targets) => ({ name: 'leg', matrix: { shard: 1, targets } });
    await run(leg('a'), task('a', 900));
    await run({ name: 'report', mode: 'report' }, task('a', 1000), task('b', 2000));
    expect(await seen({ name: 'plan', mode: 'plan', refs: PULL })).toEqual({ a: 1000, b: 2000 });
    expect(await seen(leg('a b'))).toEqual({ a: 900, b: 2000 });
    expect(await seen({ name: 'other' })).toEqual({});
    expect(await seen({ name: 'plan', mode: 'plan', workflow: 'release' })).toEqual({});
  });

  test('a title pairs a plan with one of several reports', async () => {
    await run({ name: 'report-linux', title: 'Linux', mode: 'report' }, task('a', 1000));
    await run({ name: 'report-macos', title: 'macOS', mode: 'report', refs: PULL }, task('a', 9000));
    const plan = (title) => seen({ name: 'plan', title, mode: 'plan', refs: PULL });
    expect([await plan('Linux'), await plan('macOS')]).toEqual([{ a: 1000 }, { a: 9000 }]);
  });
});
