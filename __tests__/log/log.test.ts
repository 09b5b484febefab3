import { spawn } from 'node:child_process';
import { text } from 'node:stream/consumers';
import { groupsOf, until, waitFor } from '../support/processes';
import { CLEAN_ENV, CLI, Project } from '../support/project';

test('each task is one group, whatever its own groups do', async () => {
  const project = new Project(`
    a: echo "::group::mine"; echo a1; touch a1; ${waitFor('b1')}; echo a2
    b: ${waitFor('a1')}; echo "::endgroup::"; echo b1; echo "x##[group]old"; touch b1; echo b2`);
  const { groups } = groupsOf((await project.action()).stdout);
  const own = groups.map(({ lines }) => lines.filter((line) => !line.startsWith('…')));
  expect(own.toSorted()).toEqual([
    ['b1', '▸ old', 'b2'],
    ['▸ mine', 'a1', 'a2'],
  ]);
});

test('the line of a task that hangs, and who is running, show while it runs', async () => {
  const project = new Project(`
    talker: echo one line; ${waitFor('go')}
    silent: ${waitFor('go')}`);
  const running = project.startAction();
  await running.printed('one line');
  expect(await running.printed('still running')).toMatch(/still running: talker \(.*\), silent/);
  project.write({ go: '' });
  expect(groupsOf((await running.done).stdout).groups[0].title).toBe('▶ talker');
});

test('a failure shows at once and unfolded, even while a slow task is printed live', async () => {
  const project = new Project(`
    slow: echo before; ${waitFor('end')}; echo after
    bad: ${waitFor('fail')}; echo the cause; exit 1`);
  const running = project.startAction();
  await running.printed('before');
  project.write({ fail: '' });
  await running.printed('the cause');
  project.write({ end: '' });
  const { groups, outside } = groupsOf((await running.done).stdout);
  expect(outside).toContain('the cause');
  expect(groups.flatMap(({ lines }) => lines).filter((line) => !line.startsWith('…'))).toEqual([
    'before',
    'after',
  ]);
});

test('the end of a slow task that fails is shown again, unfolded', async () => {
  const project = new Project(`slow: echo the cause; ${waitFor('fail')}; exit 1`);
  const running = project.startAction();
  await running.printed('the cause');
  project.write({ fail: '' });
  expect((await running.done).stdout).toMatch(
    /::endgroup::\n✗ slow failed: exit code 1 \(.*\)\n {2}│ the cause\n/,
  );
});

test('one failure among fifty tasks is recapped last', async () => {
  const passing = Object.fromEntries(Array.from({ length: 50 }, (_, i) => [`t${i}`, 'echo fine']));
  const project = new Project({
    'dagrun.yml': { bad: 'echo "::error::oops"; exit 2', next: { needs: 'bad', run: 'x' }, ...passing },
  });
  const { stdout, outputs } = await project.action();
  expect(stdout.split('\n').slice(-6)).toEqual([
    expect.stringMatching(/^::error::✗ bad failed: exit code 2/),
    '  │ error: oops',
    '  To run it again: dagrun run bad',
    '  Not finished because of it: next',
    expect.stringMatching(/^✗ Failed after .*: 50 passed, 1 skipped, 1 failed$/),
    '',
  ]);
  expect([stdout.match(/::error::oops/g).length, outputs.failed]).toEqual([1, '["bad"]']);
});

test('a reader that starts late still gets every byte, and the recap', async () => {
  const project = new Project(`a: seq 1000000; head -c 3000000 /dev/zero | tr '\\0' x; exit 1`);
  const child = spawn(process.execPath, [CLI, '--report', 'report.json'], {
    cwd: project.dir,
    env: CLEAN_ENV,
  });
  await until(() => project.exists('report.json'));
  const log = await text(child.stdout);
  const numbers = Array.from({ length: 1_000_000 }, (_, i) => `${i + 1}\n`).join('');
  expect(log.replace(/^(?:[…▶✗]).*\n/gm, '').startsWith(`${numbers}${'x'.repeat(3_000_000)}\n`)).toBe(true);
  expect(log).toMatch(/Failed after .*\n$/);
});

test('output far larger than the heap passes through it', async () => {
  const project = new Project(
    `a: head -c 100000000 /dev/zero | tr '\\0' x; yes a short line | head -c 50000000`,
  );
  const child = spawn(process.execPath, ['--max-old-space-size=48', CLI], {
    cwd: project.dir,
    env: CLEAN_ENV,
  });
  let length = 0;
  for await (const bytes of child.stdout) length += bytes.length;
  expect(length).toBeGreaterThan(150_000_000);
});

describe.each(['grouped', 'live', 'failures'])('with %s logs', (logs) => {
  test('annotations point to the file from the workspace', async () => {
    const project = new Project({ 'packages/x/src/a.ts': '', 'packages/x/m.json': '{}' });
    const lines = [
      '::error file=src/a.ts,line=3,title=a%2Cb::no%0Ano',
      '::notice file=packages/x/src/a.ts ::already from the workspace',
      '  ::WARNING::hm',
      '::add-matcher::m.json',
    ];
    const task = { 'working-directory': 'packages/x', run: lines.map((line) => `echo '${line}'`).join('\n') };
    const { stdout } = await project.action({ logs, tasks: JSON.stringify({ task }) });
    expect(stdout.split('\n')).toEqual(
      expect.arrayContaining([
        '::error file=packages/x/src/a.ts,line=3,title=a%2Cb::no%0Ano',
        '::notice file=packages/x/src/a.ts::already from the workspace',
        '::warning::hm',
        `::add-matcher::${project.path('packages/x/m.json')}`,
      ]),
    );
  });

  test("a compiler's lines are as a problem matcher needs them", async () => {
    const project = new Project({ 'packages/x/(app)/a.ts': '' });
    const run = `echo '(app)/a.ts(1,2): error TS1: no'; echo 'example.com:80 is up'; exit 1`;
    const { stdout } = await project.action({
      logs,
      tasks: JSON.stringify({ t: { 'working-directory': 'packages/x', run } }),
    });
    expect(stdout).toMatch(
      /^packages\/x\/\(app\)\/a.ts\(1,2\): error TS1: no\n(\[t\] )?example.com:80 is up$/m,
    );
  });

  test('commands that would fail or silence the whole step are only text', async () => {
    const lines = [
      '::set-env name=A::1',
      'x\\r::add-path::/x',
      'a ##[set-env name=A]1',
      '::add-matcher::nowhere',
      '::echo::maybe',
    ];
    const run = [
      ...lines,
      '::stop-commands::pause1',
      '::error::quoted',
      '::pause1::',
      '::stop-commands::never',
    ].map((line) => `printf '${line}\\n'`);
    const tasks = JSON.stringify({
      '::a': {
        name: '##[error]x\n::error::y',
        run: [...run, 'exit 1'].join('\n'),
        'continue-on-error': true,
      },
    });
    const { stdout } = await new Project().action({ logs, tasks });
    const commands = stdout.split(/[\r\n]/).filter((line) => /^\s*::|##\[/.test(line));
    expect(commands).toEqual([expect.stringMatching(/^::warning::✗ /)]);
    expect(stdout).toContain('::error::quoted');
  });
});

test('stopped commands set no output, until they are resumed or the attempt ends', async () => {
  const project = new Project(`
    a:
      retry: 1
      run: |
        mkdir once && echo ::stop-commands::never && exit 1
        printf '%s\\n' ::stop-commands::Pause '::set-output name=stopped::1' ::PAUSE:: '::set-output name=resumed::1'
        echo ::notice::heard`);
  const { outputs, stdout } = await project.action();
  expect(JSON.parse(outputs.outputs)).toEqual({ a: { resumed: '1' } });
  expect(stdout).toContain('\n\u200b::set-output name=stopped::1\n::notice::heard\n');
});

test('live logs put the id before each line, as it is written', async () => {
  const project = new Project(`a: echo one; printf 'two\\r\\nthree\\rfour\\n'; ${waitFor('go')}`);
  const running = project.start(['--logs', 'live']);
  expect(await running.printed('four\n')).toBe('[a] one\n[a] two\r\n[a] three\r[a] four\n');
  project.write({ go: '' });
  await running.done;
});

test('failures logs show the output of failed tasks alone', async () => {
  const { stdout } = await new Project('good: echo quiet\nbad: echo loud; exit 1').run([
    '--logs',
    'failures',
  ]);
  expect([stdout.includes('quiet'), stdout.includes('\nloud\n'), stdout.includes('✓ good')]).toEqual([
    false,
    true,
    true,
  ]);
});

test('outside GitHub, commands become plain lines, with no colour', async () => {
  const { stdout } = await new Project(
    `a: echo '::warning file=a.c,line=2::hm'; echo '::debug::x'; echo std::vector`,
  ).run();
  expect(stdout).toMatch(/^✓ a \(\w+\)\nwarning: a.c:2: hm\nstd::vector\n✓ Passed in \w+: 1 passed\n$/);
});
