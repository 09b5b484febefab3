import fs from 'node:fs';
import { bundles, COPY, git, inBothModes, pause, paused, release, verdicts } from '../support';

inBothModes(({ folder, repository, test }) => {
  describe.each([
    ['in a repository', repository],
    ['outside git', folder],
  ])('%s', (_, create) => {
    test.each(['public/**', '**'])(
      "a user's files survive misses and hits with `outputs: %s`",
      async (outputs) => {
        const project = create(
          { a: { run: 'cp src public/app.js', inputs: 'src', outputs, cache: true } },
          { '.gitignore': 'uploads\napp.js\n*.db\n.env', src: '1', 'public/index.html': '' },
        );
        const own = {
          'public/uploads/a.jpg': 'photo',
          'public/.env': 'A=1',
          'public/draft.html': 'draft',
          'local.db': 'rows',
        };
        project.write(own);
        for (const src of ['1', '2', '1']) {
          project.write({ src });
          await verdicts(project);
          expect(project.read('public/app.js')).toBe(src);
          for (const [name, text] of Object.entries(own)) expect(project.read(name)).toBe(text);
        }
        expect(
          bundles(project)
            .map((file) => fs.readFileSync(file, 'utf8'))
            .sort(),
        ).toEqual(['1', '2']);
      },
    );

    test('a file that the user saves during a run is never deleted or set back', async () => {
      const run = `${pause()}; cp src/a.ts src/a.gen.ts`;
      const project = create({ a: { run, outputs: 'src/**', cache: true } }, { 'src/a.ts': '1' });
      const running = await paused(project);
      project.write({ 'src/edited.ts': 'new', 'src/untouched.ts': 'new' });
      release(project);
      await running.done;
      for (const change of [{ 'src/a.ts': '2' }, { 'src/edited.ts': 'more', 'src/a.ts': '1' }]) {
        project.write(change);
        await verdicts(project);
        expect(
          ['src/edited.ts', 'src/untouched.ts', 'src/a.gen.ts'].map((name) => project.read(name)),
        ).toEqual([change['src/edited.ts'] ?? 'new', 'new', change['src/a.ts']]);
      }
    });

    test('a generated file that the user edits keeps the edit', async () => {
      const run = 'mkdir -p sql; test -e sql/1 || echo auto > sql/1';
      const project = create({ a: { run, outputs: 'sql', cache: true } });
      await verdicts(project);
      project.write({ 'sql/1': 'by hand' });
      for (let runs = 0; runs < 2; runs++) await verdicts(project);
      expect(project.read('sql/1')).toBe('by hand');
    });
  });

  test('a formatter gets each new draft of a file among its outputs', async () => {
    const run = 'for f in src/*.txt; do text=$(sed s/ugly/neat/ $f); printf %s "$text" > $f; done';
    const project = repository(
      { a: { run, inputs: [], outputs: 'src/*.txt', cache: true } },
      { 'src/old.txt': 'ugly' },
    );
    await verdicts(project);
    project.write({ 'src/old.txt': 'ugly' });
    expect([await verdicts(project), project.read('src/old.txt')]).toEqual([{ a: 'hit' }, 'neat']);
    for (const text of ['ugly draft', 'ugly second draft']) {
      project.write({ 'src/new.txt': text });
      expect((await verdicts(project)).a).not.toBe('hit');
      expect(project.read('src/new.txt')).toBe(text.replace('ugly', 'neat'));
    }
  });

  test('a tracked file in an ignored folder, a .env and an input are neither deleted nor stored', async () => {
    const task = {
      run: 'cat dist/given > dist/made',
      inputs: 'dist/given',
      outputs: ['dist', '.env'],
      cache: true,
    };
    const project = repository({ a: task }, { 'dist/.keep': '', 'dist/given': '1', '.env': 'A=1' });
    git(project, 'add', '--force', 'dist/.keep');
    await verdicts(project);
    project.write({ 'dist/given': '2' });
    expect(await verdicts(project)).toEqual({ a: 'dist/given changed' });
    expect(['dist/made', 'dist/.keep', '.env'].map((name) => project.read(name))).toEqual(['2', '', 'A=1']);
    expect(
      bundles(project)
        .map((file) => fs.readFileSync(file, 'utf8'))
        .sort(),
    ).toEqual(['1', '2']);
  });

  test('the sources of a project in a folder that some repository ignores stay', async () => {
    const graph = { a: { run: 'cat src/x', outputs: 'src', cache: true } };
    const project = repository({}, { 'dist/app/dagrun.yml': graph, 'dist/app/src/x': 'source' });
    await verdicts(project, {}, ['-C', 'dist/app']);
    expect(project.read('dist/app/src/x')).toBe('source');
  });

  test('what an exclusion names is left alone', async () => {
    const project = repository(
      { a: { ...COPY, outputs: ['dist/**', '!dist/cache'] } },
      { 'src/x': '', 'dist/cache/x': '1' },
    );
    await verdicts(project);
    project.write({ 'dist/cache/x': '2' });
    expect([await verdicts(project), project.read('dist/cache/x')]).toEqual([{ a: 'hit' }, '2']);
  });
});
