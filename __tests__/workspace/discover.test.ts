import * as fc from 'fast-check';
import { discoverWorkspace } from '../../src/workspace/discover';
import { Project } from '../support/project';
import { edgesOf, packages, workspaceOf } from './fixtures';

const home = () => ({ HOME: new Project().dir });
const discover = async (files, env = {}) => discoverWorkspace(new Project(files).dir, { ...home(), ...env });
const pnpm = (manifests, more = '') => ({
  'pnpm-workspace.yaml': `packages: [packages/*]\n${more}`,
  ...packages(manifests),
});
const PAIR = { lib: {}, app: { dependencies: { lib: '^1' } } };

describe('manifests', () => {
  test('a byte order mark and CRLF change nothing', async () => {
    const files = {
      ...pnpm(PAIR),
      '.npmrc': '# linking\nlink-workspace-packages=true\n',
      'packages/old/package.json': { name: 'old', dependencies: { lib: '^1' } },
      'pnpm-lock.yaml':
        'importers:\n\n  packages/old:\n    dependencies:\n      lib:\n        specifier: ^1\n        version: 1.0.0\n',
    };
    const saved = Object.entries(files).map(([file, content]) => {
      const text = typeof content === 'string' ? content : JSON.stringify(content, null, 2);
      return [file, `\uFEFF${text.replaceAll('\n', '\r\n')}`];
    });
    expect(edgesOf(await discover(Object.fromEntries(saved)))).toEqual(['app > lib']);
  });

  test.each([
    [{ 'packages/a/package.json': '{"name": "a",}' }, /^packages\/a\/package.json cannot be read: .*JSON/],
    [
      { 'packages/a/package.json': '[]' },
      /^packages\/a\/package.json cannot be read: it must hold a JSON object/,
    ],
    [{ 'package.json': '' }, /^package.json cannot be read/],
    [{ 'pnpm-workspace.yaml': 'packages: [' }, /^pnpm-workspace.yaml cannot be read/],
    [{ 'package.json': {} }, /^There are no workspace packages in .*"workspaces" in package.json/],
    [packages({ b: { name: 'a' } }), /^Two workspace packages are named "a": packages\/a and packages\/b/],
    [{ ...pnpm({}), 'packages/b/package.yaml': 'name: b' }, /^packages\/b\/package.yaml is not supported/],
  ])('%j is refused', async (files, message) => {
    await expect(discover({ ...workspaceOf({ a: {} }), ...files })).rejects.toMatchObject({
      problems: [{ message: expect.stringMatching(message) }],
    });
  });

  test('a folder with no manifest is refused', async () => {
    await expect(discover({})).rejects.toThrow('There is no package.json');
  });

  test("the package manager's own list counts, once for each folder that has a manifest", async () => {
    const files = {
      ...workspaceOf({ a: {} }),
      'pnpm-workspace.yaml': 'packages: [apps/*, apps/web]',
      'apps/web/package.json': { name: 'web' },
      'apps/empty/README.md': '',
    };
    const names = async (more) => [...(await discover({ ...files, ...more })).packages.keys()];
    expect(await names({})).toEqual(['web']);
    expect(await names(workspaceOf({}, { packageManager: 'npm@11.0.0' }))).toEqual(['a']);
  });

  test('packages without a name of their own are named after their folder', async () => {
    const names = async (files) => [...(await discover(files)).packages.keys()];
    const scoped = { 'package.json': { workspaces: ['packages/**'] }, 'packages/@s/b/package.json': {} };
    expect(await names({ ...scoped, ...packages({ a: { name: undefined } }) })).toEqual(['@s/b', 'a']);
    expect(
      await names(pnpm({ a: { name: undefined }, b: { name: 'twin' }, c: { name: 'twin' }, d: {} })),
    ).toEqual(['packages/a', 'packages/b', 'packages/c', 'd']);
  });

  test('fields of any type are read without a crash', async () => {
    const project = new Project(workspaceOf({ lib: {} }));
    const value = fc.oneof(
      fc.jsonValue({ maxDepth: 2 }),
      fc.record({ lib: fc.jsonValue(), build: fc.string() }),
    );
    const fields = ['version', 'scripts', 'dependencies', 'peerDependencies', 'bin', 'config', 'pnpm'];
    const manifests = fc.record(Object.fromEntries(fields.map((field) => [field, value])), {
      requiredKeys: [],
    });
    const env = home();
    const check = async (manifest) => {
      project.write(packages({ app: manifest }));
      const workspace = discoverWorkspace(project.dir, env);
      const app = workspace.packages.get('app');
      expect(app.scripts.constructor).toBeUndefined();
      for (const command of workspace.commands(app, 'build', env)) {
        expect(
          [...command.argv, ...Object.values(command.env)].every((text) => typeof text === 'string'),
        ).toBe(true);
      }
    };
    await fc.assert(fc.property(manifests, check), { seed: 4, numRuns: 100 });
  });
});

describe('edges', () => {
  test('only development and peer dependencies may be cut, and a package is not its own dependency', async () => {
    const workspace = await discover(
      workspaceOf({
        ...{ both: {}, dev: {}, optional: {}, peer: {} },
        app: {
          peerDependencies: { peer: '*' },
          devDependencies: { both: '*', dev: '*', app: '*' },
          dependencies: { both: '*' },
          optionalDependencies: { optional: '*' },
        },
      }),
    );
    const edges = workspace.packages.get('app').dependencies.map(({ name, dev }) => [name, dev]);
    expect(Object.fromEntries(edges)).toEqual({ peer: true, dev: true, both: false, optional: false });
  });

  test.each([
    ['link:../lib/dist', ['app > lib']],
    ['workspace:../lib', ['app > lib']],
    ['../lib', ['app > lib']],
    ['link:../../../elsewhere', []],
    ['github:someone/lib', []],
    ['git+ssh://git@example.com/lib.git', []],
    ['https://example.com/lib.tgz', []],
  ])('%s', async (lib, edges) => {
    const files = pnpm({ lib: {}, app: { dependencies: { lib } } }, 'linkWorkspacePackages: deep');
    expect(edgesOf(await discover(files))).toEqual(edges);
  });

  test('pnpm links by range only when told to', async () => {
    expect(edgesOf(await discover(pnpm(PAIR)))).toEqual([]);
    expect(edgesOf(await discover(pnpm(PAIR), { pnpm_config_link_workspace_packages: 'true' }))).toEqual([
      'app > lib',
    ]);
  });

  test('a lockfile entry made for another specifier, or in a conflicted lockfile, is passed over', async () => {
    const lock = (lib) => ({
      packages: { 'packages/app': { dependencies: { lib } }, 'packages/app/node_modules/lib': {} },
    });
    const edges = async (content) =>
      edgesOf(await discover({ ...workspaceOf(PAIR), 'package-lock.json': content }));
    expect(await edges(lock('^1'))).toEqual([]);
    expect(await edges(lock('^0.1'))).toEqual(['app > lib']);
    expect(await edges('{\n<<<<<<< HEAD\n')).toEqual(['app > lib']);
  });
});

describe('commands', () => {
  const SCRIPTS = { build: 'tsc', native: 'node-gyp rebuild', pretest: 'true', test: 'true' };
  const argvs = (workspace, script, env = {}) =>
    workspace
      .commands(workspace.packages.get('app'), script, { ...home(), ...env })
      .map(({ argv }) => argv.join(' '));

  test.each([
    [{ packageManager: 'yarn@1.22.22' }, {}, 'sh -c tsc'],
    [{ packageManager: 'yarn@4.1.0+sha224.abc' }, { 'package-lock.json': {} }, 'yarn run build'],
    [{ devEngines: { packageManager: { name: 'bun' } } }, {}, 'bun run build'],
    [{ packageManager: 'pnpm@8.15.0' }, pnpm({}), 'pnpm run build'],
    [{}, { 'yarn.lock': '__metadata:\n  version: 8\n' }, 'yarn run build'],
    [{}, { 'bun.lock': '' }, 'bun run build'],
  ])('the package manager is told from %j and %j', async (root, files, command) => {
    const workspace = await discover({ ...workspaceOf({ app: { scripts: SCRIPTS } }, root), ...files });
    expect(argvs(workspace, 'build')).toEqual([command]);
  });

  test('a setting about hooks slows down only the scripts that have some', async () => {
    const workspace = await discover(workspaceOf({ app: { scripts: SCRIPTS } }));
    const env = { NPM_CONFIG_IGNORE_SCRIPTS: 'true' };
    expect([argvs(workspace, 'build', env), argvs(workspace, 'test', env)]).toEqual([
      ['sh -c tsc'],
      ['npm run test'],
    ]);
  });

  test('node-gyp comes from the package manager', async () => {
    expect(argvs(await discover(workspaceOf({ app: { scripts: SCRIPTS } })), 'native')).toEqual([
      'npm run native',
    ]);
  });

  test('what an install leaves behind is seen, though it came after discovery', async () => {
    const project = new Project(pnpm({ app: { scripts: SCRIPTS } }));
    const workspace = discoverWorkspace(project.dir, home());
    expect(argvs(workspace, 'build')).toEqual(['sh -c tsc']);
    project.write({ '.pnp.cjs': '' });
    expect(argvs(workspace, 'build')).toEqual(['pnpm run build']);
  });

  test('so is a change that an earlier task made to the manifest', async () => {
    const project = new Project(workspaceOf({ app: { scripts: SCRIPTS } }));
    const workspace = discoverWorkspace(project.dir, home());
    project.write(packages({ app: { version: '2.0.0', scripts: { build: 'tsc' } } }));
    const [{ env }] = workspace.commands(workspace.packages.get('app'), 'build', home());
    expect(env.npm_package_version).toBe('2.0.0');
    expect(argvs(workspace, 'test')).toEqual(['npm run test']);
  });

  test('credentials in .npmrc stay out of the environment', async () => {
    const npmrc = '//example.com/:_authToken=secret\n_auth=secret\nkey=secret\nmirror=plain\n';
    const workspace = await discover({ ...workspaceOf({ app: { scripts: SCRIPTS } }), '.npmrc': npmrc });
    const [{ env }] = workspace.commands(workspace.packages.get('app'), 'build', home());
    expect(env.npm_config_mirror).toBe('plain');
    expect(JSON.stringify(env)).not.toContain('secret');
  });
});
