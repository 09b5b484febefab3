import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { sourceFiles } from '../../../src/commands/source-files';
import { loadGraph } from '../../../src/graph/load';
import { affectedPackages } from '../../../src/workspace/affected/affected';
import { discoverWorkspace } from '../../../src/workspace/discover';
import { Project } from '../../support/project';
import { eventEnv, Repository, workspaceOf } from '../fixtures';

const FILES = {
  ...workspaceOf({
    app: { dependencies: { ui: '*' } },
    cli: {},
    lib: {},
    'lib-extra': {},
    ui: { devDependencies: { lib: '*' } },
  }),
  '.gitignore': 'dist\n',
  'packages/cli/index.js': 'a file with enough text for git to see it move\n',
};

async function find(project, base = true, env = {}, folder = '.', cancel = new AbortController().signal) {
  const workspace = discoverWorkspace(project.path(folder), {});
  const text = project.exists('dagrun.yml')
    ? project.read('dagrun.yml')
    : "test: { packages: '*', run: 'true' }";
  const { whole } = await loadGraph(
    { text },
    {
      targets: '',
      skip: '',
      workspace: async () => workspace,
      files: () => sourceFiles(project.path(folder)),
    },
  );
  return affectedPackages(workspace, whole, { base, env, cancel });
}

/** The names, or the notice when everything is selected. */
async function affected(...args) {
  const { packages, notice } = await find(...args);
  return packages ? [...packages].sort() : notice;
}

const everything = (because) => `Every package is selected, because ${because}.`;
const pullRequest = (base, head) =>
  eventEnv('pull_request', { pull_request: { base: { sha: base }, head: { sha: head } } });

/** `feature` changes cli over two commits, while `main` moves on with a change to lib-extra. */
function branched() {
  const origin = new Repository(FILES);
  origin.git('switch', '-c', 'feature');
  origin.commit({ 'packages/cli/a.js': '' });
  const tip = origin.commit();
  origin.git('switch', 'main');
  const main = origin.commit({ 'packages/lib-extra/a.js': '' });
  origin.git('switch', '-c', 'merged');
  origin.git('merge', '--no-ff', 'feature');
  return { origin, tip, main, merge: origin.git('rev-parse', 'HEAD') };
}

describe('in a working copy', () => {
  test('a change selects its package and every dependent, and says so', async () => {
    const repository = new Repository(FILES);
    repository.write({ 'packages/lib/naïve "name".js': '' });
    expect(await find(repository)).toEqual({
      packages: new Set(['lib', 'ui', 'app']),
      notice: 'Affected since main: 3 of 5 packages (1 changed, 2 through their dependencies).',
    });
  });

  test('committed, staged, unstaged and untracked changes count, and ignored files do not', async () => {
    const repository = new Repository({ ...FILES, 'packages/ui/a.js': '' });
    repository.git('switch', '-c', 'feature');
    repository.write({ 'packages/lib/dist/a.js': '' });
    expect(await affected(repository)).toEqual([]);
    repository.commit({ 'packages/app/a.js': '' });
    repository.write({ 'packages/cli/a.js': '' });
    repository.git('add', '.');
    repository.write({ 'packages/ui/a.js': 'edited', 'packages/lib-extra/new/a.js': '' });
    expect(await affected(repository)).toEqual(['app', 'cli', 'lib-extra', 'ui']);
  });

  test('what the default branch gained meanwhile does not count', async () => {
    const { origin } = branched();
    origin.git('switch', 'feature');
    expect(await affected(origin)).toEqual(['cli']);
  });

  test('a package inside another is part of both', async () => {
    const repository = new Repository({
      ...FILES,
      'package.json': { workspaces: ['packages/*', 'packages/cli/example'] },
      'packages/cli/example/package.json': {},
    });
    repository.write({ 'packages/cli/example/a.js': '' });
    expect(await affected(repository)).toEqual(['cli', 'example']);
  });

  test('a file outside every package selects everything, unless no build reads its kind', async () => {
    const repository = new Repository(FILES);
    repository.write({
      'README.md': '',
      '.changeset/brave-cats.md': '',
      '.github/ISSUE_TEMPLATE/bug.yml': '',
    });
    expect(await affected(repository)).toEqual([]);
    for (const file of [
      'package-lock.json',
      'docs/README.md',
      '.github/workflows/ci.yml',
      'packages/notes.md',
    ]) {
      repository.write({ [file]: '{}' });
      expect(await affected(repository)).toBe(everything(`${file}, which is outside every package, changed`));
      fs.rmSync(repository.path(file));
    }
  });

  test('a removed package selects everything', async () => {
    const repository = new Repository(FILES);
    repository.git('rm', '-r', 'packages/lib');
    expect(await affected(repository)).toContain('packages/lib/package.json, which is outside');
  });

  test("a change that reaches one of the root's own dependencies selects everything", async () => {
    const repository = new Repository({ ...FILES, ...workspaceOf({}, { devDependencies: { ui: '*' } }) });
    repository.write({ 'packages/lib/a.js': '' });
    expect(await affected(repository)).toBe(
      everything('the change reaches ui, which the root package.json depends on'),
    );
  });

  test('a workspace in a subfolder sees its own changes, and those around it', async () => {
    const repository = new Repository(
      Object.fromEntries(Object.entries(FILES).map(([file, text]) => [`web/${file}`, text])),
    );
    repository.git('config', 'diff.relative', 'true');
    repository.write({
      'web/packages/cli/index.js': '',
      'web/packages/app/a.js': '',
      'web/README.md': '',
      'README.md': '',
    });
    expect(await affected(repository, true, {}, 'web')).toEqual(['app', 'cli']);
    repository.write({ 'packages/cli/schema.proto': '' });
    expect(await affected(repository, true, {}, 'web')).toContain(
      'packages/cli/schema.proto, which is outside',
    );
  });

  test('changes that git cannot see select everything', async () => {
    expect(await affected(new Project(FILES))).toContain('git failed: fatal: not a git repository');
    const ignored = new Repository({ '.gitignore': '/*\n!.gitignore\n', ...FILES });
    ignored.git('rm', '-r', '--cached', '.');
    ignored.commit({ '.gitignore': '/*\n!.gitignore\n' });
    expect(await affected(ignored)).toHaveLength(5);
  });

  test('without a default branch, it asks for one', async () => {
    const repository = new Repository(FILES);
    repository.git('branch', '--move', 'trunk');
    expect(await affected(repository)).toContain('--affected=');
    expect(await affected(repository, 'trunk')).toEqual([]);
  });

  test('a ref that looks like an option never reaches git', async () => {
    const repository = new Repository(FILES);
    expect(await affected(repository, '--output=written')).toBe(
      everything('"--output=written" is not a git ref'),
    );
    expect(repository.exists('written')).toBe(false);
  });
});

describe('beyond the manifests', () => {
  const TEST = "test: { packages: '*', run: 'true' }\n";
  const change = (graph, file, links = {}) => {
    const repository = new Repository();
    repository.write({ ...FILES, 'README.md': '', 'packages/lib/schema': '', 'dagrun.yml': graph });
    for (const [link, target] of Object.entries(links)) fs.symlinkSync(target, repository.path(link));
    repository.commit();
    repository.write({ [file]: '{"name":"lib-extra"}' });
    return affected(repository);
  };

  test.each([
    ['../lib-extra/schema', 'packages/lib-extra/schema', ['cli', 'lib-extra']],
    ['/packages/*/*.proto', 'packages/app/a.proto', ['app', 'cli']],
    ['/packages/*/dist/**', 'packages/app/a.js', ['app', 'cli']],
    ['../{app,ui}/dist', 'packages/app/a.js', ['app', 'cli']],
    ['../{lib,ui}/dist/**', 'packages/app/a.js', ['app']],
    ['/*.json', 'packages/app/a.js', ['app']],
    ['../ui/index.js', 'packages/lib/schema', ['app', 'cli', 'lib', 'ui']],
    ['../../README.md', 'README.md', ['cli']],
  ])('the input %s, after a change to %s', async (input, file, names) => {
    expect(await change(`${TEST}cli#test: { inputs: ['${input}'] }`, file)).toEqual(names);
  });

  test.each(['inputs: [packages/app/schema]', 'working-directory: packages/app'])(
    'a plain task with %s passes the change to the packages that need it',
    async (key) => {
      const graph = `${TEST}codegen: { run: 'true', ${key} }\ncli#test: { needs: codegen }`;
      expect(await change(graph, 'packages/app/schema')).toEqual(['app', 'cli']);
    },
  );

  test.each([
    ['packages/lib/schema', ['app', 'cli', 'lib', 'ui']],
    ['packages/app/a.js', ['app']],
  ])("a `for-each` over another package's files, after a change to %s", async (file, names) => {
    const graph = "check: { packages: cli, for-each: '/packages/lib/sch*', run: 'true' }";
    expect(await change(graph, file)).toEqual(names);
  });

  test.each([{ name: 'lib', version: '2.0.0' }, { name: 'library' }])(
    'a package that has become %j selects those that no longer link to it',
    async (manifest) => {
      const repository = new Repository(
        workspaceOf({ app: { dependencies: { lib: '^1.0.0' } }, cli: {}, lib: { version: '1.0.0' } }),
      );
      repository.write({ 'packages/lib/package.json': manifest });
      expect(await affected(repository)).toEqual(['app', manifest.name]);
    },
  );

  test('a package is always selected if its `inputs` name a file that git ignores, unless a task writes it', async () => {
    const repository = new Repository({
      ...FILES,
      '.gitignore': '.env\n.npmrc\ndist',
      '.npmrc': '',
      'packages/cli/.env': '',
      'packages/lib/dist/types': '',
      'dagrun.yml': `install: { run: 'true', inputs: .npmrc, on-demand: true }
test: { packages: '*', run: 'true', needs: install, inputs: [.env, ../lib/dist/types] }
build: { packages: lib, run: 'true', outputs: dist }`,
    });
    expect(await affected(repository)).toEqual(['cli']);
  });

  test('an install that lists every manifest does not select every package', async () => {
    const graph = `install: { run: 'true', inputs: ['**/package.json'], on-demand: true }
test: { packages: '*', run: 'true', needs: install }`;
    expect(await change(graph, 'packages/lib-extra/package.json')).toEqual(['lib-extra']);
  });

  test.each([
    [{ 'packages/cli/schema': '../app/schema' }, 'packages/app/schema', ['app', 'cli']],
    [{ 'packages/cli/all': '..' }, 'packages/app/schema', ['app', 'cli']],
    [
      { 'packages/cli/a': '../lib-extra/b', 'packages/lib-extra/b': '../../README.md' },
      'README.md',
      ['cli', 'lib-extra'],
    ],
    [{ 'packages/cli/src': '../../dist' }, 'packages/app/schema', ['app', 'cli']],
    [{ 'packages/cli/src': '../../../beside' }, 'packages/app/schema', ['app', 'cli']],
    [{ 'packages/cli/schema': '../lib/schema' }, 'packages/app/schema', ['app']],
    [
      { shared: 'packages/app' },
      'packages/app/schema',
      everything('shared, which is outside every package, links to the change'),
    ],
  ])('the links %j, after a change to %s', async (links, file, names) => {
    expect(await change(TEST, file, links)).toEqual(names);
  });

  test('an ignored package, and one with a file that git assumes unchanged, are always selected', async () => {
    const repository = new Repository({ ...FILES, '.gitignore': 'lib-extra' });
    repository.git('update-index', '--assume-unchanged', 'packages/cli/index.js');
    expect(await find(repository)).toEqual({
      packages: new Set(['cli', 'lib-extra']),
      notice: expect.stringContaining('1 that git does not track'),
    });
  });

  test('a cancelled run stops asking git', async () => {
    expect(await affected(new Repository(FILES), true, {}, '.', AbortSignal.abort())).toContain('cancelled');
  });
});

describe('on a depth-1 checkout', () => {
  let origin, tip, main, merge;
  beforeAll(() => {
    ({ origin, tip, main, merge } = branched());
    origin.git('tag', '--annotate', '--message=Release', 'v1', origin.first);
  });

  test("a pull request's test merge is compared with its real base, not the event's older one", async () => {
    const clone = origin.checkout(merge);
    clone.write({ 'downloaded-artifact.zip': '' });
    expect(await affected(clone, true, pullRequest(origin.first, tip))).toEqual(['cli']);
  });

  test("a pull request's head is compared with where it left the base", async () => {
    expect(await affected(origin.checkout(tip), true, pullRequest(main, tip))).toEqual(['cli']);
  });

  test('the base checked out, as under pull_request_target, selects everything', async () => {
    expect(await affected(origin.checkout(main), true, pullRequest(main, tip))).toBe(
      everything("the commit checked out is not the pull request's"),
    );
  });

  test('a merge queue gives its base', async () => {
    const env = eventEnv('merge_group', { merge_group: { base_sha: main, head_sha: merge } });
    expect(await affected(origin.checkout(merge), true, env)).toEqual(['cli']);
    expect(await affected(origin.checkout(tip), true, env)).toContain("is not the merge queue's");
  });

  test('a push, or any other event, selects everything', async () => {
    const clone = origin.checkout(tip);
    expect(await affected(clone, true, eventEnv('push', { before: origin.first }))).toContain(
      'this is a push',
    );
    expect(await affected(clone, true, eventEnv('schedule'))).toContain('no pull request or merge queue');
  });

  test.each(['main', 'origin/main', 'refs/heads/main', 'v1', 'HEAD~2'])(
    'the ref %s is fetched',
    async (ref) => {
      expect(await affected(origin.checkout(tip), ref, eventEnv('push'))).toEqual(['cli']);
    },
  );

  test('a push to the very branch that is named selects everything', async () => {
    expect(await affected(origin.checkout(main), 'main', eventEnv('push'))).toBe(
      everything('nothing here differs from main'),
    );
  });

  test('after a force push, what the old commit alone held counts too', async () => {
    expect(await affected(origin.checkout(tip), main, eventEnv('push'))).toEqual(['cli', 'lib-extra']);
  });

  test.each([
    ['0'.repeat(40), 'the base is all zeros, as it is for a new branch'],
    ['ab'.repeat(20), 'commit abababa is not in this clone, and could not be fetched from origin'],
    ['mian', '"mian" is not in this clone, and could not be fetched from origin'],
  ])('the base %s selects everything', async (ref, because) => {
    expect(await affected(origin.checkout(tip), ref, eventEnv('push'))).toContain(because);
  });

  test('an origin that is gone selects everything', async () => {
    const clone = origin.checkout(merge);
    clone.git('remote', 'set-url', 'origin', clone.path('nowhere'));
    expect(await affected(clone, true, pullRequest(main, tip))).toMatch(
      /could not be fetched.*does not appear to be a git repository/,
    );
  });

  test('an origin that never answers selects everything, and no helper of git keeps waiting', async () => {
    const server = net.createServer().listen(0, '127.0.0.1');
    await once(server, 'listening');
    const clone = origin.checkout(merge);
    clone.git('remote', 'set-url', 'origin', `http://127.0.0.1:${server.address().port}/silent`);
    clone.git('config', 'remote.origin.proxy', '');
    jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate'] });
    try {
      const result = affected(clone, true, pullRequest(main, tip));
      const [socket] = await once(server, 'connection');
      await once(socket, 'data');
      const closed = once(socket, 'close');
      jest.advanceTimersByTime(60_000);
      expect(await result).toBe(everything('git was still waiting for origin after 60 seconds'));
      await closed;
    } finally {
      jest.useRealTimers();
      server.close();
    }
  });

  test('a fetch never makes a clone shallow, or shallower, and moves no ref', async () => {
    const full = origin.checkout(tip, 0);
    expect(await affected(full, 'main')).toEqual(['cli']);
    expect(full.git('rev-parse', '--is-shallow-repository')).toBe('false');
    expect(full.git('for-each-ref')).toBe('');

    const deep = origin.checkout(merge, 3);
    const count = deep.git('rev-list', '--count', 'HEAD');
    expect(await affected(deep, 'feature')).toEqual(['lib-extra']);
    expect(deep.git('rev-list', '--count', 'HEAD')).toBe(count);
  });
});
