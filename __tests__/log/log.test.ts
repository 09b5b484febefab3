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

test('one failure among many tasks is recapped last', async () => {
  const passing = Object.fromEntries(Array.from({ length: 12 }, (_, i) => [`t${i}`, 'echo fine']));
  const project = new Project({
    'dagrun.yml': { bad: 'echo "::error::oops"; exit 2', next: { needs: 'bad', run: 'x' }, ...passing },
  });
  const { stdout, outputs } = await project.action();
  expect(stdout.split('\n').slice(-6)).toEqual([
    expect.stringMatching(/^::error::✗ bad failed: exit code 2/),
    '  │ error: oops',
    '  To run it again: dagrun run bad',
    '  Not finished because of it: next',
    expect.stringMatching(/^✗ Failed after .*: 12 passed, 1 skipped, 1 failed$/),
    '',
  ]);
  expect([stdout.match(/::error::oops/g).length, outputs.failed]).toEqual([1, '["bad"]']);
});

test('a reader that starts late still gets every byte, and the recap', async () => {
  const project = new Project(`a: seq 300000; head -c 3000000 /dev/zero | tr '\\0' x; exit 1`);
  const child = spawn(process.execPath, [CLI, '--report', 'report.json'], {
    cwd: project.dir,
    env: CLEAN_ENV,
  });
  await until(() => project.exists('report.json'));
  const log = await text(child.stdout);
  const numbers = Array.from({ length: 300_000 }, (_, i) => `${i + 1}\n`).join('');
  expect(log.replace(/^(?:[…▶✗]).*\n/gm, '').startsWith(`${numbers}${'x'.repeat(3_000_000)}\n`)).toBe(true);
  expect(log).toMatch(/Failed after .*\n$/);
});

test('output far larger than the heap passes through it', async () => {
  const project = new Project(
    `a: head -c 60000000 /dev/zero | tr '\\0' x; yes a short line | head -c 50000000`,
  );
  const child = spawn(process.execPath, ['--max-old-space-size=48', CLI], {
    cwd: project.dir,
    env: CLEAN_ENV,
  });
  let length = 0;
  for await (const bytes of child.stdout) length += bytes.length;
  expect(length).toBeGreaterThan(110_000_000);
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
