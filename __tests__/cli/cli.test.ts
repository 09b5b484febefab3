import fs from 'node:fs';
import path from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { readArguments } from '../../src/cli/arguments';
import { readSettings } from '../../src/commands/settings';
import { ConfigError } from '../../src/system/errors';
import { waitFor } from '../support/processes';
import { CLEAN_ENV, CLI, Project, ROOT, start } from '../support/project';
import { testWith } from '../support/tools';

const GRAPH = `
  build: echo build >> ran
  plan: { needs: build, run: echo plan >> ran }
  lint: echo lint >> ran`;

test.each([
  [['run', 'plan', '--skip', 'build'], ['plan']],
  [
    ['lint,build', '!plan', '-j', '1'],
    ['build', 'lint'],
  ],
  [['plan'], []],
])('dagrun %j runs %j', async (args, ran) => {
  const project = new Project({ 'dagrun.yaml': GRAPH, ran: '' });
  expect([(await project.cli(args)).code, project.lines('ran')]).toEqual([0, ran]);
});

test('on one slot, tasks run by priority', async () => {
  const priorities = ['low', 'medium', 'high', 'medium', 'low', 'high'];
  const project = new Project(
    priorities
      .map((priority, i) => `${i + 1}: { priority: ${priority}, run: echo ${i + 1} >> ran }`)
      .join('\n'),
  );
  await project.run(['-j1']);
  expect(project.lines('ran')).toEqual(['3', '6', '2', '4', '1', '5']);
});

test('the graph comes from standard input or a file, with paths from -C', async () => {
  const project = new Project({ 'sub/other.yml': 'a: touch from-file' });
  await project.cli(['-C', 'sub', '-f', '-'], { input: 'a: touch from-input' });
  await project.cli(['-C', 'sub', '-f', 'other.yml', '--trace', 'out/trace.json']);
  expect(fs.readdirSync(project.path('sub')).sort()).toEqual([
    '.dagrun',
    'from-file',
    'from-input',
    'other.yml',
  ]);
  expect(project.read('out/trace.json')).toContain('traceEvents');
});

test('the report has the documented fields', async () => {
  const { report } = await new Project('a: sleep 0.05\nb: { needs: a, run: exit 3 }').run(['-j', '300%']);
  const number = expect.any(Number);
  expect(report).toMatchObject({
    version: 1,
    result: 'failure',
    durationMs: number,
    criticalPath: ['a', 'b'],
    slots: report.cores * 3,
  });
  expect(report.tasks[1]).toMatchObject({
    id: 'b',
    name: 'b',
    level: 2,
    needs: ['a'],
    status: 'failure',
    reason: 'exit code 3',
    startMs: number,
    durationMs: number,
    exitCode: 3,
    attempts: 1,
  });
});

test.each([
  [['--shards', '2'], '--shards works only with the mode plan'],
  [['status', 'a', 'b'], 'dagrun status does not take "b".'],
  [
    ['-j', '0', '--logs', 'loud'],
    '--concurrency must be a number from 1, a share of the cores such as 50%, or auto, not "0"\n--logs must be grouped, live or failures, not "loud"',
  ],
])('the arguments %j are refused', (args, message) => {
  expect(() => readSettings(readArguments(args).options, '/', {})).toThrow(new ConfigError(message));
});

test.each([
  [['--nope'], "Unknown option '--nope'. `dagrun --help` lists the flags."],
  [['-C', '/nowhere'], 'The working directory does not exist: /nowhere'],
  [
    ['--summary', '.', '--report', 'dagrun.yml/x.json'],
    '--summary cannot be written: . is not a writable file\nerror: --report cannot be written: dagrun.yml is not a writable folder',
  ],
])('dagrun %j is refused', async (args, message) => {
  const project = new Project(GRAPH);
  expect([await project.cli(args), project.exists('ran')]).toMatchObject([
    { code: 2, stdout: `error: ${message}\n` },
    false,
  ]);
});

test('status shows the latest run, even after reports were merged', async () => {
  const project = new Project('a: "true"');
  await project.cli(['--report', 'report.json']);
  await project.cli(['report', 'report.json']);
  expect((await project.cli(['status', 'a'])).stdout).toMatch(/^a {2}success/);
});

test('a formatter that checks the whole checkout finds nothing in the state folder', async () => {
  const prettier = path.join(ROOT, 'node_modules/prettier/bin/prettier.cjs');
  const project = new Project({
    '.gitignore': 'out\n',
    'build.sh': `mkdir -p out; printf '#!/usr/bin/env node\\nlet   a' > out/tool`,
    'dagrun.yml': `build: { run: sh build.sh, outputs: out, cache: true }\nformat:\n  needs: build\n  run: node ${prettier} --check .\n`,
  });
  await project.run(['build']);
  const { tasks } = await project.run();
  expect([tasks.build.status, tasks.format.status]).toEqual(['cached', 'success']);
});

test('a missing graph is refused', async () => {
  expect(await new Project().cli([])).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('has no dagrun.yml'),
  });
  expect(await new Project().cli(['-f', 'x.yml'])).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('x.yml'),
  });
});

test("the help names every flag that the README does, and the version is the package's", async () => {
  const { stdout } = await new Project().cli(['--help']);
  const flags = [
    ...fs.readFileSync(path.join(ROOT, 'README.md'), 'utf8').matchAll(/^\|[^|]*\|[^|]*`(--[a-z-]+)/gm),
  ].map(([, flag]) => flag);
  expect([flags.length > 10, flags.filter((flag) => !stdout.includes(flag))]).toEqual([true, []]);
  const { version } = JSON.parse(fs.readFileSync(path.join(ROOT, 'package.json'), 'utf8'));
  expect((await new Project().cli(['--version'])).stdout).toBe(`${version}\n`);
});

test('the state folder ignores itself and drops old runs', async () => {
  const project = new Project('a: "true"');
  project.write(
    Object.fromEntries(
      Array.from({ length: 25 }, (_, i) => [`.dagrun/runs/${1e12 + i}-99999999/events.jsonl`, '']),
    ),
  );
  await project.run();
  expect([fs.readdirSync(project.path('.dagrun/runs')).length, project.read('.dagrun/.gitignore')]).toEqual([
    10,
    '*\n',
  ]);
});

testWith('script')('a terminal gets colour and a progress view', async () => {
  const project = new Project(`quick: "true"\nslow: ${waitFor('go')}`);
  const running = start(
    ['script', '-qec', `stty cols 80 rows 24; "${process.execPath}" "${CLI}"`, '/dev/null'],
    {
      cwd: project.dir,
      env: { ...CLEAN_ENV, TERM: 'xterm' },
    },
  );
  expect(stripVTControlCharacters(await running.printed('1 of 2 done'))).toMatch(
    / slow .*\r\n1 of 2 done · 1 running/,
  );
  project.write({ go: '' });
  expect((await running.done).stdout).toContain('\x1b[32m✓ Passed');
});

testWith('script')('the progress view fits a small window', async () => {
  const project = new Project(
    `wraps-around-the-window: { matrix: { n: [1, 2, 3, 4] }, run: '${waitFor('go')}' }`,
  );
  const running = start(
    ['script', '-qec', `stty cols 20 rows 8; "${process.execPath}" "${CLI}" -j4`, '/dev/null'],
    { cwd: project.dir, env: { ...CLEAN_ENV, TERM: 'xterm' } },
  );
  const view = stripVTControlCharacters(await running.printed('0 of 4 done'));
  project.write({ go: '' });
  await running.done;
  expect(view.slice(0, view.indexOf('0 of 4 done')).match(/wraps/g)).toHaveLength(1);
});

describe('the Action', () => {
  test('keeps its state out of the workspace, and gives its outputs', async () => {
    const project = new Project();
    const { code, outputs, summary, report } = await project.action({
      tasks: '  a: "true"\n  b: "true"',
      title: 'Checks',
    });
    expect([code, outputs.result, outputs.failed, outputs.outputs, report.title]).toEqual([
      0,
      'success',
      '[]',
      '{}',
      'Checks',
    ]);
    expect([fs.readdirSync(project.dir), fs.existsSync(outputs.trace), summary.includes('Checks')]).toEqual([
      [],
      true,
      true,
    ]);
  });

  test('passes even if the state folder cannot be written, and can leave out the summary', async () => {
    const project = new Project({ 'dagrun.yml': 'a: "true"', file: '' });
    const env = { DAGRUN_DIR: project.path('file/state') };
    const { code, outputs, summary } = await project.action({ summary: 'FALSE' }, { env });
    expect([code, outputs.result, outputs.trace, summary]).toEqual([0, 'success', undefined, '']);
  });

  test("gives its outputs even if a task has emptied the runner's temporary folder", async () => {
    const project = new Project('a: rm -r "$RUNNER_TEMP"/*');
    const { code, outputs, summary } = await project.action();
    expect([code, outputs.result, summary]).toEqual([0, 'success', expect.stringContaining('passed')]);
  });

  test('refuses bad inputs, all at once', async () => {
    const { code, stdout, outputs } = await new Project().action({
      tasks: 'a: x',
      file: 'f.yml',
      'fail-fast': 'yes',
    });
    expect([code, outputs.result, stdout]).toEqual([
      2,
      'failure',
      '::error::The input fail-fast must be false or true, not "yes"\n::error::The input file and tasks each give a graph: keep one of them\n',
    ]);
  });

  test("annotates a file's mistakes from the workspace, and puts them in the summary", async () => {
    const project = new Project({ 'sub/dagrun.yml': '构建: { needs: 测式, run: x }\n测试: x' });
    const { code, stdout, summary, outputs } = await project.action({ 'working-directory': 'sub' });
    expect([code, outputs.result]).toEqual([2, 'failure']);
    expect(stdout).toMatch(
      /^::error file=sub\/dagrun.yml,line=1,col=14,endColumn=16::sub\/dagrun.yml:1:14: .*\n {2}1 \| 构建: .*\n {4}\| {16}\^{4}\n$/,
    );
    expect(summary).toContain('sub/dagrun.yml:1:14');
  });
});
