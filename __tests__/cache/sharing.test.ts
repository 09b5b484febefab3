// What goes to the Actions cache, seen through a stand-in that keeps each file as it was given.
import { createHash, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { openCache } from '../../src/cache/cache';
import { hashSpan } from '../../src/cache/hashes';
import { NO_VALUES } from '../../src/execute/values';
import { Graph } from '../../src/graph/graph';
import { plainTask } from '../../src/graph/model';
import { Project, temporaryFolder } from '../support/project';
import { FIRST } from './support';

class Service {
  entries = new Map();
  downloads = [];

  remote() {
    return {
      writable: true,
      refs: ['main'],
      job: 'job',
      shardJobs: [],
      run: randomUUID(),
      upload: async (key, file) => Boolean(this.entries.set(key, fs.readFileSync(file))),
      download: async (prefix, file) => {
        const key = [...this.entries.keys()].findLast((name) => name.startsWith(prefix));
        if (key) fs.writeFileSync(file, this.entries.get(key));
        this.downloads.push(prefix);
        return key;
      },
    };
  }

  get text() {
    return [...this.entries].flat().join('\n');
  }

  get packs() {
    return [...this.entries].filter(([key]) => key.includes('-pack-')).map(([, data]) => data.length);
  }

  /**
   * Runs a job on a fresh checkout.
   * @param scripts by id: the task's `run`, the `text`, `values` and `more` empty files that it writes,
   * and its `cache` options
   */
  async job(scripts, { env = {}, usualEnv = env, masked = [], files = {} } = {}) {
    const project = new Project({ '.gitignore': '*.out\n.env', ...files });
    const tasks = Object.entries(scripts).map(([id, { run = '', cache }]) => ({
      ...plainTask(id),
      run,
      outputs: [`${id}.*`],
      cache: { upstream: 'sources', ignoreEnv: [], values: false, ...cache },
    }));
    const [verdicts, warnings] = [{}, []];
    const graph = new Graph(tasks);
    const cache = await openCache({
      graph,
      whole: graph,
      root: project.dir,
      stateDirectory: temporaryFolder(),
      env: usualEnv,
      remote: this.remote(),
      holdsSecret: (text) => masked.some((secret) => text.includes(secret)),
      warn: (message) => warnings.push(message),
    });
    for (const task of tasks) {
      const { text = task.id + task.run, values = NO_VALUES, more = 0 } = scripts[task.id];
      const extras = Array.from({ length: more }, (_, n) => [`${task.id}.extra${n}.out`, '']);
      const { kind, cause } = await cache.lookup(task, env);
      if (kind === 'run') {
        cache.starting(task, env);
        project.write({ [`${task.id}.out`]: text, ...Object.fromEntries(extras) });
      }
      expect(project.read(`${task.id}.out`) === text).toBe(true);
      cache.ended(task, { result: 'success', ran: kind === 'run', values, durationMs: 1 });
      verdicts[task.id] = cause ?? kind;
    }
    await cache.close(new AbortController().signal);
    return { verdicts, warnings, project };
  }
}

test('neither a value nor a quick hash of one is uploaded, yet a miss narrows the cause down', async () => {
  const service = new Service();
  const options = {
    env: { PASSWORD: 'hunter2', COLOUR: 'teal', NODE_ENV: 'test' },
    files: { '.env': 'PIN=1234' },
  };
  const { project } = await service.job({ a: {} }, options);
  const quick = createHash('sha256').update('hunter2').digest('hex').slice(0, 16);
  for (const text of ['hunter2', quick, hashSpan({ file: project.path('.env'), offset: 0, size: 8 })]) {
    expect(service.text).not.toContain(text);
  }

  const causeWith = async (env) =>
    (await service.job({ a: {} }, { ...options, env: Object.assign(options.env, env) })).verdicts.a;
  expect(await causeWith({})).toBe('hit');
  expect(await causeWith({ NODE_ENV: 'production' })).toBe('the variable NODE_ENV changed');
  expect(await causeWith({ COLOUR: 'red' })).toBe('one of the variables COLOUR, PASSWORD changed');
  expect(await causeWith({ SHAPE: '' })).toBe('the variable SHAPE is new');
});

test("a key is the same whether the task's variables are the run's or its own", async () => {
  const service = new Service();
  const env = { COLOUR: 'teal' };
  await service.job({ a: {} }, { env });
  expect((await service.job({ a: {} }, { env, usualEnv: { COLOUR: 'red' } })).verdicts).toEqual({ a: 'hit' });
  const other = await service.job({ a: {} }, { env: { COLOUR: 'red' }, usualEnv: env });
  expect(other.verdicts).toEqual({ a: 'the variable COLOUR changed' });
});

const LONG = 'long-random-token-5c1b7e9a';
const writing = (value) => ({ ...NO_VALUES, outputs: { name: value } });

test.each([
  ['writes values', { values: writing('plain') }, {}, '"cache: {values: true}"'],
  [
    'writes a masked value',
    { values: writing(`x${LONG}`), cache: { values: true } },
    {},
    'wrote a masked value',
  ],
  [
    'has a masked value in a file',
    { text: `${'x'.repeat(2 ** 20 - 9)}${LONG}` },
    {},
    'outputs hold a masked value',
  ],
  ['has a masked value in its script', { run: `login ${LONG}`, text: '-' }, {}, 'found by guessing'],
  ['sees a short masked value', {}, { URL: 'postgres://app:hunter2@localhost' }, 'found by guessing'],
])('a task that %s stays out, with a warning', async (_, script, env, warning) => {
  const service = new Service();
  const { warnings } = await service.job({ a: script }, { env, masked: [LONG, 'hunter2'] });
  expect([service.text, warnings]).toEqual(['', [expect.stringContaining(warning)]]);
});

test('values go there with `values: true`, and a long token does not keep a task out', async () => {
  const service = new Service();
  const run = () =>
    service.job(
      { a: { values: writing('plain'), cache: { values: true } } },
      { env: { TOKEN: LONG }, masked: [LONG] },
    );
  expect([(await run()).verdicts.a, (await run()).verdicts.a]).toEqual([FIRST, 'hit']);
  expect(service.text).not.toContain(LONG);
});

test('a large output has a pack to itself, and is not uploaded again while its contents stay the same', async () => {
  const service = new Service();
  const text = 'x'.repeat(33 * 2 ** 20);
  await service.job({ large: { text }, a: {}, b: {} });
  await service.job({ large: { text, run: 'new' }, a: {}, b: {} });
  expect(service.packs).toEqual([2, text.length]);
});

test('however many runs change one task each, a run needs few packs', async () => {
  const service = new Service();
  const scripts = Object.fromEntries(Array.from({ length: 16 }, (_, n) => [`t${n}`, {}]));
  await service.job(scripts);
  for (const id of Object.keys(scripts)) {
    service.downloads = [];
    scripts[id] = { run: 'new' };
    const { verdicts } = await service.job(scripts);
    expect(Object.keys(verdicts).filter((other) => verdicts[other] !== 'hit')).toEqual([id]);
    expect(service.downloads.filter((key) => key.includes('-pack-')).length).toBeLessThanOrEqual(7);
  }
});

test('the index stays small, however many files a task writes', async () => {
  const service = new Service();
  await service.job({ a: { more: 300 } });
  expect([...service.entries].find(([key]) => key.includes('-index-'))[1].length).toBeLessThan(4000);
  const { verdicts, project } = await service.job({ a: { more: 300 } });
  expect([verdicts.a, project.exists('a.extra299.out')]).toEqual(['hit', true]);
});

test.each([
  ['pack', 0],
  ['pack', 300],
  ['index', 0],
])('a damaged %s is a miss, and is replaced (%d more files)', async (kind, more) => {
  const service = new Service();
  await service.job({ a: { more } });
  for (const [key, data] of service.entries) if (key.includes(kind)) data[data.length - 1] ^= 1;
  expect((await service.job({ a: { more } })).verdicts.a).not.toBe('hit');
  expect((await service.job({ a: { more } })).verdicts.a).toBe('hit');
});
