import { waitFor } from '../support/processes';
import { Project } from '../support/project';

test('a value with quotes, newlines and substitutions arrives unchanged, and is never run', async () => {
  const value = `it's "x"\n$(touch ran) \`touch ran\` \${{ secrets.X }}\n`;
  const project = new Project({
    value,
    'dagrun.yml': `
      meta: (echo 'Text<<END'; cat value; echo; echo END) >> "$GITHUB_OUTPUT"
      between: { needs: meta, run: "true" }
      use:
        needs: between
        if: needs.meta.outputs.text != '' && needs.between.result == 'success'
        env: { V: { from: needs.meta.outputs.TEXT } }
        run: printf %s "$V" > got`,
  });
  const { outputs } = await project.action();
  expect([project.read('got'), project.exists('ran')]).toEqual([value, false]);
  expect(JSON.parse(outputs.outputs)).toEqual({ meta: { Text: value } });
});

test('exports reach descendants and later steps in graph order, and no other task', async () => {
  const exporting = (name) =>
    `printf 'V=${name}\\n${name}<<E\\n1\\n2\\nE\\n' >> "$GITHUB_ENV"; echo /${name} >> "$GITHUB_PATH"`;
  const project = new Project({
    'dagrun.yml': {
      a: `${waitFor('b.done')}; ${exporting('a')}`,
      b: `${exporting('b')}; touch b.done`,
      both: { needs: ['b', 'a'], run: 'echo "$V $a $PATH" > both' },
      own: { needs: 'both', env: { V: 'own' }, run: 'echo "$V $b" > own' },
      gate: waitFor('own'),
      stranger: { needs: 'gate', run: 'echo "$V$a$b$PATH" > stranger' },
    },
  });
  const { env, path } = await project.action();
  expect(project.read('both')).toBe(`b 1\n2 /b:/a:${process.env.PATH}\n`);
  expect([project.read('own'), project.read('stranger')]).toEqual(['own 1\n2\n', `${process.env.PATH}\n`]);
  expect([env, path]).toEqual([{ V: 'b', a: '1\n2', b: '1\n2' }, ['/a', '/b']]);
});

test("NODE_OPTIONS and the runner's own variables cannot be exported", async () => {
  const project = new Project(`
    a: printf 'NODE_OPTIONS=--bad\\nGITHUB_JOB=other\\nGITHUB_OUTPUT=/x\\n' >> "$GITHUB_ENV"
    b: { needs: a, run: 'echo "$NODE_OPTIONS $GITHUB_JOB" > got; echo v=1 >> "$GITHUB_OUTPUT"' }`);
  const { code, env, stdout } = await project.action({}, { env: { NODE_OPTIONS: '' } });
  expect([code, project.read('got'), env.NODE_OPTIONS]).toEqual([0, ' build\n', undefined]);
  expect(stdout).toContain('::warning::a cannot set NODE_OPTIONS');
});

test('a malformed file command fails that task alone, naming the line', async () => {
  const project = new Project(`
    bad: printf 'ok=1\\nstray\\n' >> "$GITHUB_OUTPUT"
    good: rm "$GITHUB_ENV"; echo '::set-output name=old::style'`);
  const { tasks, outputs } = await project.action();
  expect(tasks.bad).toMatchObject({
    status: 'failure',
    exitCode: 0,
    reason: expect.stringMatching(/^GITHUB_OUTPUT line 2 is neither/),
  });
  expect([tasks.good.status, JSON.parse(outputs.outputs)]).toEqual([
    'success',
    { bad: { ok: '1' }, good: { old: 'style' } },
  ]);
});

(process.platform === 'linux' ? test : test.skip)(
  'a value that no process can be given fails its reader, naming it',
  async () => {
    const project = new Project(`
    a: printf 'big=%200000s\\nnul=a\\0b\\n' >> "$GITHUB_OUTPUT"
    big: { needs: a, env: { BIG: { from: needs.a.outputs.big } }, run: "true" }
    nul: { needs: a, env: { NUL: { from: needs.a.outputs.nul } }, run: "true" }`);
    const { tasks } = await project.run();
    expect([tasks.big.reason, tasks.nul.reason]).toEqual([
      expect.stringMatching(/BIG is over/),
      expect.stringMatching(/NUL holds a NUL/),
    ]);
  },
);

test('hooks run after a failure, even with fail-fast', async () => {
  const project = new Project(`
    bad: exit 1
    next: { needs: bad, run: touch next }
    alarm: { needs: next, if: failure(), env: { R: { from: needs.bad.result } }, run: 'echo $R > alarm' }
    clean: { needs: alarm, if: always(), run: touch clean }`);
  const { code, tasks } = await project.run(['--fail-fast']);
  expect([code, tasks.next.status, project.read('alarm'), project.exists('clean')]).toEqual([
    1,
    'skipped',
    'failure\n',
    true,
  ]);
});

test('an event file may have a BOM, and a damaged one is named', async () => {
  const project = new Project({
    'event.json': '\uFEFF{"number": 7}',
    'dagrun.yml': 'a: { if: github.event.number == 7, run: "true" }',
  });
  const env = { GITHUB_EVENT_PATH: project.path('event.json') };
  expect((await project.run([], { env })).tasks.a.status).toBe('success');
  project.write({ 'event.json': '{"number":' });
  const { code, stdout, stderr } = await project.run([], { env });
  expect(code).toBe(2);
  expect(stdout + stderr).toContain(
    `The event in GITHUB_EVENT_PATH, ${env.GITHUB_EVENT_PATH}, cannot be read`,
  );
});

test('conditions see the event, the runner and the environment', async () => {
  const project = new Project({
    'event.json': { pull_request: { draft: true } },
    'dagrun.yml': `
      yes: { if: "github.event.pull_request.draft && github.job == 'build' && runner.os != '' && env.CI", run: "true" }
      no: { if: github.event_name == 'push', run: exit 1 }
      broken: { if: fromJSON(env.CI).x || fromJSON(env.HOME), run: "true" }`,
  });
  const { tasks } = await project.action({}, { env: { GITHUB_EVENT_PATH: project.path('event.json') } });
  expect([tasks.yes.status, tasks.no.reason]).toEqual([
    'success',
    "its condition is false: github.event_name == 'push'",
  ]);
  expect(tasks.broken).toMatchObject({
    status: 'failure',
    reason: expect.stringContaining('cannot be evaluated'),
  });
});

test('each attempt starts with empty outputs, and a pass on retry is flaky', async () => {
  const project = new Project(`
    flaky:
      retry: { count: 3, delay: 10ms, backoff: 2 }
      run: echo x >> tries; n=$(grep -c x tries); echo "try$n=1" >> "$GITHUB_OUTPUT"; [ $n = 3 ]
    bad: { retry: 1, continue-on-error: true, run: exit 4 }`);
  const { code, tasks, outputs, summary } = await project.action();
  expect(tasks.flaky).toMatchObject({ status: 'success', attempts: 3, flaky: true });
  expect(tasks.bad).toMatchObject({ status: 'failure', attempts: 2, exitCode: 4 });
  expect([code, JSON.parse(outputs.outputs), summary.includes('flaky')]).toEqual([
    0,
    { flaky: { try3: '1' } },
    true,
  ]);
});

test('groups and matrices run in the order they describe', async () => {
  const project = new Project(`
    all:
      serial:
        first:
          parallel:
            chain:
              serial:
                step1: echo 1 >> order
                step2: echo 2 >> order; touch two
            step3: ${waitFor('two')}; echo 3 >> order
        step4: { matrix: { n: [a, b] }, max-parallel: 1, run: 'mkdir busy; echo "4$MATRIX_N" >> order; rmdir busy' }`);
  expect([(await project.run()).code, project.lines('order')]).toEqual([0, ['1', '2', '3', '4a', '4b']]);
});
