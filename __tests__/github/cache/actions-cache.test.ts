import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { openRemote } from '../../../src/github/cache/actions-cache';
import { CacheServer } from '../../support/cache-server';
import { CLEAN_ENV, temporaryFolder, TRANSFERS } from '../../support/project';

const remotes = [];
afterAll(() => remotes.forEach((remote) => remote?.close()));

/** A job on a machine of its own. */
function job(env, options = {}) {
  const [temp, files] = [temporaryFolder(), temporaryFolder()];
  const warnings = [];
  const remote = openRemote({
    env: { ...CLEAN_ENV, RUNNER_TEMP: temp, GITHUB_WORKSPACE: temporaryFolder(), ...env },
    title: 'build',
    matrix: 'null',
    readOnly: false,
    entry: TRANSFERS,
    warn: (message) => warnings.push(message),
    ...options,
  });
  remotes.push(remote);
  const newFile = () => path.join(files, randomBytes(8).toString('hex'));
  function put(key, content = 'content') {
    const file = newFile();
    fs.writeFileSync(file, content);
    return remote.upload(key, file);
  }
  async function get(prefix) {
    const file = newFile();
    const key = await remote.download(prefix, file);
    expect(fs.existsSync(file)).toBe(key !== undefined);
    return key && { key, text: fs.readFileSync(file, 'latin1') };
  }
  return { remote, warnings, temp, put, get };
}

describe.each(['v1', 'v2'])('protocol %s', (protocol) => {
  test.concurrent('another machine finds the newest entry by its prefix', async () => {
    const server = await CacheServer.start(protocol);
    const spaced = path.join(temporaryFolder(), 'my temp');
    fs.mkdirSync(spaced);
    const [first, second] = [
      job(server.env()),
      job({ ...server.env(), RUNNER_TEMP: spaced, RUNNER_DEBUG: '1' }),
    ];
    expect(await first.put('Pack-1', 'old')).toBe(true);
    expect(await first.put('pack-2', 'new')).toBe(true);
    expect(await second.get('pack-')).toEqual({ key: 'pack-2', text: 'new' });
    expect(await second.get('pack-1')).toEqual({ key: 'pack-1', text: 'old' });
    expect(await second.get('other-')).toBeUndefined();
    expect([...first.warnings, ...second.warnings]).toEqual([]);
    first.remote.close();
    expect(fs.readdirSync(first.temp)).toEqual([]);
  });

  test.concurrent('overlapping calls keep their files and their outcomes apart', async () => {
    const { put, get, warnings } = job((await CacheServer.start(protocol)).env());
    const keys = [...'abcdefghijkl'];
    await put('a', 'first');
    expect(await Promise.all(keys.map((key) => put(key, key)))).toEqual(keys.map(() => true));
    const found = await Promise.all([...keys, 'z'].map(get));
    expect(found.map((entry) => entry?.text)).toEqual(['first', ...keys.slice(1), undefined]);
    expect(warnings).toEqual([]);
  });

  test.concurrent('a refusal to write does not stop reads', async () => {
    const server = await CacheServer.start(protocol);
    await job(server.env()).put('main');
    const { put, get, remote, warnings } = job(server.env({ deny: 'write' }));
    expect([await put('a'), await put('b')]).toEqual([false, false]);
    expect(await get('main')).toMatchObject({ key: 'main' });
    expect(remote.writable).toBe(false);
    expect(server.count('reserve')).toBe(2);
    expect(warnings).toEqual([
      'Trouble with the Actions cache: cache write denied: the token is read-only. This run makes no more uploads.',
    ]);
  });

  test.concurrent('a refusal to read does not stop writes', async () => {
    const { put, get, warnings } = job((await CacheServer.start(protocol)).env({ deny: 'read' }));
    expect([await get('a'), await put('a')]).toEqual([undefined, true]);
    expect(warnings).toEqual([expect.stringMatching(/cache read denied.*no more downloads/)]);
  });

  test.concurrent.each([
    [429, 'lookup', /429|rate limit/],
    [429, 'reserve', /429|rate limit/],
    [503, 'lookup', /503/],
    [503, 'reserve', /503/],
    [401, 'reserve', /401/],
    [400, 'upload', /400|RestError|uploading/],
    [400, 'commit', /400/],
    ['reset', 'lookup', /ECONNRESET|hang up/],
    ['hang', 'lookup', /no answer for 10 seconds/],
    ['hang', 'upload', /no answer for 10 seconds/],
  ])('%s at %s is one warning, and the last request', async (fault, step, cause) => {
    const server = await CacheServer.start(protocol);
    server.fail(fault, { step });
    const { put, get, warnings } = job(server.env());
    expect(await Promise.all(['a', 'b'].map((key) => (step === 'lookup' ? get(key) : put(key))))).toEqual(
      Array(2).fill(step === 'lookup' ? undefined : false),
    );
    expect([await get('later'), await put('later')]).toEqual([undefined, false]);
    expect(server.calls.filter(({ key }) => key === 'later')).toEqual([]);
    expect(warnings).toEqual([expect.stringMatching(cause)]);
    expect(warnings[0]).not.toContain('signed-secret');
  });

  test.concurrent('a single 503 is retried', async () => {
    const server = await CacheServer.start(protocol);
    server.fail(503, { times: 1 });
    const { put, warnings } = job(server.env());
    expect(await put('a')).toBe(true);
    expect(warnings).toEqual([]);
  });
});

test.concurrent('a slow transfer that makes progress is no hang', async () => {
  const server = await CacheServer.start();
  const { put, get, warnings } = job(server.env());
  const content = randomBytes(1 << 20);
  await put('large', content);
  server.fail({ slowMs: 12_000 }, { step: 'download' });
  expect((await get('large')).text === content.toString('latin1')).toBe(true);
  expect(warnings).toEqual([]);
});

test.concurrent('closing ends open and queued calls, without a warning', async () => {
  const server = await CacheServer.start();
  server.fail('hang');
  const { get, remote, warnings, temp } = job(server.env());
  const calls = Array.from({ length: 20 }, () => get('a'));
  while (remote.writable && server.count('lookup') === 0) await sleep(20);
  remote.close();
  expect(await Promise.all(calls)).toEqual(Array(20).fill(undefined));
  expect(warnings).toEqual([]);
  expect(fs.readdirSync(temp)).toEqual([]);
});

test.concurrent('a damaged entry is a miss that a later upload supersedes', async () => {
  const server = await CacheServer.start();
  const { put, get, warnings } = job(server.env());
  await put('pack-1', randomBytes(10_000));
  server.entries[0].data = server.entries[0].data.subarray(0, 5000);
  expect(await get('pack-')).toBeUndefined();
  await put('pack-2', 'good');
  expect(await get('pack-')).toEqual({ key: 'pack-2', text: 'good' });
  expect(warnings).toEqual([
    'Trouble with the Actions cache: an entry could not be unpacked. It counts as a miss.',
  ]);
});

test.concurrent('an archive can neither write nor read outside its folder', async () => {
  const server = await CacheServer.start();
  const { put, get } = job(server.env());
  const folder = temporaryFolder();
  const outside = path.join(folder, 'outside');
  await put('a');
  const compression = server.entries[0].data[0] === 0x1f ? '--gzip' : '--zstd';
  const archiveOf = (name) => spawnSync('tar', ['-cP', compression, '-f', '-', '-C', folder, name]).stdout;
  fs.symlinkSync(outside, path.join(folder, 'dagrun-entry'));
  for (const name of [outside, '../'.repeat(20) + outside.slice(1), 'dagrun-entry']) {
    fs.writeFileSync(outside, 'from the archive');
    server.entries[0].data = archiveOf(name);
    expect(server.entries[0].data.length).toBeGreaterThan(0);
    fs.writeFileSync(outside, 'mine');
    expect(await get('a')).toBeUndefined();
    expect(fs.readFileSync(outside, 'utf8')).toBe('mine');
  }
});

test.concurrent('a pull request reads its base and the default branch, and they never read it', async () => {
  const server = await CacheServer.start();
  const main = job(server.env());
  const release = job(server.env({ branch: 'release' }));
  const pull = job(server.env({ pullRequest: 7, base: 'release' }));
  const tags = [pull, release, main].map(({ remote }) => remote.refs[0]);
  expect([pull, release, main].map(({ remote }) => remote.refs)).toEqual([
    tags,
    tags.slice(1),
    tags.slice(2),
  ]);
  await Promise.all([pull, release, main].map(({ put }, index) => put(tags[index])));
  expect((await Promise.all(tags.map(pull.get))).map(Boolean)).toEqual([true, true, true]);
  expect((await Promise.all(tags.map(main.get))).map(Boolean)).toEqual([false, false, true]);
});

test.concurrent('a client that cannot start is one warning', async () => {
  const { get, warnings } = job((await CacheServer.start()).env(), { entry: 'no-such-file.js' });
  expect([await get('a'), await get('b')]).toEqual([undefined, undefined]);
  expect(warnings).toHaveLength(1);
});

test('the service, the cache mode and read-only decide what is allowed, and opening starts nothing', async () => {
  const env = (await CacheServer.start()).env();
  await job(env).put('main');
  async function allowed(mode, readOnly) {
    const { remote, temp, get } = job({ ...env, ACTIONS_CACHE_MODE: mode }, { readOnly });
    expect(fs.readdirSync(temp)).toEqual([]);
    return remote && `${(await get('main')) ? 'r' : ''}${remote.writable ? 'w' : ''}`;
  }
  const modes = ['', 'write', 'Read', 'write-only', 'none', 'unheard-of'];
  const under = (readOnly) => Promise.all(modes.map((mode) => allowed(mode, readOnly)));
  expect(await under(false)).toEqual(['rw', 'rw', 'r', 'w', undefined, 'rw']);
  expect(await under(true)).toEqual(['r', 'r', 'r', undefined, undefined, 'r']);
  expect(job({}).remote).toBeUndefined();
});
