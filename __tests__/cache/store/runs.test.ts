import { spawnSync } from 'node:child_process';
import { testWith } from '../../support/tools';
import { CLEAN_ENV, CLI, start, temporaryFolder } from '../../support/project';
import { COPY, printed, repository, snapshot, verdicts } from '../support';

test('checkouts that share a store can fill it at once', async () => {
  const env = { DAGRUN_DIR: temporaryFolder() };
  const graph = { a: { matrix: { n: [1, 2, 3, 4] }, run: 'seq ${MATRIX_N}000', cache: true }, b: COPY };
  const projects = [1, 2, 3].map(() => repository(graph, { 'src/x': 'x'.repeat(3e6) }));
  await Promise.all(projects.slice(1).map((project) => verdicts(project, env)));
  expect(new Set(Object.values(await verdicts(projects[0], env)))).toEqual(new Set(['hit']));
  expect(projects[0].read('dist/x')).toHaveLength(3e6);
});

test('deleting the state folder during a run does not fail it', async () => {
  const project = repository(
    { a: { ...COPY, run: `rm -r .dagrun; ${COPY.run}` }, b: { needs: 'a', run: 'true', cache: true } },
    { 'src/x': '' },
  );
  const result = await project.run();
  expect([result.code, project.exists('dist/x')]).toEqual([0, true]);
});

test('only its owner can read the store', async () => {
  const project = repository({ a: COPY }, { 'src/x': 'private' });
  await verdicts(project);
  const modes = Object.values(snapshot(project.path('.dagrun/cache'))).map((entry) => entry.slice(0, 3));
  expect(new Set(modes)).toEqual(new Set(['700', '600']));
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
  const result = await start([...MOUNTING, script, 'sh', process.execPath, CLI, '--observe=false'], {
    cwd: project.dir,
    env: CLEAN_ENV,
  }).done;
  expect([result.code, printed(result).match(/ENOSPC/g)]).toEqual([0, ['ENOSPC']]);
});
