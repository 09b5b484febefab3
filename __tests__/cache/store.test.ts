import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { decode, encode } from '../../src/cache/entry';
import { hashSpan } from '../../src/cache/hashes';
import { Store } from '../../src/cache/store';
import { NO_VALUES } from '../../src/execute/values';
import { CLEAN_ENV, CLI, Project, start, temporaryFolder } from '../support/project';
import { testWith } from '../support/tools';
import {
  COPY,
  pause,
  paused,
  printed,
  release,
  remove,
  repository,
  snapshot,
  stored,
  verdicts,
} from './support';

async function builtProject() {
  const project = repository({ a: COPY }, { 'src/x': 'contents' });
  await verdicts(project);
  const built = snapshot(project.dir);
  remove(project, 'dist');
  return { project, built };
}

test.each([
  ['an entry is cut short', 'entries', (file) => fs.truncateSync(file, 60)],
  ['a bundle is cut short', 'bundles', (file) => fs.truncateSync(file, 3)],
  ['a bundle is altered', 'bundles', (file) => fs.writeFileSync(file, 'CONTENTS')],
  ['a bundle is gone', 'bundles', (file) => fs.rmSync(file)],
])('the task runs and repairs the store when %s', async (_, kind, damage) => {
  const { project, built } = await builtProject();
  stored(project, kind).forEach(damage);
  expect((await verdicts(project)).a).toMatch(/cache|damaged/);
  expect(snapshot(project.dir)).toEqual(built);
  remove(project, 'dist');
  expect(await verdicts(project)).toEqual({ a: 'hit' });
});

test.each([
  ['outside the root', (file, outside) => [{ ...file, name: `dist/../../${path.basename(outside)}/x` }]],
  ['that is absolute', (file, outside) => [{ ...file, name: `${outside}/x` }]],
  ['outside the outputs', (file) => [{ ...file, name: 'dagrun.yml' }]],
  [
    'behind its own link',
    (file, outside) => [
      { ...file, name: 'dist/l', type: 'link', size: 0, content: outside },
      { ...file, name: 'dist/l/x' },
    ],
  ],
])('an entry that names a path %s is not restored', async (_, filesOf) => {
  const { project, built } = await builtProject();
  const outside = temporaryFolder();
  const [file] = stored(project, 'entries');
  const saved = decode(fs.readFileSync(file, 'utf8'));
  saved.entry.files = filesOf(saved.entry.files.at(-1), outside);
  fs.writeFileSync(file, encode(saved));
  expect((await verdicts(project)).a).toMatch(/^its stored result is damaged \(it names a path/);
  expect([snapshot(project.dir), snapshot(outside)]).toEqual([built, {}]);
});

test('two runs at once both pass, and neither stores a mixture of their outputs', async () => {
  const run = `mkdir -p dist; echo $NAME > dist/first; ${pause('$NAME')}; echo $NAME > dist/second`;
  const project = repository({
    a: { run, outputs: 'dist', cache: true },
    b: { run: 'true', inputs: [], cache: true },
  });
  const runs = { one: await paused(project, { NAME: 'one' }), two: await paused(project, { NAME: 'two' }) };
  for (const [name, running] of Object.entries(runs)) {
    release(project, name);
    const result = await running.done;
    expect([result.code, printed(result)]).toEqual([
      0,
      expect.stringContaining('another run wrote its outputs'),
    ]);
  }
  expect((await verdicts(project, { NAME: 'one' })).b).toBe('hit');
  expect(project.read('dist/first') + project.read('dist/second')).toBe('one\none\n');
});

test('checkouts that share a store can fill it at once', async () => {
  const env = { DAGRUN_DIR: temporaryFolder() };
  const graph = { a: { matrix: { n: [1, 2, 3, 4] }, run: 'seq ${MATRIX_N}000', cache: true }, b: COPY };
  const projects = [1, 2, 3, 4].map(() => repository(graph, { 'src/x': 'x'.repeat(3e6) }));
  await Promise.all(projects.slice(1).map((project) => verdicts(project, env)));
  expect(new Set(Object.values(await verdicts(projects[0], env)))).toEqual(new Set(['hit']));
  expect(projects[0].read('dist/x')).toHaveLength(3e6);
});

test('after `kill -9`, finished tasks hit and the interrupted one runs again', async () => {
  const run = `mkdir -p dist; : > dist/first; ${pause()}; : > dist/second`;
  const project = repository({
    done: { run: 'true', cache: true },
    a: { needs: 'done', run, outputs: 'dist', cache: true },
  });
  const running = await paused(project);
  running.child.kill('SIGKILL');
  release(project);
  await running.done;
  expect(await verdicts(project)).toEqual({ done: 'hit', a: 'it has no earlier result' });
  remove(project, 'dist');
  expect(await verdicts(project)).toEqual({ done: 'hit', a: 'hit' });
  expect(fs.readdirSync(project.path('dist'))).toEqual(['first', 'second']);
});

test('deleting the state folder during a run costs one warning', async () => {
  const project = repository(
    { a: { ...COPY, run: `rm -r .dagrun; ${COPY.run}` }, b: { needs: 'a', run: 'true', cache: true } },
    { 'src/x': '' },
  );
  const result = await project.run();
  expect([result.code, project.exists('dist/x')]).toEqual([0, true]);
  expect(printed(result).match(/No result was stored/g)).toHaveLength(1);
});

const MOUNTING = ['unshare', '--map-root-user', '--mount', 'sh', '-c'];
const canMount = () =>
  spawnSync(MOUNTING[0], [...MOUNTING.slice(1), 'mount -t tmpfs none "$0"', temporaryFolder()]).status === 0;

testWith('a mount namespace', canMount)('a full disk costs one warning', async () => {
  const big = (name) => ({
    run: `head -c 200000 /dev/urandom > ${name}.log`,
    outputs: `${name}.log`,
    cache: true,
  });
  const project = repository({ a: big('a'), b: big('b') });
  const script = 'mkdir -p .dagrun/cache && mount -t tmpfs -o size=64k none .dagrun/cache && exec "$@"';
  const result = await start([...MOUNTING, script, 'sh', process.execPath, CLI], {
    cwd: project.dir,
    env: CLEAN_ENV,
  }).done;
  expect([result.code, printed(result).match(/ENOSPC/g)]).toEqual([0, ['ENOSPC']]);
});

test('the store stays within its limit, and keeps what was used last', () => {
  const project = new Project();
  const limit = 200_000;
  const open = () => new Store(project.path('store'), project.dir, limit);
  for (let count = 1; count <= 30; count++) {
    const store = open();
    project.write({ out: String(count).padEnd(20_000) });
    const content = hashSpan({ file: project.path('out'), offset: 0, size: 20_000 });
    const files = [{ name: 'out', type: 'file', mode: 0o644, size: 20_000, content }];
    store.putBundle(files);
    store.put(`key${count}`, { task: 'a', files, values: NO_VALUES, durationMs: 1 });
    fs.utimesSync(project.path(`store/entries/key${count}`), count, count);
    expect(store.find('key1')).toBeDefined();
    store.trim();
    expect(Object.values(snapshot(project.path('store'))).join('').length).toBeLessThan(limit);
  }
  expect([1, 2, 30].map((count) => open().find(`key${count}`) !== undefined)).toEqual([true, false, true]);
  expect(fs.existsSync(open().bundleOf(open().find('key1').entry).file)).toBe(true);
});
