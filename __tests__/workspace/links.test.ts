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

  // An install takes long, so the cases share one. Each has packages of its own to ask for.
  describe('in one install', () => {
    const hasCatalogs = !['npm', 'Yarn 1'].includes(manager);
    const bun = manager === 'Bun';
    let project, edges;
    const linkedTo = (name) =>
      edges.flatMap((edge) => (edge.endsWith(` > ${name}`) ? edge.split(' ')[0] : []));

    beforeAll(async () => {
      const files = packages({
        lib: { version: '2.0.0' },
        any: asking('*'),
        dev: { devDependencies: { lib: '2.0.0' } },
        met: asking('^2'),
        old: asking('^1'),
        renamed: asking('npm:lib@^1', 'old-lib'),
        'twice-dev': { ...asking('^1'), devDependencies: { lib: '^2' } },
        'twice-runtime': { ...asking('^2'), devDependencies: { lib: '^1' } },
        // npm refuses a peer whose range is not met.
        peer: { peerDependencies: { lib: manager === 'npm' ? '^2' : '^1' } },

        beta: { version: '2.0.0-beta.1' },
        'beta-any': asking('*', 'beta'),
        'beta-empty': asking('', 'beta'),
        'beta-tag': asking('latest', 'beta'),
        'beta-x': asking('x', 'beta'),
        folder: asking(['npm', 'Bun'].includes(manager) ? 'file:../beta' : 'link:../beta', 'by-path'),

        one: {},
        alias: asking('npm:one@^1', 'by-alias'),

        forced: { version: '2.0.0' },
        overridden: asking('^1', 'forced'),

        late: { version: '0.9.0' },
        locked: asking('^1', 'late'),

        pinned: { version: '2.0.0' },
        ...(bun && { 'pinned-user': asking('^2', 'pinned') }),

        listed: { version: '2.0.0' },
        ...(hasCatalogs && { 'named-catalog': asking('catalog:next', 'listed') }),
        ...(bun && {
          'default-catalog': asking('catalog:', 'listed'),
          'path-from-package': asking('workspace:../listed', 'listed'),
          'path-from-root': asking('workspace:packages/listed', 'listed'),
        }),
      });
      const resolutions = { forced: manager === 'Yarn 1' ? '2.0.0' : 'workspace:*' };
      const catalogs = 'catalogs: {next: {listed: ^2}}';
      const settings = {
        // npm refuses to override a workspace package.
        npm: {},
        pnpm: {
          config: `linkWorkspacePackages: true\noverrides: ${JSON.stringify(resolutions)}\n${catalogs}`,
        },
        'Yarn 1': { root: { resolutions } },
        'Yarn 4': { root: { resolutions }, config: catalogs },
        Bun: {
          root: {
            workspaces: {
              packages: ['packages/*'],
              catalog: { listed: '^2' },
              catalogs: { next: { listed: '^2' } },
            },
            resolutions: { ...resolutions, pinned: '1.0.0' },
          },
        },
      };
      project = new ManagedProject(manager, files, settings[pnpm ? 'pnpm' : manager]);
      edges = await agreedEdges(project);
    });

    test('a range links only where the local version meets it, whichever fields list it', () => {
      const twice = pnpm || manager === 'Yarn 1' ? 'twice-runtime' : 'twice-dev';
      expect(linkedTo('lib')).toEqual(['any', 'dev', 'met', ...(pnpm ? [] : ['peer']), twice]);
    });

    test('a path links, even to a prerelease', () => {
      expect(linkedTo('beta')).toContain('folder');
    });

    test('an alias that the local version meets', () => {
      expect(linkedTo('one')).toEqual(['npm', 'Yarn 1'].includes(manager) ? [] : ['alias']);
    });

    test('an override at the root makes a link, or prevents one', () => {
      expect([linkedTo('forced'), linkedTo('pinned')]).toEqual([manager === 'npm' ? [] : ['overridden'], []]);
    });

    if (hasCatalogs) {
      test('a catalog links, and under Bun so does a path from the package or the root', () => {
        expect(linkedTo('listed')).toEqual(
          bun
            ? ['default-catalog', 'named-catalog', 'path-from-package', 'path-from-root']
            : ['named-catalog'],
        );
      });
    }

    test('a dependency was locked before the local version met its range', async () => {
      expect(linkedTo('late')).toEqual([]);
      project.write(packages({ late: { version: '1.0.0' } }));
      await agreedEdges(project);
    });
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

test('Bun: told not to link by range, only workspace: links, from a catalog or an override too', async () => {
  const files = {
    ...packages({
      lib: { version: '2.0.0' },
      listed: asking('catalog:next'),
      range: asking('*'),
      forced: {},
      overridden: asking('*', 'forced'),
    }),
    'bunfig.toml': '[install]\nlinkWorkspacePackages = false # off\n',
  };
  const root = { catalogs: { next: { lib: 'workspace:*' } }, overrides: { forced: 'workspace:*' } };
  expect(await agreedEdges(new ManagedProject('Bun', files, { root }))).toEqual([
    'listed > lib',
    'overridden > forced',
  ]);
});
