import fs from 'node:fs';
import { commitAll } from '../support/commit';
import { GitHubServer } from '../support/github-server';
import { Project } from '../support/project';

const GRAPH = `
  build: echo build >> ran
  test: { needs: build, run: 'echo $DAGRUN_TASK >> ran; test "$BREAK" != $MATRIX_N', matrix: { n: [1, 2, 3] } }
  deploy: { needs: test, run: echo deploy >> ran }`;

const GLOB = 'reports/*/report.json';
const fileOf = (shard) => `reports/leg-${shard}/report.json`;

/** Plans three legs, and runs each with a state folder of its own. */
async function runLegs(project, { planFlags = [], legFlags = [], env = {} } = {}) {
  const { stdout } = await project.cli(['plan', '!deploy', '--shards=3', ...planFlags]);
  const matrix = stdout.trimEnd().split('\n').at(-1);
  for (const { shard, targets, skip = '' } of JSON.parse(matrix).include) {
    const flags = ['--skip', skip, '--report', fileOf(shard), ...legFlags];
    await project.cli(['run', targets, ...flags], {
      env: { DAGRUN_DIR: project.path(`.leg-${shard}`), ...env },
    });
  }
  return matrix;
}

const merge = (project, plan, reports = GLOB) => project.action({ mode: 'report', reports, plan });

describe('three legs that pass', () => {
  const project = new Project(GRAPH);
  let matrix;
  beforeAll(async () => (matrix = await runLegs(project)));

  test('become one report and one summary', async () => {
    const merged = await merge(project, matrix);
    expect(merged).toMatchObject({ code: 0, outputs: { result: 'success', failed: '[]' } });
    expect(Object.keys(merged.tasks).sort()).toEqual(['build', 'test/1', 'test/2', 'test/3']);
    expect(merged.report.legs.map(({ shard }) => shard)).toEqual([1, 2, 3]);
    expect(merged.summary).toContain('Leg 3');
    expect(merged.stdout).toMatch(/Passed in .*: 4 passed\n$/);
  });

  test('become one comment', async () => {
    const github = await GitHubServer.start();
    const env = github.env();
    await project.action(
      { mode: 'report', reports: GLOB, plan: matrix, comment: 'true', token: 'job-token' },
      { env },
    );
    expect(github.comments.map(({ body }) => body)).toEqual([expect.stringContaining('4 passed')]);
  });

  test('can be named by file, folder or glob, and count once', async () => {
    fs.cpSync(project.path('reports'), project.path('odd [1] (x)'), { recursive: true });
    project.write({ 'matrix.json': `\uFEFF${matrix}\r\n`, 'reports/leg-1/trace.json': '[]' });
    const forms = [
      ['reports'],
      ['odd [1] (x)'],
      [project.path(GLOB)],
      [fileOf(2), GLOB],
      ['reports/**/*.json', '!**/trace.json'],
    ];
    for (const form of forms) {
      const { code } = await project.cli(['report', ...form, '--plan=matrix.json', '--report=all.json']);
      expect([form, code, JSON.parse(project.read('all.json')).legs.length]).toEqual([form, 0, 3]);
    }
  });

  test('fail without one of the reports', async () => {
    const merged = await merge(project, matrix, `${fileOf(1)}\n${fileOf(2)}\nreports/lost/report.json`);
    expect(merged).toMatchObject({ code: 1, report: { missingShards: [3] } });
    expect(JSON.parse(merged.outputs.failed)).toEqual([JSON.parse(matrix).include[2].targets]);
    expect(merged.stdout).toContain('::error::Leg 3 sent no report.');
  });

  test('leave the deploy to a last job, which runs no test again', async () => {
    const before = project.lines('ran');
    expect(before.filter((id) => id !== 'build').sort()).toEqual(['test/1', 'test/2', 'test/3']);
    expect(await project.run(['deploy', '--skip=test'])).toMatchObject({ code: 0 });
    expect(project.lines('ran').slice(before.length)).toEqual(['build', 'deploy']);
  });

  test('give their timings to the next plan', async () => {
    const slow = JSON.parse(project.read(fileOf(1)));
    const names = ['build', 'test/1', 'test/2', 'test/3'];
    slow.tasks = names.map((id) => ({ ...slow.tasks[0], id, durationMs: id === 'test/2' ? 90_000 : 10_000 }));
    const next = new Project({ 'dagrun.yml': GRAPH, 'report.json': slow });
    await next.cli(['report', 'report.json']);
    expect((await next.cli(['plan', '!deploy', '--shards=2', '-j1'])).stdout).toContain(
      '{"shard":1,"targets":"test/2"},{"shard":2,"targets":"test/1 test/3"}',
    );
  });
});

test('a failed leg fails the merge, and the last lines name its task', async () => {
  const project = new Project(GRAPH);
  const merged = await merge(project, await runLegs(project, { env: { BREAK: '2' } }));
  expect(merged).toMatchObject({ code: 1, outputs: { result: 'failure', failed: '["test/2"]' } });
  expect(merged.stdout).toMatch(/test\/2 failed: exit code 1.*\n.*Failed after .*: 3 passed, 1 failed\n$/);
});

test('legs may skip a prerequisite only if the plan did, or if a report shows that it ran', async () => {
  const project = new Project(GRAPH);
  expect((await merge(project, await runLegs(project, { planFlags: ['--skip=build'] }))).code).toBe(0);
  expect(project.lines('ran')).not.toContain('build');

  const matrix = await runLegs(project, { legFlags: ['--skip=build'] });
  expect(await merge(project, matrix)).toMatchObject({ code: 1, outputs: { failed: '["build"]' } });
  await project.cli(['build', '--report=reports/first/report.json']);
  expect((await merge(project, matrix)).code).toBe(0);
});

test('a first job builds once, and the legs restore it', async () => {
  const graph = GRAPH.replace(
    'echo build >> ran',
    `{ run: echo build >> ran; touch out, inputs: dagrun.yml, outputs: [out, '!ran'], cache: true }`,
  );
  const project = new Project({ 'dagrun.yml': graph, '.gitignore': 'out\nran\n' });
  commitAll(project.dir);
  await project.run(['build']);
  fs.rmSync(project.path('out'));

  const merged = await merge(
    project,
    await runLegs(project, { env: { DAGRUN_DIR: project.path('.dagrun') } }),
  );

  expect(merged).toMatchObject({ code: 0, tasks: { build: { status: 'cached' } } });
  expect(project.lines('ran').filter((id) => id === 'build')).toHaveLength(1);
  expect(project.exists('out')).toBe(true);
});

describe('a report that was left behind', () => {
  const plan = '--plan={"include":[{"shard":1,"targets":"a"}]}';
  const graph = '{ a: "true", b: { needs: a, run: "true" } }';

  test('by another workflow run is refused, except in a workflow that the run triggered', async () => {
    const project = new Project(graph);
    await project.cli(['a', '--report=r.json'], { env: { GITHUB_RUN_ID: '1' } });
    const report = (env) => project.cli(['report', 'r.json', plan], { env });
    expect(await report({ GITHUB_RUN_ID: '2' })).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('r.json is a report of workflow run 1, not of 2'),
    });
    expect((await report({ GITHUB_RUN_ID: '1', GITHUB_RUN_ATTEMPT: '2' })).code).toBe(0);
    expect((await report({ GITHUB_RUN_ID: '2', GITHUB_EVENT_NAME: 'workflow_run' })).code).toBe(0);
  });

  test('at another commit is refused for a plan, but still opens by itself', async () => {
    const project = new Project(graph);
    commitAll(project.dir);
    await project.cli(['a', '--report=r.json']);
    commitAll(project.dir);
    expect(await project.cli(['report', 'r.json', plan])).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('r.json is a report of commit'),
    });
    expect((await project.cli(['report', 'r.json'])).code).toBe(0);
  });

  test("by another plan does not stand in for a leg, although it ran the leg's tasks", async () => {
    const project = new Project(graph);
    await project.cli(['b', '--report=r.json']);
    expect(await project.cli(['report', 'r.json', plan])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/Leg 1 sent no report.*\n1 report had other targets/),
    });
  });

  test.each([['nonesuch'], ['--jobs=2'], ['-j', '0'], ['report', 'absent']])(
    'is gone from --report after a refusal: %s',
    async (...args) => {
      const report = fs.readFileSync(`${__dirname}/../report/report-version-1.json`);
      const project = new Project({ 'dagrun.yml': graph, 'r.json': report, 'other.json': '{}' });
      const refused = ['r.json', 'other.json'].map((file) => project.cli([...args, '--report', file]));
      expect((await Promise.all(refused)).map(({ code }) => code)).toEqual([2, 2]);
      expect([project.exists('r.json'), project.read('other.json')]).toEqual([false, '{}']);
    },
  );
});

describe('after a re-run, with the reports of both attempts', () => {
  const project = new Project('t: { run: test "$BREAK" != $MATRIX_N, matrix: { n: [1, 2] } }');
  const planOf = (...legs) =>
    JSON.stringify({ include: legs.map((targets, index) => ({ shard: index + 1, targets })) });
  const files = {};

  beforeAll(async () => {
    const jobs = {
      first: [1, { shard: 1, targets: 't/1' }],
      failed: [1, { shard: 2, targets: 't/2' }, '2'],
      again: [2, { shard: 2, targets: 't/2' }],
      failedAgain: [3, { shard: 2, targets: 't/2' }, '2'],
      replanned: [2, { shard: 1, targets: 't/1 t/2' }],
      otherSystem: [2, { shard: 2, targets: 't/2', os: 'mac' }],
    };
    const runs = Object.entries(jobs).map(async ([name, [attempt, matrix, BREAK = '']]) => {
      const inputs = { targets: matrix.targets, 'matrix-context': JSON.stringify(matrix) };
      const env = { GITHUB_RUN_ID: '7', GITHUB_RUN_ATTEMPT: String(attempt), BREAK };
      files[name] = (await project.action(inputs, { env })).outputs.report;
    });
    await Promise.all(runs);
  });

  test.each([
    ['first failed again', planOf('t/1', 't/2'), 'success', 2],
    ['again failed first', '', 'success', 2],
    ['first failedAgain again', planOf('t/1', 't/2'), 'failure', 2],
    ['first failed replanned', planOf('t/1 t/2'), 'success', 1],
    ['first failed otherSystem', '', 'failure', 3],
  ])('%s', async (names, plan, result, legs) => {
    const reports = names.split(' ').map((name) => files[name]);
    const { report } = await merge(project, plan, reports.join('\n'));
    expect([report.result, report.legs.length]).toEqual([result, legs]);
  });
});

test('a plan with no legs passes with no reports', async () => {
  expect(await merge(new Project(), '{"include":[]}')).toMatchObject({
    code: 0,
    outputs: { result: 'success' },
  });
});

test.each([
  // What the report job gets when the plan job has failed.
  [{ reports: 'reports', plan: '' }, 'No report matches "reports", and there is no plan.'],
  [{}, 'There is nothing to merge.'],
  [{ reports: 'cut.json' }, 'cut.json is not a dagrun report: it is not valid JSON'],
  [{ plan: '3' }, '"plan" must be the matrix'],
  [{ plan: 'null' }, '"plan" must be the matrix'],
  [{ plan: 'absent.json' }, '"plan" must be the matrix'],
  [{ plan: '{"include":[{"shard":1}]}' }, '"plan" must be the matrix'],
  [{ plan: '{"include":[{"shard":1,"targets":"a"},{"shard":1,"targets":"b"}]}' }, 'two legs with the same'],
])('%j is refused', async (inputs, message) => {
  expect(
    await new Project({ 'cut.json': '{"version":1,' }).action({ mode: 'report', ...inputs }),
  ).toMatchObject({
    code: 2,
    stdout: expect.stringContaining(message),
    outputs: { result: 'failure' },
  });
});
