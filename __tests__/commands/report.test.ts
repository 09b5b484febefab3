import fs from 'node:fs';
import { commitAll } from '../support/commit';
import { GitHubServer } from '../support/github-server';
import { Project } from '../support/project';
import { command } from '../support/in-process';

const GRAPH = `
  build: echo build >> ran
  test: { needs: build, run: 'echo $DAGRUN_TASK >> ran; test "$BREAK" != $MATRIX_N', matrix: { n: [1, 2, 3] } }
  deploy: { needs: test, run: echo deploy >> ran }`;

const GLOB = 'reports/*/report.json';
const fileOf = (shard) => `reports/leg-${shard}/report.json`;

/** Plans the legs, and runs each with a state folder of its own. */
async function runLegs(project, { shards = 3, planFlags = [], legFlags = [], env = {} } = {}) {
  const { matrix } = await command(project, ['plan', '!deploy', `--shards=${shards}`, ...planFlags]);
  for (const { shard, targets, skip = '' } of matrix.include) {
    const flags = ['--skip', skip, '--report', fileOf(shard), ...legFlags];
    await project.cli(['run', targets, ...flags], {
      env: { DAGRUN_DIR: project.path(`.leg-${shard}`), ...env },
    });
  }
  return JSON.stringify(matrix);
}

const merge = (project, plan, reports = [GLOB], env) =>
  command(project, ['report', ...reports, `--plan=${plan}`], env);
const failedIn = ({ report }) =>
  report.tasks.filter(({ status }) => status === 'failure').map(({ id }) => id);

describe('three legs that pass', () => {
  const project = new Project(GRAPH);
  let matrix;
  beforeAll(async () => (matrix = await runLegs(project)));

  test('become one report, one summary and one comment', async () => {
    const github = await GitHubServer.start();
    const inputs = { mode: 'report', reports: GLOB, plan: matrix, comment: 'true', token: 'job-token' };
    const merged = await project.action(inputs, { env: github.env() });
    expect(merged).toMatchObject({ code: 0, outputs: { result: 'success', failed: '[]' } });
    expect(Object.keys(merged.tasks).sort()).toEqual(['build', 'test/1', 'test/2', 'test/3']);
    expect(merged.report.legs.map(({ shard }) => shard)).toEqual([1, 2, 3]);
    expect(merged.summary).toContain('Leg 3');
    expect(merged.stdout).toMatch(/Passed in .*: 4 passed\n$/);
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
      const { result, report } = await merge(project, 'matrix.json', form);
      expect([form, result, report.legs.length]).toEqual([form, 'success', 3]);
    }
  });

  test('fail without one of the reports', async () => {
    const reports = `${fileOf(1)}\n${fileOf(2)}\nreports/lost/report.json`;
    const merged = await project.action({ mode: 'report', reports, plan: matrix });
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
    await command(next, ['report', 'report.json']);
    expect((await command(next, ['plan', '!deploy', '--shards=2', '-j1'])).matrix.include).toEqual([
      { shard: 1, targets: 'test/2' },
      { shard: 2, targets: 'test/1 test/3' },
    ]);
  });
});

test('a failed leg fails the merge, and the last lines name its task', async () => {
  const project = new Project(GRAPH);
  const merged = await merge(project, await runLegs(project, { shards: 1, env: { BREAK: '2' } }));
  expect([merged.result, failedIn(merged)]).toEqual(['failure', ['test/2']]);
  expect(merged.stdout).toMatch(/test\/2 failed: exit code 1.*\n.*Failed after .*: 3 passed, 1 failed\n$/);
});

test('legs may skip a prerequisite only if the plan did, or if a report shows that it ran', async () => {
  const project = new Project(GRAPH);
  expect(
    (await merge(project, await runLegs(project, { shards: 1, planFlags: ['--skip=build'] }))).result,
  ).toBe('success');
  expect(project.lines('ran')).not.toContain('build');

  const matrix = await runLegs(project, { shards: 1, legFlags: ['--skip=build'] });
  expect(failedIn(await merge(project, matrix))).toEqual(['build']);
  await project.cli(['build', '--report=reports/first/report.json']);
  expect((await merge(project, matrix)).result).toBe('success');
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
    await runLegs(project, {
      shards: 1,
      planFlags: ['--cache=false'],
      env: { DAGRUN_DIR: project.path('.dagrun') },
    }),
  );

  expect([merged.result, merged.report.tasks[0]]).toMatchObject([
    'success',
    { id: 'build', status: 'cached' },
  ]);
  expect(project.lines('ran').filter((id) => id === 'build')).toHaveLength(1);
  expect(project.exists('out')).toBe(true);
});

describe('a report that was left behind', () => {
  const plan = '{"include":[{"shard":1,"targets":"a"}]}';
  const graph = '{ a: "true", b: { needs: a, run: "true" } }';

  test('by another workflow run is refused, except in a workflow that the run triggered', async () => {
    const project = new Project(graph);
    await project.cli(['a', '--report=r.json'], { env: { GITHUB_RUN_ID: '1' } });
    const report = (env) => merge(project, plan, ['r.json'], env);
    await expect(report({ GITHUB_RUN_ID: '2' })).rejects.toThrow(
      'r.json is a report of workflow run 1, not of 2',
    );
    expect((await report({ GITHUB_RUN_ID: '1', GITHUB_RUN_ATTEMPT: '2' })).result).toBe('success');
    expect((await report({ GITHUB_RUN_ID: '2', GITHUB_EVENT_NAME: 'workflow_run' })).result).toBe('success');
  });

  test('at another commit is refused for a plan, but still opens by itself', async () => {
    const project = new Project(graph);
    commitAll(project.dir);
    await project.cli(['a', '--report=r.json']);
    commitAll(project.dir);
    await expect(merge(project, plan, ['r.json'])).rejects.toThrow('r.json is a report of commit');
    expect((await merge(project, '', ['r.json'])).result).toBe('success');
  });

  test("by another plan does not stand in for a leg, although it ran the leg's tasks", async () => {
    const project = new Project(graph);
    await project.cli(['b', '--report=r.json']);
    expect(await merge(project, plan, ['r.json'])).toMatchObject({
      result: 'failure',
      stdout: expect.stringMatching(/Leg 1 sent no report.*\n1 report had other targets/),
    });
  });

  test.each([['nonesuch'], ['--jobs=2'], ['report', 'absent']])(
    'is gone from --report after a refusal: %s',
    async (...args) => {
      const report = fs.readFileSync(`${__dirname}/../report/report-version-1.json`);
      const project = new Project({ 'dagrun.yml': graph, 'r.json': report });
      const { code } = await project.cli([...args, '--report=r.json']);
      expect([code, project.exists('r.json')]).toEqual([2, false]);
    },
  );

  test('is told from any other file at --report, which a refusal leaves alone', async () => {
    const project = new Project({ 'dagrun.yml': graph, 'other.json': '{}' });
    const { code } = await project.cli(['nonesuch', '--report=other.json']);
    expect([code, project.read('other.json')]).toEqual([2, '{}']);
  });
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
    const { report } = await merge(project, plan, reports);
    expect([report.result, report.legs.length]).toEqual([result, legs]);
  });
});

test('a plan with no legs passes with no reports', async () => {
  expect((await merge(new Project(), '{"include":[]}')).result).toBe('success');
});

test.each([
  // What the report job gets when the plan job has failed.
  [{ reports: ['reports'] }, 'No report matches "reports", and there is no plan.'],
  [{}, 'There is nothing to merge.'],
  [{ reports: ['cut.json'] }, 'cut.json is not a dagrun report: it is not valid JSON'],
  [{ plan: '3' }, '"plan" must be the matrix'],
  [{ plan: 'null' }, '"plan" must be the matrix'],
  [{ plan: 'absent.json' }, '"plan" must be the matrix'],
  [{ plan: '{"include":[{"shard":1}]}' }, '"plan" must be the matrix'],
  [{ plan: '{"include":[{"shard":1,"targets":"a"},{"shard":1,"targets":"b"}]}' }, 'two legs with the same'],
])('%j is refused', async ({ reports = [], plan = '' }, message) => {
  const refused = merge(new Project({ 'cut.json': '{"version":1,' }), plan, reports);
  await expect(refused).rejects.toMatchObject({ problems: [{ message: expect.stringContaining(message) }] });
});
