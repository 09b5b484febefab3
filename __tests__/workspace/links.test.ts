// Discovery against what the real package managers list and link.
import fs from 'node:fs';
import path from 'node:path';
import { discoverWorkspace } from '../../src/workspace/discover';
import { edgesOf, packages } from './fixtures';
import { ManagedProject, MANAGERS } from './managers';

const discover = async (project) => discoverWorkspace(project.dir, project.env);

/** The edges that an install left on disk, by Node's own way of looking for a package. */
function installedEdges(project, workspace) {
  const all = [...workspace.packages.values()];
  return all.flatMap(({ name, directory }) => {
    const manifest = JSON.parse(project.read(`${directory}/package.json`));
    return Object.keys({
      ...manifest.peerDependencies,
      ...manifest.devDependencies,
      ...manifest.dependencies,
    }).flatMap((dependency) => {
      const found = [directory, '.']
        .map((folder) => project.path(`${folder}/node_modules/${dependency}`))
        .find(fs.existsSync);
      const target = all.find((pkg) => project.path(pkg.directory) === fs.realpathSync(found));
      return target ? `${name} > ${target.name}` : [];
    });
  });
}

/** Gives the edges, having checked that they are the same before an install, after it, and on disk. */
async function agreedEdges(project) {
  const before = await discover(project);
  await project.install();
  expect(edgesOf(before)).toEqual(installedEdges(project, before));
  expect(edgesOf(await discover(project))).toEqual(edgesOf(before));
  return edgesOf(before);
}

const asking = (specifier, name = 'lib') => ({ dependencies: { [name]: specifier } });

const LISTINGS = {
  Bun: async (project) => {
    await project.install();
    return project.read('bun.lock').match(/(?<=@workspace:)[^"]+/g);
  },
  npm: async (project) =>
    (await project.manage(['exec', '--workspaces', '-c', 'pwd'])).stdout.trim().split('\n'),
  pnpm: async (project) =>
    JSON.parse((await project.manage(['ls', '-r', '--depth=-1', '--json'])).stdout).map((pkg) => pkg.path),
  'Yarn 1': async (project) =>
    Object.values(JSON.parse((await project.manage(['-s', 'workspaces', 'info'])).stdout)).map(
      (pkg) => pkg.location,
    ),
  'Yarn 4': async (project) =>
    (await project.manage(['workspaces', 'list', '--json'])).stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).location),
};

describe.each(Object.keys(MANAGERS))('%s', (manager) => {
  const pnpm = manager.startsWith('pnpm');

  test('the same folders are packages, with overlapping globs, exclusions and a rival list', async () => {
    const folders = [
      ...['packages/a', 'packages/left-out', 'packages/.hidden', 'packages/a/nested', 'rival/x', 'single'],
      ...['deep/x', 'deep/x/y', 'deep/x/node_modules/z', 'deep/test/fixture', 'deep/test/kept'],
    ];
    const manifests = folders.map((folder, index) => [
      `${folder}/package.json`,
      { name: `p${index}`, version: '1.0.0' },
    ]);
    const project = new ManagedProject(
      manager,
      {
        ...Object.fromEntries(manifests),
        'packages/a/package.json': { name: 'a', version: '1.0.0', private: true, workspaces: ['nested'] },
        'packages/no-manifest/index.js': '',
        // Bun refuses a package with no name.
        ...(manager !== 'Bun' && { 'packages/unnamed/package.json': {} }),
        ...(!pnpm && { 'pnpm-workspace.yaml': 'packages: [rival/*]' }),
        ...(manager === 'npm' && { 'package-lock.json': {} }),
      },
      {
        patterns: [
          'packages/*',
          'packages/a',
          './single/',
          'deep/**',
          '!packages/left-out',
          '!**/test/**',
          'deep/test/kept',
        ],
        root: pnpm ? { workspaces: ['rival/*'] } : {},
      },
    );
    const listed = (await LISTINGS[pnpm ? 'pnpm' : manager](project))
      .map((folder) => path.relative(project.dir, path.resolve(project.dir, folder)))
      .filter(Boolean);
    const found = [...(await discover(project)).packages.values()].map((pkg) => pkg.directory);
    expect(found).toEqual(listed.sort());
    expect(found).toContain('deep/x/y');
  });

  test('a range links only where the local version meets it, whichever fields list it', async () => {
    const files = packages({
      lib: { version: '2.0.0' },
      any: asking('*'),
      dev: { devDependencies: { lib: '2.0.0' } },
      met: asking('^2'),
      old: asking('^1'),
      renamed: asking('npm:lib@^1', 'other'),
      'twice-dev': { ...asking('^1'), devDependencies: { lib: '^2' } },
      'twice-runtime': { ...asking('^2'), devDependencies: { lib: '^1' } },
      // npm refuses a peer whose range is not met.
      peer: { peerDependencies: { lib: manager === 'npm' ? '^2' : '^1' } },
    });
    const project = new ManagedProject(manager, files, { config: pnpm ? 'linkWorkspacePackages: true' : '' });
    const twice = pnpm || manager === 'Yarn 1' ? 'twice-runtime' : 'twice-dev';
    const linked = ['any', 'dev', 'met', ...(pnpm ? [] : ['peer']), twice];
    expect(await agreedEdges(project)).toEqual(linked.map((name) => `${name} > lib`));
  });

  test('a prerelease, a tag and a path', async () => {
    const files = packages({
      lib: { version: '2.0.0-beta.1' },
      any: asking('*'),
      folder: asking(['npm', 'Bun'].includes(manager) ? 'file:../lib' : 'link:../lib', 'other'),
      empty: asking(''),
      tag: asking('latest'),
      x: asking('x'),
    });
    const project = new ManagedProject(manager, files, { config: pnpm ? 'linkWorkspacePackages: true' : '' });
    expect(await agreedEdges(project)).toContain('folder > lib');
  });

  test('an alias that the local version meets', async () => {
    const files = packages({ lib: {}, renamed: asking('npm:lib@^1', 'other') });
    const project = new ManagedProject(manager, files, { config: pnpm ? 'linkWorkspacePackages: true' : '' });
    expect(await agreedEdges(project)).toEqual(['npm', 'Yarn 1'].includes(manager) ? [] : ['renamed > lib']);
  });

  // npm refuses to override a workspace package.
  if (manager === 'npm') return;
  test('an override at the root makes a link', async () => {
    const forced = { lib: manager === 'Yarn 1' ? '2.0.0' : 'workspace:*' };
    const project = new ManagedProject(manager, packages({ lib: { version: '2.0.0' }, old: asking('^1') }), {
      root: pnpm ? {} : { resolutions: forced },
      config: pnpm ? `overrides: ${JSON.stringify(forced)}` : '',
    });
    expect(await agreedEdges(project)).toEqual(['old > lib']);
  });
});

test.each(['pnpm 10', 'pnpm 12', 'Yarn 4'])(
  '%s: told not to link by range, only workspace: links',
  async (manager) => {
    const files = packages({
      lib: {},
      alias: manager === 'Yarn 4' ? asking('workspace:packages/lib') : asking('workspace:lib@*', 'other'),
      caret: asking('workspace:^'),
      listed: asking('catalog:'),
      range: asking('^1'),
    });
    const config = `catalog: {lib: ^1}\n${manager === 'Yarn 4' ? 'enableTransparentWorkspaces: false' : ''}`;
    expect(await agreedEdges(new ManagedProject(manager, files, { config }))).toEqual([
      'alias > lib',
      'caret > lib',
    ]);
  },
);

test.each(['pnpm 10', 'pnpm 12', 'Yarn 4'])('%s: a range from a catalog links', async (manager) => {
  const config = `catalogs: {next: {lib: ^2}}\n${manager === 'Yarn 4' ? '' : 'linkWorkspacePackages: true'}`;
  const files = packages({ lib: { version: '2.0.0' }, app: asking('catalog:next') });
  expect(await agreedEdges(new ManagedProject(manager, files, { config }))).toEqual(['app > lib']);
});

test.each([
  ['a catalog', 'catalog:', { workspaces: { packages: ['packages/*'], catalog: { lib: '^2' } } }, {}, true],
  ['a named catalog', 'catalog:next', { catalogs: { next: { lib: 'workspace:*' } } }, {}, true],
  ['a path from the root', 'workspace:packages/lib', {}, {}, true],
  ['a path from the package', 'workspace:../lib', {}, {}, true],
  ['an override', '^2', { overrides: { lib: '1.0.0' } }, {}, false],
  ['bunfig.toml', '*', {}, { 'bunfig.toml': '[install]\nlinkWorkspacePackages = false # off\n' }, false],
])('Bun: %s', async (_, specifier, root, settings, linked) => {
  const files = { ...packages({ lib: { version: '2.0.0' }, app: asking(specifier) }), ...settings };
  expect(await agreedEdges(new ManagedProject('Bun', files, { root }))).toEqual(linked ? ['app > lib'] : []);
});

test.each(Object.keys(MANAGERS))(
  '%s: a dependency was locked before the local version met its range',
  async (manager) => {
    const files = (version) => packages({ lib: { version }, app: asking('^1') });
    const project = new ManagedProject(manager, files('0.9.0'), {
      config: manager.startsWith('pnpm') ? 'linkWorkspacePackages: true' : '',
    });
    expect(await agreedEdges(project)).toEqual([]);
    project.write(files('1.0.0'));
    await agreedEdges(project);
  },
);
