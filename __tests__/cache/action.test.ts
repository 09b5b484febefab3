// The Action against a cache service on loopback. Each job starts from a fresh checkout.
import { CacheServer } from '../support/cache-server';
import { Project, temporaryFolder } from '../support/project';
import { hostedPullRequest, hostedPush } from './hosted';
import { FIRST, verdictsOf } from './support';

const copy = (id) => ({
  run: `mkdir -p dist; cp ${id}.txt dist`,
  inputs: `${id}.txt`,
  outputs: `dist/${id}.txt`,
  cache: true,
});
const GRAPH = { a: copy('a'), b: copy('b') };
const FILES = { 'a.txt': 'a1', 'b.txt': 'b1' };
const HITS = { a: 'hit', b: 'hit' };

async function job(server, { graph = GRAPH, files, inputs, env, code, ...scope } = {}) {
  const project = new Project({ 'dagrun.yml': graph, '.gitignore': 'dist', ...FILES, ...files });
  const count = () => server.count('reserve', 'dagrun-v1');
  const before = count();
  const result = await project.action(inputs, { env: { ...server.env(scope), ...env } });
  const warnings = result.stdout.match(/^::warning.*/gm) ?? [];
  return { project, warnings, verdicts: verdictsOf(result, code), uploads: count() - before };
}

test.each(['v1', 'v2'])('%s: a later job restores everything and uploads no result', async (protocol) => {
  const server = await CacheServer.start(protocol);
  expect(await job(server)).toMatchObject({ verdicts: { a: FIRST, b: FIRST }, uploads: 2, warnings: [] });
  const later = await job(server);
  expect(later).toMatchObject({ verdicts: HITS, uploads: 0, warnings: [] });
  expect(later.project.read('dist/b.txt')).toBe('b1');
});

test('an empty event file does not keep a job from the cache', async () => {
  const server = await CacheServer.start();
  await job(server);
  const env = { GITHUB_EVENT_PATH: new Project({ event: '' }).path('event') };
  expect((await job(server, { env })).verdicts).toEqual(HITS);
});

test('hosted runners that differ in machine, job, workflow, event and ref share results, until the image changes', async () => {
  const server = await CacheServer.start();
  await job(server, { env: hostedPush() });
  const other = { pullRequest: 7, job: 'checks', workflow: 'review', env: hostedPullRequest() };
  expect((await job(server, other)).verdicts).toEqual(HITS);
  const updated = await job(server, { env: { ...hostedPush(), ImageVersion: '20261108.371.1' } });
  expect(updated.verdicts.a).toBe('the variable ImageVersion changed');
});

test("a pull request gets its own results and main's newer ones, and main gets none of its", async () => {
  const server = await CacheServer.start();
  await job(server);
  const first = await job(server, { pullRequest: 7, files: { 'a.txt': 'a2' } });
  expect(first.verdicts).toEqual({ a: 'a.txt changed', b: 'hit' });
  await job(server, { files: { 'b.txt': 'b2' } });
  const files = { 'a.txt': 'a2', 'b.txt': 'b2' };
  expect(await job(server, { pullRequest: 7, files })).toMatchObject({ verdicts: HITS, uploads: 0 });
  expect((await job(server, { files })).verdicts).toEqual({ a: 'a.txt changed', b: 'hit' });
});

test('a job gets the results of every job before it, even one that failed', async () => {
  const server = await CacheServer.start();
  const graph = { ...GRAPH, broken: 'false' };
  await job(server, { graph, job: 'one', inputs: { targets: 'a broken' }, code: 1 });
  await job(server, { graph, job: 'two', inputs: { targets: 'b' } });
  expect((await job(server, { graph, job: 'three', inputs: { targets: 'a b' } })).verdicts).toEqual(HITS);
});

test.each([
  ['the input', { inputs: { cache: 'read-only' } }, 0],
  ["the job's mode", { env: { ACTIONS_CACHE_MODE: 'read' } }, 0],
  ['the service', { deny: 'write' }, 1],
])('a cache that %s makes read-only still gives results', async (_, options, warnings) => {
  const server = await CacheServer.start();
  await job(server);
  const { length } = server.entries;
  const later = await job(server, { ...options, files: { 'a.txt': 'a2' } });
  expect([later.verdicts.b, later.warnings.length, server.entries.length]).toEqual(['hit', warnings, length]);
});

// Side by side, since each mostly waits.
test.concurrent.each([
  [429, undefined],
  [429, 'reserve'],
  [503, undefined],
  ['hang', undefined],
])('the fault %s (at %s) costs one warning, and the run passes', async (fault, step) => {
  const server = await CacheServer.start();
  server.fail(fault, { step });
  const { project, warnings } = await job(server);
  expect([project.read('dist/a.txt'), warnings.length]).toEqual(['a1', 1]);
});

test('outputs that were evicted are built and uploaded again', async () => {
  const server = await CacheServer.start();
  await job(server);
  server.entries.find(({ key }) => key.includes('-pack-')).committed = false;
  expect((await job(server)).verdicts.a).toBe('its outputs are no longer in the cache');
  expect((await job(server)).verdicts).toEqual(HITS);
});

test('outputs that hold a secret, or a value that a later task masks, are not uploaded', async () => {
  const server = await CacheServer.start();
  const [token, text] = ['token-0f3c9a7e51b2d846', 'text-7d1e4b9c03a6f582'];
  const graph = {
    a: { ...GRAPH.a, run: 'mkdir -p dist; echo $TOKEN > dist/a.txt', env: { TOKEN: { from: 'env.TOKEN' } } },
    b: GRAPH.b,
    mask: { needs: 'b', run: 'echo "::add-mask::$(cat b.txt)"' },
  };
  const options = { graph, files: { 'b.txt': text }, inputs: { secrets: 'TOKEN' }, env: { TOKEN: token } };
  expect(await job(server, options)).toMatchObject({
    uploads: 0,
    warnings: [expect.stringMatching(/"[ab]", "[ab]": its outputs hold a masked value/)],
  });
});

test('500 tasks take two uploads, and two downloads', async () => {
  const server = await CacheServer.start();
  const graph = Object.fromEntries(
    Array.from({ length: 500 }, (_, n) => [
      `t${n}`,
      { run: `echo ${n} > dist/${n}`, inputs: [], outputs: `dist/${n}`, cache: true },
    ]),
  );
  const options = { graph, files: { 'dist/.keep': '' } };
  expect((await job(server, options)).uploads).toBe(2);
  expect(new Set(Object.values((await job(server, options)).verdicts))).toEqual(new Set(['hit']));
  expect(server.count('download', 'dagrun-v1')).toBe(2);
});

test.each(['GH_TOKEN', 'NPM_TOKEN', 'AWS_SECRET_ACCESS_KEY'])(
  'outputs that hold %s are not uploaded, though `secrets` does not name it',
  async (name) => {
    const graph = { a: { ...GRAPH.a, run: 'mkdir -p dist; env > dist/a.txt' } };
    expect(
      await job(await CacheServer.start(), { graph, env: { [name]: '0f3c9a7e51b2d846aa' } }),
    ).toMatchObject({
      uploads: 0,
      warnings: [expect.stringContaining('its outputs hold a masked value')],
    });
  },
);

test('a later step, which knows nothing of a mask, does not upload what an earlier one kept back', async () => {
  const server = await CacheServer.start();
  const project = new Project({
    'dagrun.yml': { a: { ...GRAPH.a, run: `echo "::add-mask::$(cat a.txt)"; ${GRAPH.a.run}` } },
    '.gitignore': 'dist',
    'a.txt': 'text-7d1e4b9c03a6f582',
  });
  const env = { ...server.env(), RUNNER_TEMP: temporaryFolder() };
  await project.action({}, { env });
  expect(verdictsOf(await project.action({}, { env }))).toEqual({ a: 'hit' });
  expect(server.count('reserve', 'dagrun-v1')).toBe(0);
});

test('shards that end at the same moment are all found, after other jobs have ended too', async () => {
  const server = await CacheServer.start();
  const graph = { ...GRAPH, c: copy('c'), d: copy('d'), e: copy('e') };
  const files = { 'c.txt': '', 'd.txt': '', 'e.txt': '' };
  for (const shard of [4, 2, 3, 1]) {
    const targets = 'abcd'[shard - 1];
    const inputs = { targets, 'matrix-context': JSON.stringify({ shard, targets }) };
    await job(server, { graph, files, inputs, env: { GITHUB_RUN_ID: '1' } });
    for (const entry of server.entries) entry.committed = false;
  }
  for (const entry of server.entries) entry.committed = true;
  await job(server, { graph, files, job: 'other', inputs: { targets: 'e' } });
  const { verdicts } = await job(server, { graph, files, job: 'all' });
  expect(new Set(Object.values(verdicts))).toEqual(new Set(['hit']));
});
