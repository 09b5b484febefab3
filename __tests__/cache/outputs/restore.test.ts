import fs from 'node:fs';
import path from 'node:path';
import { hashBytes } from '../../../src/cache/files/hashes';
import { Restore } from '../../../src/cache/outputs/restore';
import { plainTask } from '../../../src/graph/model';
import { checkoutOf } from '../checkout';
import { Project, temporaryFolder } from '../../support/project';
import { bundles, COPY, inBothModes, remove, snapshot, verdicts } from '../support';

const HIT = { a: 'hit' };

inBothModes(({ folder, repository, test }) => {
  test('modes, links, odd names and empty folders survive, and what is in place is not written again', async () => {
    const run = `mkdir -p dist/empty dist/node_modules/x dist/locked; cd dist; echo 1 > 'a b\né'; echo 2 > tool; chmod 750 tool
    : > node_modules/x/.none; ln -s tool link; ln -s nowhere dangling; echo 3 > locked/file; chmod 555 locked`;
    const project = repository({ a: { run, outputs: 'dist/**', cache: true } });
    await verdicts(project);
    const built = snapshot(project.dir);
    fs.chmodSync(project.path('dist/locked'), 0o755);
    remove(project, 'dist');
    expect(await verdicts(project)).toEqual(HIT);
    expect(snapshot(project.dir)).toEqual(built);

    const { ino, mtimeMs } = fs.statSync(project.path('dist/tool'));
    remove(project, 'dist/link', 'dist/empty');
    expect(await verdicts(project)).toEqual(HIT);
    expect(snapshot(project.dir)).toEqual(built);
    expect(fs.statSync(project.path('dist/tool'))).toMatchObject({ ino, mtimeMs });
    fs.chmodSync(project.path('dist/locked'), 0o755);
  });

  describe.each([
    ['in a repository', repository],
    ['outside git', folder],
  ])('%s', (_, create) => {
    test('the compiled file of a removed source is neither stored nor left by a hit', async () => {
      const project = create({ a: COPY }, { 'src/a': '', 'src/b': '' });
      const built = () => fs.readdirSync(project.path('dist'));
      await verdicts(project);
      remove(project, 'src/b');
      expect([await verdicts(project), built()]).toEqual([
        { a: expect.stringContaining('src/b is gone') },
        ['a'],
      ]);
      project.write({ 'src/b': '' });
      expect([await verdicts(project), built()]).toEqual([HIT, ['a', 'b']]);
      remove(project, 'src/b');
      expect([await verdicts(project), built()]).toEqual([HIT, ['a']]);
    });

    test('an edited output is left for the task to deal with, and the stored result is unharmed', async () => {
      const project = create({ a: COPY }, { 'src/x': 'good' });
      await verdicts(project);
      remove(project, 'dist');
      await verdicts(project);
      fs.writeFileSync(project.path('dist/x'), 'evil', { flag: 'r+' });
      expect((await verdicts(project, {}, ['--cache', 'read-only'])).a).toContain('dist/x');
      remove(project, 'dist');
      expect([await verdicts(project), project.read('dist/x')]).toEqual([HIT, 'good']);
    });
  });

  test('a hit never writes through a link that took the place of an output', async () => {
    const run = 'rm -rf dist; mkdir -p dist/sub; echo built | tee dist/x dist/sub/x';
    const project = repository({ a: { ...COPY, run } }, { 'src/x': 'source' });
    await verdicts(project);
    remove(project, 'dist/x', 'dist/sub');
    fs.symlinkSync('../src/x', project.path('dist/x'));
    fs.symlinkSync('../src', project.path('dist/sub'));
    await verdicts(project);
    expect(['src/x', 'dist/x', 'dist/sub/x'].map((name) => project.read(name))).toEqual([
      'source',
      'built\n',
      'built\n',
    ]);
  });

  test("another checkout hits, unless the result holds the first one's path", async () => {
    const graph = { a: COPY, b: { run: 'pwd > where.log', outputs: 'where.log', cache: true } };
    const [first, second] = [1, 2].map(() => repository(graph, { 'src/x': '' }));
    const env = { DAGRUN_DIR: first.path('.dagrun') };
    await verdicts(first, env);
    expect(await verdicts(second, env)).toEqual({
      a: 'hit',
      b: 'its stored result holds the path of another checkout',
    });
    expect(second.read('where.log')).toBe(`${second.dir}\n`);
  });

  test.each([
    ['a bundle is altered', (file) => fs.writeFileSync(file, 'CONTENTS')],
    ['a bundle is gone', (file) => fs.rmSync(file)],
  ])('the task runs and repairs the store when %s', async (_, damage) => {
    const project = repository({ a: COPY }, { 'src/x': 'contents' });
    await verdicts(project);
    const built = snapshot(project.dir);
    remove(project, 'dist');
    bundles(project).forEach(damage);
    expect((await verdicts(project)).a).toMatch(/cache|damaged/);
    expect(snapshot(project.dir)).toEqual(built);
    remove(project, 'dist');
    expect(await verdicts(project)).toEqual({ a: 'hit' });
  });
});

test.each([
  ['outside the root', (file, outside) => [{ ...file, name: `dist/../../${path.basename(outside)}/x` }]],
  ['that is absolute', (file, outside) => [{ ...file, name: `${outside}/x` }]],
  ['in .git', (file) => [{ ...file, name: '.git/hooks/pre-commit' }]],
  ['in the state folder', (file) => [{ ...file, name: '.dagrun/x' }]],
  [
    'behind its own link',
    (file, outside) => [
      { ...file, name: 'l', type: 'link', content: outside },
      { ...file, name: 'l/x' },
    ],
  ],
])('a result that names a path %s is refused', async (_, filesOf) => {
  const checkout = await checkoutOf(new Project());
  const files = filesOf({ type: 'file', mode: 0o644, size: 0, content: '' }, temporaryFolder());
  const restore = new Restore(checkout, plainTask('a'));
  await expect(restore.add({ files, removed: [] })).rejects.toThrow('its stored result names a path');
});

test('an old output stays if it is edited after it was found to be safe to delete', async () => {
  const project = new Project({ old: 'built' });
  const checkout = await checkoutOf(project);
  const content = hashBytes(Buffer.from('built'));
  checkout.known.place('a', [{ name: 'old', type: 'file', content, disposable: true }]);
  const leftovers = await checkout.known.leftovers('a');
  expect([...leftovers.keys()]).toEqual([project.path('old')]);

  project.write({ old: 'my own work' });
  checkout.forgetAll();

  await expect(new Restore(checkout, plainTask('a'), leftovers).apply()).rejects.toThrow(
    'old is being changed',
  );
  expect(project.read('old')).toBe('my own work');
});
