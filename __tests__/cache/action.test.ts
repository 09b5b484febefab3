// The Action against a cache service on loopback. Each job starts from a fresh checkout.
import { execFileSync } from 'node:child_process';
import { isCredential } from '../../src/cache/store/secrets';
import { PREFIX } from '../../src/cache/store/transfers';
import { CacheServer } from '../support/cache-server';
import { Project, temporaryFolder } from '../support/project';
import { hostedPullRequest, hostedPush } from './hosted';
import { FIRST, inBothModes, verdictsOf } from './support';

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
  const count = () => server.count('reserve', PREFIX);
  const before = count();
  const result = await project.action(
    { observe: 'false', ...inputs },
    { env: { ...server.env(scope), ...env } },
  );
  const warnings = result.stdout.match(/^::warning.*/gm) ?? [];
  return { project, warnings, verdicts: verdictsOf(result, code), uploads: count() - before };
}

/** Each entry is a compressed archive. */
function uploadedText(server) {
  const unpack = (data) => execFileSync(data[0] === 0x1f ? 'gzip' : 'zstd', ['-dc'], { input: data });
  return server.entries.map(({ key, data }) => key + unpack(data)).join('\n');
}

test.each(['v1', 'v2'])('%s: a later job restores everything and uploads no result', async (protocol) => {
  const server = await CacheServer.start(protocol);
  expect(await job(server)).toMatchObject({ verdicts: { a: FIRST, b: FIRST }, uploads: 3, warnings: [] });
  // An empty event file must not keep it from the cache.
  const later = await job(server, { env: { GITHUB_EVENT_PATH: new Project({ event: '' }).path('event') } });
  expect(later).toMatchObject({ verdicts: HITS, uploads: 0, warnings: [] });
  expect(later.project.read('dist/b.txt')).toBe('b1');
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
  expect(server.count('reserve', PREFIX)).toBe(0);
});

test('a miss narrows its cause down, though no value is uploaded', async () => {
  const server = await CacheServer.start();
  const env = { FLAVOUR: 'liquorice', COLOUR: 'teal', NODE_ENV: 'test' };
  await job(server, { env });
  const causeWith = async (change) =>
    (await job(server, { env: { ...env, ...change }, inputs: { cache: 'read-only' } })).verdicts.a;
  expect(await causeWith({ NODE_ENV: 'production' })).toBe('the variable NODE_ENV changed');
  expect(await causeWith({ COLOUR: 'red' })).toMatch(
    /^(the variable COLOUR|one of the variables .*) changed$/,
  );
  expect(uploadedText(server)).not.toContain('liquorice');
});

inBothModes(({ isObserved, observe, test }) => {
  test('hosted runners that differ in machine, job, workflow, event and ref share results', async () => {
    const server = await CacheServer.start();
    const inputs = { observe };
    await job(server, { inputs, env: hostedPush() });
    const other = { inputs, pullRequest: 7, job: 'checks', workflow: 'review', env: hostedPullRequest() };
    expect((await job(server, other)).verdicts).toEqual(HITS);
    const updated = await job(server, { inputs, env: { ...hostedPush(), ImageVersion: '20261108.371.1' } });
    expect(updated.verdicts.a).toBe(isObserved ? 'hit' : 'the variable ImageVersion changed');
  });

  test.each([
    ['a secret that an earlier task took from .env', { files: { '.env': 'KEY=text-7d1e4b9c03a6f582' } }, 0],
    ['a registry token', { env: { NPM_TOKEN: 'npm_7d1e4b9c03a6f582' } }, 0],
    ["only the job's own token", { env: { GITHUB_TOKEN: 'ghs_7d1e4b9c03a6f582' } }, 1],
  ])('an archive, where there is %s', async (_, { files, env }, uploaded) => {
    const graph = {
      build: { run: 'mkdir dist; cat .env > dist/app || true', outputs: 'dist/app' },
      pack: {
        needs: 'build',
        run: 'gzip < dist/app > dist/app.apk',
        inputs: [],
        outputs: 'dist/app.apk',
        cache: true,
      },
    };
    // The machine's own variables may be named like credentials.
    const others = Object.keys(process.env)
      .filter(isCredential)
      .map((name) => [name, undefined]);
    const options = { graph, files, env: { ...Object.fromEntries(others), ...env }, inputs: { observe } };
    const { warnings, uploads } = await job(await CacheServer.start(), options);
    expect(Math.sign(uploads)).toBe(uploaded);
    expect(warnings).toEqual(uploaded ? [] : [expect.stringContaining('packed a secret into an archive')]);
  });

  test('no secret is uploaded in any form, and the other results are', async () => {
    const secret = (name) => `secret-${name}-7d1e4b9c03a6f582`;
    const env = {
      GH_TOKEN: secret('token'),
      STRIPE_API_KEY: secret('api'),
      APP_PRIVATE_KEY: `-----BEGIN KEY-----\n${secret('pem')}\n-----END KEY-----`,
      DATABASE_URL: `postgres://app:${secret('url')}@db/app`,
      NAMED: secret('named'),
      GCP_CREDENTIALS_BASE64: Buffer.from(secret('file')).toString('base64'),
      NEXT_PUBLIC_API_KEY: 'meant-for-browsers-0123456789',
    };
    const scripts = {
      dotenv: 'cat .env',
      nested: 'cut -d= -f2 app/.env.local',
      token: 'printenv GH_TOKEN',
      base64: 'printf "user:%s" "$STRIPE_API_KEY" | base64',
      json: `"${process.execPath}" -p 'JSON.stringify(process.env.APP_PRIVATE_KEY)'`,
      url: 'printenv DATABASE_URL',
      decoded: 'printenv GCP_CREDENTIALS_BASE64 | base64 -d',
      npmrc: 'cat app/.npmrc',
      'packed.gz': 'gzip < .env',
      'renamed.vsix': 'gzip < .env',
      suffix: 'cut -d= -f2 prod.env',
      'key.pem': 'echo -----BEGIN PRIVATE KEY-----',
      removed: 'rev sealed > dist/.env; value=$(cat dist/.env); rm dist/.env; echo $value',
      browser: 'printenv NEXT_PUBLIC_API_KEY',
      plain: 'echo harmless-text',
    };
    const writing = ([id, run]) => [
      id.replace('.', '-'),
      { run: `${run} > dist/${id}`, inputs: [], outputs: `dist/${id}`, cache: true },
    ];
    const graph = {
      ...Object.fromEntries(Object.entries(scripts).map(writing)),
      id: { matrix: { key: [env.NAMED] }, run: 'true', inputs: [], cache: true },
    };
    const files = {
      'dist/.keep': '',
      sealed: [...secret('removed')].reverse().join(''),
      'app/.npmrc': `//example.com/:_authToken=${secret('npmrc')}`,
      '.env': `A=${secret('dotenv')}`,
      'prod.env': `C=${secret('suffix')}`,
      'app/.env.local': `B=${secret('nested')}`,
    };
    const server = await CacheServer.start();
    const options = { graph, files, env, inputs: { observe, secrets: 'NAMED' } };
    await job(server, options);
    expect(uploadedText(server)).toContain('harmless-text');
    expect(uploadedText(server)).not.toContain('7d1e4b9c03a6f582');
    const later = Object.entries((await job(server, options)).verdicts);
    expect(later.flatMap(([id, verdict]) => (verdict === 'hit' ? id : [])).sort()).toEqual([
      'browser',
      'plain',
    ]);
  });
});
