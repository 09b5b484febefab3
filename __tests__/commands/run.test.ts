import { commitAll } from '../support/commit';
import { Project } from '../support/project';

describe('on-demand tasks', () => {
  const DORMANT = `
    compile: { run: touch ran, on-demand: true, matrix: { n: [1, 2, 3, 4, 5, 6, 7] } }
    build: { needs: compile }`;

  test('that are all there is fail the run, and take one line of the log', async () => {
    const project = new Project(DORMANT);
    const { code, stdout, report, summary } = await project.run();
    expect([code, report.result, project.exists('ran')]).toEqual([1, 'failure', false]);
    expect(stdout.match(/^- .*/gm)).toEqual([
      expect.stringMatching(/^- 7 on-demand tasks not needed: .* and 2 more$/),
    ]);
    for (const text of [stdout, summary]) expect(text).toContain('Nothing runs');
    expect((await project.cli(['plan', '--shards=2'])).code).toBe(2);
  });

  test.each([[['--skip=build']], [['[]']], [['compile/1']]])('do not fail a run of %j', async (args) => {
    expect((await new Project(DORMANT).run(args)).code).toBe(0);
  });

  test('say which task woke them, and may stay dormant because of the cache', async () => {
    const project = new Project(`
      install: { run: "true", on-demand: true, inputs: dagrun.yml }
      test: { needs: install, run: "true", inputs: dagrun.yml, cache: true }`);
    commitAll(project.dir);
    expect((await project.run()).tasks.install).toMatchObject({ status: 'success', wokenBy: 'test' });
    expect(await project.run()).toMatchObject({
      code: 0,
      tasks: { install: { cause: { type: 'dormant' } } },
    });
  });

  test('may stay dormant because no package is affected', async () => {
    const project = new Project({
      'dagrun.yml': "{ install: { run: 'true', on-demand: true }, test: { packages: '*', needs: install } }",
      'package.json': { private: true, workspaces: ['core'] },
      'package-lock.json': { lockfileVersion: 3 },
      'core/package.json': { name: 'core', version: '1.0.0', scripts: { test: 'true' } },
    });
    commitAll(project.dir);
    expect(await project.run(['--affected=HEAD'])).toMatchObject({
      code: 0,
      report: { tasks: [{ id: 'install', excused: 'on-demand' }] },
    });
  });
});

test('a run fails if a producer with continue-on-error fails its consumer', async () => {
  const { code, tasks } = await new Project(`
    list: { run: echo a; exit 1, continue-on-error: true }
    check: { stdin: list, run: cat }
    slow: { run: sleep 600, timeout: 50ms, continue-on-error: true }`).run();
  expect(code).toBe(1);
  expect(tasks.check).toMatchObject({ status: 'failure', reason: 'its input comes from list, which failed' });
  expect(tasks.slow.cause.type).toBe('timeout');
});
