// The printer on a clock that the test moves, with no processes.
import { PassThrough } from 'node:stream';
import { Log } from '../../src/log/log';
import { Printer } from '../../src/log/printer';
import { recap } from '../../src/log/recap';
import { Spool } from '../../src/log/spool';
import { FAILED, report, task } from '../report/support';
import { groupsOf } from '../support/processes';
import { Project } from '../support/project';

/** `start` starts a task that prints these lines, and gives a function that ends it. */
function printing(mode, { env = { GITHUB_ACTIONS: 'true' }, workspace = '/', directory = workspace } = {}) {
  let printed = '';
  const log = new Log(
    new PassThrough().setEncoding('utf8').on('data', (text) => (printed += text)),
    env,
  );
  const printer = new Printer(log, mode, new Spool(''), () => ({ directory, workspace }));
  return {
    log,
    printer,
    start(id, lines = [], name = id) {
      const writer = printer.writerFor({ id, name });
      printer.onEvent({ type: 'task-started', id, atMs: 0 });
      writer.write(Buffer.from(lines.map((line) => `${line}\n`).join('')));
      return (fields) =>
        printer.onEvent({ type: 'task-finished', atMs: 0, ...task(id, { name, ...fields }) });
    },
    text: () => log.sink.flushed().then(() => printed),
  };
}

test('the line of a task that hangs, and who is running, show while it runs', async () => {
  const { start, printer, text } = printing('grouped');
  start('talker', ['one line']);
  start('silent');
  printer.tick(999);
  expect(await text()).toBe('');
  for (const nowMs of [1000, 3999, 4000, 9999, 10_000]) printer.tick(nowMs);
  expect(await text()).toBe(`::group::▶ talker
one line
… still running: talker (4s), silent (4s)
… still running: talker (10s), silent (10s)
`);
});

test('the end of a slow task that fails is shown again, unfolded', async () => {
  const { start, printer, text } = printing('grouped');
  const end = start('slow', ['the cause']);
  printer.tick(1000);
  end(FAILED);
  expect(groupsOf(await text()).outside).toEqual(['✗ slow failed: exit code 1 (1s)', '  │ the cause', '']);
});

test('the open line of a background process is printed when the run ends', async () => {
  const { start, printer, text } = printing('grouped');
  const end = start('a');
  const writer = printer.writerFor({ id: 'a' });
  writer.flush();
  end();
  writer.write(Buffer.from('late'));
  printer.onEvent({ type: 'run-finished', atMs: 0 });
  expect(groupsOf(await text()).groups[1]).toEqual({ title: 'a (in the background)', lines: ['late'] });
});

describe.each(['grouped', 'live', 'failures'])('with %s logs', (mode) => {
  const project = new Project({ 'x/src/a.ts': '', 'x/(app)/a.ts': '', 'x/m.json': '{}' });
  const paths = { workspace: project.dir, directory: project.path('x') };

  test('annotations point to the file from the workspace', async () => {
    const { start, text } = printing(mode, paths);
    const end = start('t', [
      '::error file=src/a.ts,line=3,title=a%2Cb::no%0Ano',
      '::notice file=x/src/a.ts ::already from the workspace',
      '  ::WARNING::hm',
      '::add-matcher::m.json',
    ]);
    end();
    expect((await text()).split('\n')).toEqual(
      expect.arrayContaining([
        '::error file=x/src/a.ts,line=3,title=a%2Cb::no%0Ano',
        '::notice file=x/src/a.ts::already from the workspace',
        '::warning::hm',
        `::add-matcher::${project.path('x/m.json')}`,
      ]),
    );
  });

  test("a compiler's lines are as a problem matcher needs them", async () => {
    const { start, text } = printing(mode, paths);
    const end = start('t', ['(app)/a.ts(1,2): error TS1: no', 'example.com:80 is up']);
    end(FAILED);
    expect(await text()).toMatch(/^x\/\(app\)\/a.ts\(1,2\): error TS1: no\n(\[t\] )?example.com:80 is up$/m);
  });

  test('commands that would fail or silence the whole step are only text', async () => {
    const { start, text, log, printer } = printing(mode);
    const lines = [
      '::set-env name=A::1',
      'x\r::add-path::/x',
      'a ##[set-env name=A]1',
      '::add-matcher::nowhere',
      '::echo::maybe',
      '::stop-commands::pause1',
      '::error::quoted',
      '::pause1::',
      '::stop-commands::never',
    ];
    const fields = { ...FAILED, name: '##[error]x\n::error::y', tolerated: true };
    const end = start('::a', lines, fields.name);
    end(fields);
    recap(log, report([task('::a', fields)]), printer.failures);
    const commands = (await text()).split(/[\r\n]/).filter((line) => /^\s*::|##\[/.test(line));
    expect(commands).toEqual([expect.stringMatching(/^::warning::✗ /)]);
    expect(await text()).toContain('::error::quoted');
  });
});

test('failures logs show the output of failed tasks alone', async () => {
  const { start, text } = printing('failures');
  start('good', ['quiet'])();
  start('bad', ['loud'])(FAILED);
  expect(await text()).toBe('✓ good (1s)\n✗ bad failed: exit code 1 (1s)\nloud\n');
});

test('outside GitHub, commands become plain lines, with no colour', async () => {
  const { start, text } = printing('grouped', { env: {} });
  start('a', ['::warning file=a.c,line=2::hm', '::debug::x', 'std::vector'])();
  expect(await text()).toBe('✓ a (1s)\nwarning: a.c:2: hm\nstd::vector\n');
});
