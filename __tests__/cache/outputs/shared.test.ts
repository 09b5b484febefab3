import {
  COPY,
  FIRST,
  freshCheckout,
  inBothModes,
  pause,
  paused,
  release,
  snapshot,
  verdicts,
} from '../support';

/** Runs after each step, checks `dist`, and gives the last one's verdicts. */
async function follow(project, steps, expected) {
  let last;
  for (const step of steps) {
    if (step === 'fresh') freshCheckout(project);
    else project.write(step);
    last = await verdicts(project);
    expect(snapshot(project.path('dist'))).toEqual(expected());
  }
  return last;
}

const file = (text) => expect.stringMatching(new RegExp(`^\\d+ ${text}$`));

inBothModes(({ isObserved, repository, test }) => {
  test('ordered tasks may share a folder, and the later one may rewrite and remove files of the earlier', async () => {
    const project = repository(
      {
        build: {
          run: 'mkdir -p dist; cp a dist/code; cp a dist/index; : > dist/temporary',
          inputs: 'a',
          outputs: 'dist/**',
          cache: true,
        },
        types: {
          needs: 'build',
          run: 'cp b dist/types; cat b >> dist/index; rm dist/temporary',
          inputs: 'b',
          outputs: 'dist/**',
          cache: true,
        },
      },
      { a: '1', b: '1' },
    );
    const expected = () => {
      const [a, b] = [project.read('a'), project.read('b')];
      return { code: file(a), types: file(b), index: file(a + b) };
    };
    const steps = [{}, {}, { b: '2' }, { a: '2' }, { a: '1', b: '1' }, 'fresh'];
    expect(await follow(project, steps, expected)).toEqual({ build: 'hit', types: 'hit' });
  });

  test("a task may bring a sibling's project up to date, as `tsc -b` does", async () => {
    const make = `for p; do cmp -s $p dist/$p/state && continue
    mkdir -p dist/$p; [ -e dist/$p/types ] || printf t > dist/$p/types; cp $p dist/$p/state; done`;
    const project = repository(
      {
        app: { run: 'sh make.sh lib app', inputs: ['app', 'lib'], outputs: 'dist/app', cache: true },
        lib: { needs: 'app', run: 'sh make.sh lib', inputs: 'lib', outputs: 'dist/lib', cache: true },
      },
      { 'make.sh': make, app: '1', lib: '1' },
    );
    const filesOf = (name) => ({
      [`${name}/`]: expect.anything(),
      [`${name}/types`]: file('t'),
      [`${name}/state`]: file(project.read(name)),
    });
    const steps = [{}, {}, { app: '2', lib: '2' }, { app: '1', lib: '1' }, 'fresh'];
    const last = await follow(project, steps, () => ({ ...filesOf('app'), ...filesOf('lib') }));
    // Unobserved, only build info shows that the files which `lib` found were its to store.
    expect(last).toMatchObject(isObserved ? { app: 'hit', lib: 'hit' } : { app: 'hit' });
  });

  test('two tasks with the same outputs may take turns, if they are not both selected', async () => {
    const writing = (text) => ({
      run: `mkdir -p dist; printf ${text} > dist/a`,
      outputs: 'dist',
      cache: true,
    });
    const project = repository({ debug: writing('debug'), release: writing('release') });
    await expect(project.run()).rejects.toThrow('overlap');
    for (const id of ['debug', 'release', 'debug']) {
      await verdicts(project, {}, [id]);
      expect(project.read('dist/a')).toBe(id);
    }
    freshCheckout(project);
    expect(await verdicts(project, {}, ['debug'])).toEqual({ debug: 'hit' });
  });

  test('what another task has written among the outputs, without saying so, is an input', async () => {
    const assets = { run: 'mkdir -p dist; cp logo.log dist/logo', inputs: [] };
    const project = repository(
      { assets, a: { ...COPY, needs: 'assets', run: 'cp dist/logo dist/page' } },
      { 'src/x': '', 'logo.log': '1' },
    );
    await verdicts(project);
    expect((await verdicts(project)).a).toBe('hit');
    project.write({ 'logo.log': '2' });
    expect([(await verdicts(project)).a, project.read('dist/page')]).toEqual([
      expect.stringContaining('dist/logo changed'),
      '2',
    ]);
  });

  test.each(['true', 'false'])('a second run with `--cache %s` gets no mixture stored', async (cache) => {
    const run = `mkdir -p dist; echo $NAME > dist/first; ${pause('$NAME')}; echo $NAME > dist/second`;
    const project = repository({ a: { run, outputs: 'dist', cache: true } });
    const runs = {
      one: await paused(project, { NAME: 'one' }),
      two: await paused(project, { NAME: 'two' }, ['--cache', cache]),
    };
    for (const [name, running] of Object.entries(runs)) {
      release(project, name);
      expect((await running.done).code).toBe(0);
    }
    freshCheckout(project);
    expect(await verdicts(project, { NAME: 'one' })).toEqual({ a: FIRST });
    expect(project.read('dist/first') + project.read('dist/second')).toBe('one\none\n');
  });
});
