import fs from 'node:fs';
import { parse } from 'yaml';
import { loadGraph } from '../../src/graph/load';
import { discoverWorkspace } from '../../src/workspace/discover';
import { initGraphFile } from '../../src/workspace/init/init';
import { Project } from '../support/project';
import { packages, workspaceOf } from './fixtures';

const scripts = (...names) => ({ scripts: Object.fromEntries(names.map((name) => [name, 'true'])) });

/** Runs init, and checks that what it wrote is a graph that loads without a remark. */
async function init(files) {
  const project = new Project(files);
  const { notes } = initGraphFile(project.dir, {});
  const text = project.read('dagrun.yml');
  const options = { targets: '', skip: '', contexts: () => ({ github: {}, runner: {} }) };
  const { notices } = await loadGraph(
    { text },
    { ...options, workspace: async () => discoverWorkspace(project.dir, {}) },
  );
  expect(notices).toEqual([]);
  const { install, ...tasks } = parse(text);
  const dropped = notes.flatMap((note) => /^Not carried over: (.*)\.$/.exec(note)?.[1] ?? []);
  return { install, tasks, notes, dropped };
}

describe('from scripts', () => {
  test('a workspace gets the usual tasks, and none that cleans or deploys', async () => {
    const { tasks } = await init(
      workspaceOf(
        { app: scripts('build', 'test', 'deploy', 'dev'), lib: scripts('build', 'typecheck', 'clean') },
        scripts('build', 'lint'),
      ),
    );
    expect(tasks).toEqual({
      build: { packages: '*', needs: ['install', '^build'] },
      lint: { run: 'npm run lint', needs: ['install', 'build'] },
      typecheck: { packages: '*', needs: ['install', '^build'] },
      test: { packages: '*', needs: ['install', 'build'] },
    });
  });

  test('a single package gets plain tasks', async () => {
    const { tasks } = await init({
      'package.json': scripts('build', 'lint', 'test', 'start'),
      'yarn.lock': '',
    });
    expect(tasks).toEqual({
      build: { run: 'yarn run build', needs: ['install'] },
      lint: { run: 'yarn run lint', needs: ['install'] },
      test: { run: 'yarn run test', needs: ['install', 'build'] },
    });
  });

  test("npm's placeholder, and a script that starts dagrun, are no tasks", async () => {
    const manifest = {
      scripts: { test: 'echo "Error: no test specified" && exit 1', build: 'dagrun build' },
    };
    const { install, tasks, notes } = await init({ 'package.json': manifest });
    expect([tasks, install['on-demand']]).toEqual([{}, undefined]);
    expect(notes).toEqual([expect.stringContaining('Add your tasks')]);
  });

  test.each([
    [{}, 'npm install', ['.npmrc']],
    [
      { 'package-lock.json': {}, 'patches/a.patch': '' },
      'npm ci',
      ['package-lock.json', '.npmrc', 'patches/**'],
    ],
    [
      { 'pnpm-lock.yaml': '' },
      'pnpm install --frozen-lockfile',
      ['pnpm-lock.yaml', 'pnpm-workspace.yaml', '.npmrc'],
    ],
    [{ 'yarn.lock': '' }, 'yarn install --frozen-lockfile', ['yarn.lock', '.yarnrc', '.npmrc']],
    [
      { 'yarn.lock': '', '.yarnrc.yml': '' },
      'yarn install --immutable',
      ['yarn.lock', '.yarnrc.yml', '.npmrc'],
    ],
  ])('%j is installed with %s', async (files, run, inputs) => {
    const { install } = await init({ 'package.json': scripts('test'), ...files });
    expect(install).toEqual({ run, inputs: [...inputs, '**/package.json'], 'on-demand': true });
  });
});

describe('from Turborepo', () => {
  const FILES = workspaceOf(
    {
      web: { name: '@s/web', ...scripts('build', 'test', 'dev', 'deploy') },
      lib: scripts('build', 'codegen', 'lint'),
    },
    scripts('lint', 'spell', "it's odd"),
  );

  test('dependsOn and outputs carry over from turbo.jsonc, and the rest is listed', async () => {
    const { tasks, notes, dropped } = await init({
      ...FILES,
      'turbo.jsonc': `\uFEFF{
        // A comment, and trailing commas.
        "globalPassThroughEnv": ["TOKEN"],
        "tasks": {
          "build": { "dependsOn": ["^build", "codegen"], "outputs": ["dist/**", "!dist/cache/**"], "inputs": ["src/**"], },
          "codegen": { "outputs": ["$TURBO_ROOT$/generated/**"] },
          "test": { "dependsOn": ["build", "lib#codegen", "missing"] },
          "dev": { "persistent": true, "cache": false },
          "deploy": { "dependsOn": ["test"] },
        },
      }`,
    });
    expect(tasks).toEqual({
      build: {
        packages: '*',
        needs: ['install', '^build', 'codegen'],
        outputs: ['dist/**', '!dist/cache/**'],
      },
      codegen: { packages: '*', needs: ['install'] },
      test: { packages: '*', needs: ['install', 'build', 'lib#codegen'] },
      deploy: { packages: '*', needs: ['install', 'test'], 'on-demand': true },
    });
    expect(dropped).toEqual([
      '"globalPassThroughEnv" in turbo.jsonc',
      '"inputs" of build in turbo.jsonc',
      'dev, which never ends (see "service" for that)',
      'the output $TURBO_ROOT$/generated/** of codegen',
      'the dependency of test on missing',
    ]);
    expect(notes).toContainEqual(expect.stringMatching(/only when named.*: deploy\.$/));
  });

  test("one package's tasks, and the root's, carry over", async () => {
    const { tasks, dropped } = await init({
      ...FILES,
      'turbo.json': {
        pipeline: {
          build: { dependsOn: ['^build'], outputs: ['dist/**'] },
          '@s/web#build': { dependsOn: ['lib#codegen'] },
          'lib#codegen': {},
          lint: { dependsOn: ['//#lint'] },
          '//#lint': { dependsOn: ['spell', "it's odd"] },
          '//#spell': {},
          "//#it's odd": {},
        },
      },
      'packages/lib/turbo.json': {
        extends: ['//'],
        tasks: { build: { outputs: ['$TURBO_EXTENDS$', 'types/**'] } },
      },
    });
    expect(tasks).toEqual({
      build: { packages: '*', needs: ['install', '^build'], outputs: ['dist/**'] },
      '@s/web#build': { needs: ['install', 'lib#codegen'], outputs: [] },
      'lib#build': { needs: ['install', '^build'], outputs: ['dist/**', 'types/**'] },
      codegen: { packages: ['lib'], needs: ['install'] },
      'lib#codegen': { needs: ['install'] },
      lint: { packages: '*', needs: ['install', 'root-lint'] },
      'root-lint': { run: 'npm run lint', needs: ['install', 'spell'] },
      spell: { run: 'npm run spell', needs: ['install'] },
    });
    expect(dropped).toEqual(["//#it's odd, whose name cannot be an id"]);
  });

  test('a task that no package has a script for passes on its dependencies', async () => {
    const tasks = {
      build: {},
      transit: { dependsOn: ['^transit', 'build'] },
      lint: { dependsOn: ['^transit'] },
    };
    expect((await init({ ...FILES, 'turbo.json': { tasks } })).tasks.lint.needs).toEqual([
      'install',
      '^build',
    ]);
  });

  test('in a single package, the tasks are its scripts', async () => {
    const turbo = { tasks: { build: { outputs: ['dist/**'] }, test: { dependsOn: ['build', '^build'] } } };
    expect((await init({ 'package.json': scripts('build', 'test'), 'turbo.json': turbo })).tasks).toEqual({
      build: { run: 'npm run build', needs: ['install'], outputs: ['dist/**'] },
      test: { run: 'npm run test', needs: ['install', 'build'] },
    });
  });
});

describe('refusals', () => {
  test.each(['dagrun.yml', 'dagrun.yaml'])('%s is never overwritten', async (file) => {
    const project = new Project({ 'package.json': scripts('test'), [file]: 'mine' });
    expect(() => initGraphFile(project.dir, {})).toThrow(`${file} already exists`);
    expect([project.read(file), fs.readdirSync(project.dir).length]).toEqual(['mine', 2]);
  });

  test.each([
    [
      { ...workspaceOf({}), 'turbo.json': '{\n"tasks": {' },
      'turbo.json cannot be read: CloseBraceExpected on line 2',
    ],
    [packages({ a: {} }), 'There is no package.json'],
  ])('%j writes nothing', async (files, message) => {
    const project = new Project(files);
    expect(() => initGraphFile(project.dir, {})).toThrow(message);
    expect(project.exists('dagrun.yml')).toBe(false);
  });
});
