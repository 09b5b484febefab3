import fs from 'node:fs';
import path from 'node:path';
import { Project, ROOT } from '../support/project';
import { runWorkflow, testWithAct, workflowOf } from './act';

const dagrun = (inputs) => ({ id: 'graph', uses: './', with: inputs });
const later = (run, keys = {}) => ({ id: 'later', run, ...keys });

async function runSteps(files, ...steps) {
  const run = await runWorkflow(new Project(files), workflowOf(...steps));
  return { ...run, graph: run.step('graph'), later: run.step('later') };
}

testWithAct('a passing graph runs concurrently and in order, and leaves a summary and a report', async () => {
  // Each of the middle tasks waits for the other, so they pass only side by side.
  const tasks = `
    first: echo first >> order
    left: { needs: first, timeout: 1m, run: 'touch left; until [ -e right ]; do sleep 0.05; done' }
    right: { needs: first, timeout: 1m, run: 'touch right; until [ -e left ]; do sleep 0.05; done' }
    last: { needs: [left, right], run: ls left right >> order && echo 'Said by last' }`;
  const readBack = later('cat order; node -p "String(require(process.env.REPORT).tasks.length)"', {
    env: { REPORT: '${{ steps.graph.outputs.report }}' },
  });

  const run = await runSteps({}, dagrun({ tasks }), readBack);

  expect(run).toMatchObject({ code: 0, jobs: { main: 'success' } });
  expect(run.graph.outputs).toMatchObject({ result: 'success', failed: '[]' });
  expect(run.graph.annotations).toEqual([]);
  expect(run.graph.log).toContain('Said by last');
  expect(run.graph.summary).toMatch(/```mermaid[^]*first[^]*last/);
  expect(run.later.log).toBe('first\nleft\nright\n4\n');
});

testWithAct('a failing graph fails the job, skips only dependents, and shows why', async () => {
  const graph = `
    build: echo 'The compiler is unhappy'; exit 3
    deploy: { needs: build, run: touch deploy.done }
    lint: touch lint.done`;

  const run = await runSteps(graph, dagrun({}), later('ls *.done', { if: 'failure()' }));

  expect(run).toMatchObject({ code: 1, jobs: { main: 'failure' } });
  expect(run.graph.outputs).toMatchObject({ result: 'failure', failed: '["build"]' });
  expect(run.graph.annotations).toEqual([
    expect.objectContaining({ level: 'error', message: expect.stringContaining('exit code 3') }),
  ]);
  expect(run.graph.summary).toContain('The compiler is unhappy');
  expect(run.later.log).toBe('lint.done\n');
});

testWithAct('a cyclic graph is refused with its path and place, and nothing runs', async () => {
  const graph = [
    'free: touch ran',
    'a: { needs: b, run: touch ran }',
    'b: { needs: a, run: touch ran }',
  ].join('\n');

  const run = await runSteps(
    { 'ci/graph.yml': graph },
    dagrun({ file: 'ci/graph.yml' }),
    later('test ! -e ran', { if: 'failure()' }),
  );

  expect(run).toMatchObject({ code: 1, jobs: { main: 'failure' } });
  expect(run.graph.annotations).toEqual([
    expect.objectContaining({
      level: 'error',
      file: 'ci/graph.yml',
      line: '2',
      message: expect.stringContaining('a → b → a'),
    }),
  ]);
  expect(run.later.result).toBe('success');
});

testWithAct(
  'a service, a matrix, a retry and a passed value end in outputs that a later step reads',
  async () => {
    const example = fs.readFileSync(path.join(ROOT, 'examples/workflows/service.yml'), 'utf8');

    const run = await runWorkflow(new Project(), example.replace('OWNER/dagrun@v1', './'));

    expect(run).toMatchObject({ code: 0, jobs: { smoke: 'success' } });
    expect(JSON.parse(run.step('graph').outputs.outputs)).toMatchObject({
      'check/orders': { reply: '/orders 1.4.0' },
      'check/users': { reply: '/users 1.4.0' },
    });
    expect(run.step('graph').summary).toMatch(/flaky/i);
    expect(run.step('announce').log).toBe('Version 1.4.0 answered with /users 1.4.0\n');
  },
);

testWithAct.each(['grouped', 'live', 'failures'])(
  'a masked value never shows with logs: %s',
  async (logs) => {
    // The value is put together at run time, because the runner prints the step's inputs.
    const value = '"$(echo hush)-4711"';
    const tasks = `
    login: echo ::add-mask::${value}; echo login has ${value}
    leak: { needs: login, run: 'echo leak has ${value}; exit 1' }`;

    const run = await runSteps(
      {},
      dagrun({ tasks, logs }),
      later(`echo later has ${value}`, { if: 'always()' }),
    );

    expect(run.graph.log).toContain('leak has ***');
    expect(run.later.log).toBe('later has ***\n');
    expect(run.transcript + run.graph.summary).not.toContain('hush-4711');
  },
);

testWithAct("a task's annotation lands on the file in its folder", async () => {
  const tasks = `check: { working-directory: packages/x, run: 'echo "::warning file=src/a.ts,line=7::Unused name"' }`;

  const run = await runSteps({ 'packages/x/src/a.ts': '' }, dagrun({ tasks }));

  expect(run.graph.annotations).toEqual([
    expect.objectContaining({
      level: 'warning',
      file: 'packages/x/src/a.ts',
      line: '7',
      message: 'Unused name',
    }),
  ]);
});

testWithAct('GITHUB_ENV, GITHUB_PATH and GITHUB_STEP_SUMMARY reach past the step', async () => {
  const graph = String.raw`
    tool: |
      mkdir bin
      printf '#!/bin/sh\necho "$GREETING"\n' > bin/greet
      chmod +x bin/greet
      echo "$PWD/bin" >> "$GITHUB_PATH"
    words: |
      printf 'GREETING<<END\nhello\nagain\nEND\n' >> "$GITHUB_ENV"
      echo 'Written by **words**' >> "$GITHUB_STEP_SUMMARY"`;

  const run = await runSteps(graph, dagrun({}), later('greet'));

  expect(run.later).toMatchObject({ result: 'success', log: 'hello\nagain\n' });
  expect(run.graph.summary).toContain('Written by **words**');
});
