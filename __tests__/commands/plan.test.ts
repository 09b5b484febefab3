import { commitAll } from '../support/commit';
import { Project } from '../support/project';
import { command } from '../support/in-process';

const TESTS = `
  build: echo build >> ran
  test: { needs: build, run: echo $DAGRUN_TASK >> ran, matrix: { n: [1, 2, 3] } }`;

const matrixOf = ({ stdout }) => JSON.parse(stdout.trimEnd().split('\n').at(-1));
const targetsOf = ({ include }) => include.map(({ targets }) => targets).sort();
const plan = (project, ...args) => command(project, ['plan', ...args]);

test('the Action and the command line give one matrix, show what is repeated, and store nothing', async () => {
  const project = new Project(TESTS);

  const action = await project.action(
    { mode: 'plan', shards: '3' },
    { env: { DAGRUN_DIR: project.path('.dagrun') } },
  );
  const cli = await project.cli(['plan', '--shards', '3']);

  expect(action).toMatchObject({ code: 0, outputs: { result: 'success', count: '3' } });
  expect(JSON.parse(action.outputs.matrix)).toEqual(matrixOf(cli));
  expect(matrixOf(cli).include.map(({ shard }) => shard)).toEqual([1, 2, 3]);
  expect(targetsOf(matrixOf(cli))).toEqual(['test/1', 'test/2', 'test/3']);
  expect(cli.stdout).toContain('repeated in other legs: build');
  expect(action.summary).toContain('Repeated in other legs');
  expect(['ran', '.dagrun'].filter((file) => project.exists(file))).toEqual([]);
});

test('one shard is a matrix of one leg, which carries skip', async () => {
  expect((await plan(new Project(TESTS), '!test/2', '--skip=build')).matrix).toEqual({
    include: [{ shard: 1, targets: 'test/1 test/3', skip: 'build' }],
  });
});

test.each(['!build', '--skip=*'])('%s leaves no legs', async (arg) => {
  expect((await plan(new Project(TESTS), '--shards=3', arg)).matrix).toEqual({ include: [] });
});

test('with no legs, the count is 0', async () => {
  expect(await new Project(TESTS).action({ mode: 'plan', shards: '3', targets: '[]' })).toMatchObject({
    code: 0,
    outputs: { count: '0', matrix: '{"include":[]}' },
  });
});

describe('a matrix that no workflow could pass on', () => {
  const wide = (count) =>
    Array.from({ length: count }, (_, i) => `${String(i).padEnd(999, '-')}: 'true'\n`).join('');

  test('is refused, and one just below the limit reaches a report', async () => {
    await expect(plan(new Project(wide(131)), '--shards=2')).rejects.toThrow('can pass on 130,000');

    const project = new Project(wide(129));
    const { matrix } = await plan(project, '--shards=2');
    const merged = await project.action({ mode: 'report', plan: JSON.stringify(matrix) });
    expect(merged.report.missingShards).toEqual([1, 2]);
  });

  test('does not stop a plan that was not asked to split', async () => {
    const { result, stdout, matrix } = await plan(new Project(wide(131)));
    expect([result, matrix]).toEqual(['success', undefined]);
    expect(stdout).toContain('This plan gives no job matrix.');
  });

  test('is one that holds a secret', async () => {
    const project = new Project('{ login-hush4711: x, b: x }');
    const { code, stdout } = await project.cli(['plan', '--shards=2', '--secrets=KEY'], {
      env: { KEY: 'hush4711' },
    });
    expect([code, stdout.includes('hush4711')]).toEqual([2, false]);
    expect(stdout).toContain("a secret's value");
  });
});

describe("the cache's notes", () => {
  const graph = `
    meta:
      run: echo v=1 >> "$GITHUB_OUTPUT"; echo FLAVOUR=mint >> "$GITHUB_ENV"; echo /opt/tool >> "$GITHUB_PATH"
      inputs: source
      cache: true
    build:
      needs: meta
      env: { V: { from: needs.meta.outputs.v }, KEY: { from: env.ASKED } }
      run: cp source out
      inputs: source
      outputs: out
      cache: true
    test: { needs: build, run: cat out, inputs: source, cache: true }`;
  const flags = ['--secrets=ASKED,HIDDEN'];
  const env = { ASKED: 'first-secret', HIDDEN: 'second-secret' };

  test('foresee what a run does, with values, exports and secrets', async () => {
    const project = new Project({ 'dagrun.yml': graph, source: 'a', '.gitignore': 'out\n' });
    commitAll(project.dir);
    async function compare(changes) {
      const options = { env: { ...env, ...changes } };
      const { stdout } = await project.cli(['plan', ...flags], options);
      const foreseen = [...stdout.matchAll(/^ {2}(\w+) .*\bcached$/gm)].map(([, id]) => id);
      const { report } = await project.run(flags, options);
      return [foreseen, report.tasks.filter(({ status }) => status === 'cached').map(({ id }) => id)];
    }

    expect(await compare({})).toEqual([[], []]);
    const all = ['meta', 'build', 'test'];
    expect(await compare({ HIDDEN: 'another-secret' })).toEqual([all, all]);
    // Only the run finds out that the new build is the same as the old.
    expect(await compare({ ASKED: 'another-secret' })).toEqual([['meta'], ['meta', 'test']]);
  });
});

test('a plan estimates the run once its tasks are measured', async () => {
  const project = new Project(TESTS);
  const text = async () => (await plan(project, '-j2', '--shards=2')).stdout;
  expect(await text()).not.toMatch(/About|≈/);
  await project.run();
  expect(await text()).toMatch(/Leg 1: .*≈[^]*About .* on one machine with 2 slots/);
});

test('a long chain is planned and split without a deep stack', async () => {
  const links = Array.from(
    { length: 15_000 },
    (_, i) => `t${i + 1}: { needs: t${i}, run: x, lock: l${i} }\n`,
  );
  const result = await new Project(`t0: x\nother: x\n${links.join('')}`).cli(['plan', '--shards=4']);
  expect(targetsOf(matrixOf(result))).toEqual(['other', 't15000']);
});

test('affected narrows the legs, and no change leaves none', async () => {
  const scripts = { build: 'true', test: 'true' };
  const project = new Project({
    'dagrun.yml': "{ build: { packages: '*', needs: ^build }, test: { packages: '*', needs: build } }",
    'package.json': { private: true, workspaces: ['packages/*'] },
    'package-lock.json': { lockfileVersion: 3 },
    'packages/core/package.json': { name: 'core', version: '1.0.0', scripts },
    'packages/ui/package.json': { name: 'ui', version: '1.0.0', scripts, dependencies: { core: '*' } },
    'packages/web/package.json': { name: 'web', version: '1.0.0', scripts, dependencies: { ui: '*' } },
  });
  commitAll(project.dir);
  const matrix = async () => (await plan(project, '--shards=4', '--affected=HEAD')).matrix;

  expect(await matrix()).toEqual({ include: [] });
  project.write({ 'packages/ui/index.js': '' });
  expect(targetsOf(await matrix())).toEqual(['ui#test', 'web#test']);
});

test('a plan shows a condition, and that it takes dependents along', async () => {
  const project = new Project(`
    setup: { if: "env.NODE == '20'", run: 'true' }
    test: { needs: setup, run: 'true' }`);

  const { stdout } = await plan(project);

  expect(stdout).toContain("only if env.NODE == '20', or else all that needs it is skipped too");
});

test('the on-demand tasks that will not run share one line', async () => {
  const project = new Project(`
    install: { run: 'true', on-demand: true }
    test: { run: 'true', needs: install }
    publish: { run: 'true', on-demand: true }
    deploy: { run: 'true', on-demand: true, needs: publish }`);
  const { stdout, summary } = await plan(project);
  expect(stdout).toContain(`Level 1
  install
Level 2
  test     needs install

On demand, and will not run: publish, deploy
`);
  expect(summary().match(/.*publish.*/g)).toEqual(['💤 On demand, and will not run: `publish`, `deploy`']);
  expect((await plan(project, 'publish')).stdout).not.toContain('On demand');
});
