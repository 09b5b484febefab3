// What a record holds for each way in which a task can use a path.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { commitAll } from '../../support/commit';
import { CLEAN_ENV, Project, temporaryFolder } from '../../support/project';
import { FIRST, remove } from '../support';
import { Checkout, observed } from './support';

/** Runs a cached task for each script, and checks that all are stored. */
async function stored(scripts, files, prepare?) {
  const tasks = Object.entries(scripts).map(([id, run]) => [id, { run, cache: true }]);
  const checkout = Checkout.of(Object.fromEntries(tasks), files);
  prepare?.(checkout);
  expect(await checkout.verdicts()).toEqual(Object.fromEntries(tasks.map(([id]) => [id, FIRST])));
  return checkout;
}

/** The verdicts that are not hits. */
async function misses(checkout, changes?) {
  const all = Object.entries(await checkout.verdicts(changes));
  return Object.fromEntries(all.filter(([, verdict]) => verdict !== 'hit'));
}

observed('a file counts by as much as the task learnt of it', async () => {
  const checkout = await stored(
    {
      opens: 'cat d/file',
      links: 'mkdir -p dist && ln -f d/linked dist/linked',
      stats: 'stat d/file',
      asks: `node -e 'fs.accessSync("d/file")'`,
      misses: '[ ! -e d/later ] || true',
      lists: 'echo d/*',
    },
    { 'd/file': 'old', 'd/linked': 'old' },
  );
  const changed = { opens: 'd/file changed', stats: 'd/file changed' };
  remove(checkout, 'dist');
  expect(await misses(checkout, { 'd/file': 'new', 'd/linked': 'new' })).toEqual({
    ...changed,
    links: 'd/linked changed',
  });
  expect(await misses(checkout, { 'd/later': '' })).toEqual({
    misses: 'd/later is new',
    lists: 'd/later is new',
  });
  fs.chmodSync(checkout.path('d/file'), 0o755);
  expect(await misses(checkout)).toMatchObject(changed);
  remove(checkout, 'd/file');
  expect((await checkout.run(['asks'])).tasks.asks).toMatchObject({
    status: 'failure',
    cache: { miss: 'd/file is gone' },
  });
});

observed("a program and a script's interpreter count, inside the checkout or not", async () => {
  const outside = new Project();
  const install = (name, program) => fs.copyFileSync(program, outside.path(name));
  install('interpreter', '/bin/true');
  install('program', '/bin/true');
  const checkout = await stored(
    { script: './script', program: outside.path('program') },
    { script: `#!${outside.path('interpreter')}\n` },
    ({ dir }) => fs.chmodSync(`${dir}/script`, 0o755),
  );
  expect(await misses(checkout)).toEqual({});
  install('interpreter', '/bin/echo');
  install('program', '/bin/echo');
  expect(await misses(checkout)).toEqual({
    script: expect.stringContaining('/interpreter changed'),
    program: expect.stringContaining('/program changed'),
  });
});

observed("a listing holds kinds, but not the task's own files, scratch or dagrun's state", async () => {
  const checkout = Checkout.of('echo * .* > list.log', { entry: '' }, { DAGRUN_DIR: '' });
  expect(await checkout.verdict()).toBe(FIRST);
  expect(await checkout.verdict({ '__pycache__/a.pyc': '', entry: 'changed' })).toBe('hit');
  remove(checkout, 'entry');
  expect(await checkout.verdict({ 'entry/file': '' })).toBe('entry changed');
});

observed('a link counts by its target and by what lies behind it', async () => {
  const point = (checkout, target) => {
    remove(checkout, 'link');
    fs.symlinkSync(target, checkout.path('link'));
  };
  const checkout = await stored({ task: 'cat link/file' }, { 'a/file': '', 'b/file': '' }, (it) =>
    point(it, 'a'),
  );
  expect(await checkout.verdict({ 'b/file': 'new' })).toBe('hit');
  expect(await checkout.verdict({ 'a/file': 'new' })).toBe('a/file changed');
  point(checkout, 'b');
  expect(await checkout.verdict()).toBe('link changed');
});

observed('a file that it wrote before reading does not count', async () => {
  const checkout = await stored({ task: 'echo own > own.log; cat own.log' }, {});
  const fresh = checkout.clone();
  expect([await fresh.verdict(), fresh.read('own.log')]).toEqual(['hit', 'own\n']);
});

observed('a file that it read and then wrote counts as it was before', async () => {
  const checkout = await stored({ task: 'sed -i s/a/aa/ text' }, { text: 'a' });
  expect([await checkout.verdict(), checkout.read('text')]).toEqual(['text changed', 'aaa']);
  expect([await checkout.verdict({ text: 'a' }), checkout.read('text')]).toEqual(['hit', 'aa']);
});

observed('nothing is stored if the earlier contents of such a file are not known', async () => {
  const task = { run: 'sed -i s/a/aa/ ../far/text', 'working-directory': 'near', cache: true };
  const checkout = Checkout.of({ task }, { 'near/file': '', 'far/text': 'a' });
  expect(await checkout.verdict()).toContain('it read far/text and then changed it');
  expect(await checkout.verdict({ 'far/text': 'a' })).toBe(FIRST);
  expect([await checkout.verdict({ 'far/text': 'a' }), checkout.read('far/text')]).toEqual(['hit', 'aa']);
});

observed('a task that reads git runs again after a commit or a tag', async () => {
  const checkout = await stored({ git: 'git describe --tags --always', other: 'cat file' }, { file: '' });
  expect(await misses(checkout)).toEqual({});
  commitAll(checkout.dir);
  expect(Object.keys(await misses(checkout))).toEqual(['git']);
  execFileSync('git', ['tag', 'v1'], { cwd: checkout.dir, env: CLEAN_ENV });
  expect(Object.keys(await misses(checkout))).toEqual(['git']);
});

observed('an exclusion in `inputs` takes a path out of the record', async () => {
  const checkout = Checkout.of({ task: { run: 'cat a b', inputs: ['!b'], cache: true } }, { a: '', b: '' });
  expect(await checkout.verdict()).toBe(FIRST);
  expect(await checkout.verdict({ b: 'new' })).toBe('hit');
  expect(await checkout.verdict({ a: 'new' })).toBe('a changed');
});

observed('an ancestor counts only through the files that were read, and old records still hit', async () => {
  const checkout = Checkout.of(
    { first: 'head -1 text > first.log', task: { needs: 'first', run: 'cat first.log', cache: true } },
    { text: 'a\nb\n' },
  );
  expect(await checkout.verdict()).toBe(FIRST);
  expect(await checkout.verdict({ text: 'a\nc\n' })).toBe('hit');
  expect(await checkout.verdict({ text: 'b\n' })).toBe('first.log changed');
  expect(await checkout.verdict({ text: 'a\n' })).toBe('hit');
});

observed("temporary files and tools' caches are neither inputs nor outputs", async () => {
  const HOME = temporaryFolder();
  const caches = '~/.cache/tool ~/.npm node_modules/.cache __pycache__';
  const run = `date > "$(mktemp)"; mkdir -p ${caches}; for d in ${caches}; do date >> $d/x; cat $d/x; done`;
  const checkout = Checkout.of(
    run,
    { '.gitignore': '__pycache__\nnode_modules\n' },
    { HOME, TMPDIR: temporaryFolder() },
  );
  expect(await checkout.verdict()).toBe(FIRST);
  expect(await checkout.verdict({ '__pycache__/x': '', 'node_modules/.cache/x': '' })).toBe('hit');
  const fresh = checkout.clone();
  expect([await fresh.verdict(), fresh.exists('__pycache__')]).toEqual(['hit', false]);
});

observed(
  'a program counts even in a cache folder, as does a temporary file that another task left',
  async () => {
    const home = new Project({ '.cache/tool': '#!/bin/sh\n' });
    fs.chmodSync(home.path('.cache/tool'), 0o755);
    const graph = {
      program: { run: '~/.cache/tool', cache: true },
      lender: 'cp text "$TMPDIR"',
      reader: { needs: 'lender', run: 'cat "$TMPDIR/text"', cache: true },
    };
    const checkout = Checkout.of(graph, { text: 'old' }, { HOME: home.dir, TMPDIR: temporaryFolder() });
    await checkout.run();
    expect(await checkout.verdicts()).toMatchObject({ program: 'hit', reader: 'hit' });
    home.write({ '.cache/tool': '#!/bin/sh\ntrue\n' });
    expect(await checkout.verdicts({ text: 'new' })).toMatchObject({
      program: '~/.cache/tool changed',
      reader: expect.stringContaining('/text changed'),
    });
  },
);

observed('a record hits in another checkout and home, unless the result holds the path', async () => {
  const home = (text) => new Project({ '.toolrc': text }).dir;
  const checkout = await stored(
    { plain: 'cat "$PWD/file" ~/.toolrc', placed: 'pwd > place.log' },
    { file: '' },
    ({ env }) => (env.HOME = home('old')),
  );
  checkout.env.HOME = home('old');
  const fresh = checkout.clone();
  expect(await misses(fresh)).toEqual({ placed: 'its stored result holds the path of another checkout' });
  expect(fresh.lines('place.log')).toEqual([fresh.dir]);
  fresh.env.HOME = home('new');
  expect(await misses(fresh)).toEqual({ plain: '~/.toolrc changed' });
});

observed(
  'a folder of PATH that lies behind a closed one does not keep a result from being stored',
  async () => {
    // Root may enter any folder, so the refusal is imitated.
    const { native } = fs.realpathSync;
    const spy = jest.spyOn(fs.realpathSync, 'native').mockImplementation((file) => {
      if (file !== '/closed/bin') return native(file);
      throw Object.assign(new Error('permission denied'), {
        code: 'EACCES',
        syscall: 'realpath',
        errno: -13,
      });
    });
    const checkout = Checkout.of('true', {}, { PATH: `${CLEAN_ENV.PATH}:/closed/bin` });
    const verdicts = [await checkout.verdict(), await checkout.verdict()];
    spy.mockRestore();
    expect(verdicts).toEqual([FIRST, 'hit']);
  },
);
