import fs from 'node:fs';
import { Project } from '../../support/project';
import { COPY, FIRST, freshCheckout, inBothModes, pause, printed, repository, verdicts } from '../support';

inBothModes(({ isObserved, repository, test }) => {
  test.each([
    ['absent', undefined],
    ['partly mistyped', ['dist/**', 'typse/**']],
  ])('a build whose `outputs` are %s never leaves the files of another version', async (_, outputs) => {
    const run = 'mkdir -p dist types; cp src dist/a; cp src types/a';
    const project = repository(
      { a: { run, outputs, cache: true } },
      { '.gitignore': 'dist\ntypes', src: '1' },
    );
    for (const src of ['1', '2']) {
      project.write({ src });
      await verdicts(project);
    }
    project.write({ src: '1' });
    const { a } = await verdicts(project);
    expect([a === 'hit', project.read('dist/a'), project.read('types/a')]).toEqual([isObserved, '1', '1']);
  });

  test('`outputs` with exclusions alone name what nothing needs', async () => {
    const project = repository({ a: { run: 'echo $$ > run.log', outputs: '!run.log', cache: true } });
    await verdicts(project);
    project.write({ 'run.log': 'mine' });
    expect([await verdicts(project), project.read('run.log')]).toEqual([{ a: 'hit' }, 'mine']);
    freshCheckout(project);
    expect([await verdicts(project), project.exists('run.log')]).toEqual([{ a: 'hit' }, false]);
  });

  test('a task that leaves a writer running is not stored', async () => {
    const writer = `(until [ -e .dagrun/go ]; do sleep 0.02; done; : > dist/late) > /dev/null 2>&1 &`;
    const project = repository({
      a: { run: `rm -f .dagrun/go; mkdir -p dist; : > dist/early; ${writer}`, outputs: 'dist', cache: true },
      use: { needs: 'a', run: `: > .dagrun/go; until [ -e dist/late ]; do sleep 0.02; done` },
    });
    expect(printed(await project.run())).toContain('No result was stored for "a"');
    expect((await project.cli(['plan'])).stdout).toContain('cache miss');
  });

  test('no result holds what a failed attempt left', async () => {
    const run =
      'mkdir -p dist; if [ -e .dagrun/tried ]; then : > dist/good; else : > .dagrun/tried; : > dist/half; false; fi';
    const project = repository({ a: { run, retry: 1, outputs: 'dist', cache: true } });
    await verdicts(project);
    freshCheckout(project);
    await verdicts(project);
    expect(fs.readdirSync(project.path('dist'))).toEqual(['good']);
  });
});

test.each([
  ['match nothing', { run: 'mkdir -p dist' }, 'its "outputs" match no file'],
  [
    'are behind a link',
    { run: 'mkdir -p .dagrun/real; ln -s .dagrun/real dist; : > dist/x' },
    'lie behind the link dist',
  ],
  [
    'leave out a file that it writes',
    { run: `${COPY.run}; : > extra.log` },
    'extra.log changed while it ran',
  ],
])('an unobserved task whose outputs %s passes, with a warning and no result', async (_, task, warning) => {
  const project = repository({ a: { ...COPY, ...task } }, { 'src/x': '' });
  expect(printed(await project.run())).toContain(warning);
  freshCheckout(project);
  expect(await verdicts(project)).toEqual({ a: FIRST });
});

test('a warning names the task that wrote an input, and the mend', async () => {
  const project = repository(
    {
      check: { run: `: > .dagrun/started; ${pause()}`, inputs: 'gen', cache: true },
      generate: {
        run: 'until [ -e .dagrun/started ]; do sleep 0.02; done; echo 2 > gen; : > .dagrun/go',
        outputs: 'gen',
      },
    },
    { gen: '1' },
  );
  expect(printed(await project.run(['--concurrency', '2']))).toContain(
    '"generate" wrote its input gen while it ran. Order the two with "needs"',
  );
});

test('a task whose folder is a link out of the root runs uncached, and nothing there is deleted', async () => {
  const outside = new Project({ 'dist/old': '' });
  const project = repository({
    a: { run: 'true', 'working-directory': 'out', outputs: 'dist', cache: true },
  });
  fs.symlinkSync(outside.dir, project.path('out'));
  await verdicts(project);
  expect((await verdicts(project)).a).not.toBe('hit');
  expect(outside.exists('dist/old')).toBe(true);
});
