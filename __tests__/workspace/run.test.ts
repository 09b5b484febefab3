// Workspaces through the built command line and Action.
import fs from 'node:fs';
import { Project } from '../support/project';
import { eventEnv, packages, Repository, workspaceOf } from './fixtures';
import { ManagedProject } from './managers';

const BUILD = "build: { packages: '*', needs: ^build }\n";
const scripts = { build: 'true', test: 'true' };

/** What each task that ran needed. */
function needsOf({ report }) {
  const ran = report.tasks.filter(({ status }) => status === 'success');
  return Object.fromEntries(ran.map(({ id, needs }) => [id, needs]));
}

test('a script gets the .npmrc that an earlier task has left', async () => {
  const show = 'printenv npm_config_mirror >> ../../seen';
  const project = new Project({
    ...workspaceOf({ a: { scripts: { first: `${show}; echo mirror=new > ../../.npmrc`, second: show } } }),
    '.npmrc': 'mirror=old\n',
    'dagrun.yml': "first: { packages: '*' }\nsecond: { packages: '*', needs: first }",
  });
  await project.run();
  expect(project.lines('seen')).toEqual(['old', 'new']);
});

test.each(['npm', 'Bun'])('%s: init, then a run that installs and obeys hooks', async (manager) => {
  const hooked = { prebuild: 'echo made > made', build: 'lib-tool && cp made built', postbuild: 'exit 4' };
  const app = { scripts: hooked, devDependencies: { lib: '^1' } };
  const project = new ManagedProject(manager, { ...packages({ app }), 'packages/app/made': 'old\n' });
  await project.install();
  for (const folder of ['.', 'packages/app'])
    fs.rmSync(project.path(`${folder}/node_modules`), { recursive: true, force: true });

  expect((await project.cli(['init'], { env: project.env })).code).toBe(0);
  const { tasks } = await project.run([], { env: project.env });
  expect([tasks.install.status, tasks['app#build'].exitCode, project.read('packages/app/built')]).toEqual([
    'success',
    4,
    'made\n',
  ]);
});

test("a package task's own script finds the package's tools", async () => {
  const project = new Project({
    ...workspaceOf({ a: {} }),
    'node_modules/.bin/tool': '#!/bin/sh\necho root > which\n',
    'packages/a/node_modules/.bin/tool': '#!/bin/sh\necho own > which\n',
    'dagrun.yml': "check: { packages: '*', run: tool }",
  });
  for (const folder of ['.', 'packages/a'])
    fs.chmodSync(project.path(`${folder}/node_modules/.bin/tool`), 0o755);
  await project.run();
  expect(project.read('packages/a/which')).toBe('own\n');
});

describe('affected', () => {
  const FILES = {
    ...workspaceOf({
      a: { scripts, dependencies: { base: '*' } },
      b: { scripts },
      base: { scripts },
      other: { scripts },
    }),
    'packages/a/moved.js': 'enough text for git to see a move\n',
    'dagrun.yml': `${BUILD}test: { packages: '*', needs: build }`,
  };
  const ran = (result) => Object.keys(needsOf(result)).sort();
  const MOVED = ['a#build', 'a#test', 'b#build', 'b#test', 'base#build'];

  test('a moved file selects both packages, and what their tasks need', async () => {
    const repository = new Repository(FILES);
    repository.git('mv', 'packages/a/moved.js', 'packages/b');
    expect(ran(await repository.run(['--affected']))).toEqual(MOVED);
  });

  test('a depth-1 checkout fetches its base, or runs everything and says why', async () => {
    const origin = new Repository(FILES);
    origin.git('mv', 'packages/a/moved.js', 'packages/b');
    const clone = origin.checkout(origin.commit());
    const push = (affected) => clone.action({ affected }, { env: eventEnv('push') });
    expect(ran(await push(origin.first))).toEqual(MOVED);

    const result = await push('1'.repeat(40));
    expect(ran(result)).toHaveLength(8);
    expect(result.summary).toContain('could not be fetched');
  });
});
