// The documented workflows as they are, under act. It runs offline and cannot fetch their other actions, so
// stand-ins take their place: setup-node does nothing, and an artifact is a copy in a folder that the jobs share.
import fs from 'node:fs';
import path from 'node:path';
import { Project, ROOT, temporaryFolder } from '../support/project';
import { runWorkflow, testWithAct } from './act';

const read = (file) => fs.readFileSync(path.join(ROOT, file), 'utf8');
const EXAMPLE = read('examples/workflows/shards.yml');

/** @param lost the name of an artifact that never arrives */
function standIns(lost) {
  const store = temporaryFolder();
  const [name, file, pattern] = ['name', 'path', 'pattern'].map((input) => `\${{ inputs.${input} }}`);
  const scripts = {
    'actions/setup-node@v7': 'true',
    'actions/upload-artifact@v7': `[ ${name} = "${lost}" ] || { mkdir ${store}/${name}; cp ${file} ${store}/${name}; }`,
    'actions/download-artifact@v8': `shopt -s nullglob; for one in ${store}/${pattern}; do mkdir -p ${file}; cp -r $one ${file}; done`,
  };
  const inputs = { name: {}, path: {}, pattern: {}, overwrite: {}, 'node-version': {} };
  return Object.entries(scripts).map(([action, run]) => {
    const runs = { using: 'composite', steps: [{ shell: 'bash', run }] };
    return `--local-repository=${action}=${new Project({ 'action.yml': { name: action, inputs, runs } }).dir}`;
  });
}

const graphWith = (script) => `
  build: touch built
  test: { needs: build, run: 'test -e built; ${script}', weight: 1000, matrix: { n: [1, 2, 3] } }`;

async function runExample(project, { lost = '', cache, workflow = EXAMPLE } = {}) {
  const run = await runWorkflow(project, workflow, { args: standIns(lost), cache });
  const { matrix = '{}' } = run.step('plan').outputs;
  return { ...run, legs: JSON.parse(matrix).include, report: run.step('report') };
}

testWithAct('three legs pass, become one summary, and inform the next plan', async () => {
  const project = new Project(graphWith('true'));
  const cache = temporaryFolder();

  const run = await runExample(project, { cache });

  expect(run.code).toBe(0);
  expect(Object.values(run.jobs)).toEqual(Array(5).fill('success'));
  expect(run.legs).toHaveLength(3);
  expect(run.step('plan').log).not.toContain('≈');
  expect(run.report.outputs).toMatchObject({ result: 'success', failed: '[]' });
  expect(run.report.log).toContain('4 passed');
  expect(run.report.summary).toMatch(/Leg 1[^]*Leg 2[^]*Leg 3/);

  const next = await runWorkflow(project, `${EXAMPLE}\n`, { args: [...standIns(''), '--job=plan'], cache });
  for (const n of [1, 2, 3]) expect(next.step('plan').log).toMatch(new RegExp(`test/${n} +≈`));
});

testWithAct('a failing leg fails the report', async () => {
  const run = await runExample(new Project(graphWith('test $MATRIX_N != 2')));

  expect(run).toMatchObject({ code: 1, jobs: { report: 'failure' } });
  expect(run.report.outputs).toMatchObject({ result: 'failure', failed: '["test/2"]' });
  expect(run.report.log).toContain('3 passed, 1 failed');
});

testWithAct('a missing report fails it too, though every leg passed', async () => {
  const run = await runExample(new Project(graphWith('true')), { lost: 'dagrun-report-2' });

  expect(run.code).toBe(1);
  expect(Object.keys(run.jobs).filter((job) => run.jobs[job] !== 'success')).toEqual(['report']);
  expect(run.report.annotations).toContainEqual({ level: 'error', message: 'Leg 2 sent no report.' });
  expect(JSON.parse(run.report.outputs.failed)).toEqual(run.legs[1].targets.split(' '));
});

testWithAct('a plan with nothing to run starts no leg, and passes', async () => {
  const run = await runExample(new Project('docs: exit 1'), {
    workflow: EXAMPLE.replace('affected: true', "targets: '[]'"),
  });

  expect(run).toMatchObject({ code: 0, legs: [], jobs: { plan: 'success', report: 'success' } });
  expect(run.step('leg').result).toBeUndefined();
});

testWithAct("the manual's workflow builds once, and deploys once after every test", async () => {
  const workflow = /^```yaml\n(on: push[^]*?)^```/m.exec(read('docs/sharding.md'))[1];
  const outside = new Project({ ran: '' });
  const note = `echo $DAGRUN_TASK >> ${outside.path('ran')}`;
  const project = new Project({
    '.gitignore': 'built\n',
    'dagrun.yml': `
      build: { run: touch built; ${note}, outputs: built, cache: true }
      test: { needs: build, run: test -e built; ${note}, matrix: { n: [1, 2, 3] } }
      deploy: { needs: test, run: test -e built; ${note} }`,
  });

  const run = await runWorkflow(project, workflow, { args: standIns('') });

  expect(run.code).toBe(0);
  expect(run.step('plan').log).toMatch(/build +cached/);
  expect(run.step('plan').outputs.count).toBe('3');
  const ran = outside.lines('ran');
  expect([ran[0], ...ran.slice(1, -1).sort(), ran.at(-1)].join(' ')).toBe(
    'build test/1 test/2 test/3 deploy',
  );
});
