import fs from 'node:fs';
import { parse } from 'yaml';
import { init as initCommand } from '../../../src/commands/init';
import { Project, ROOT, start } from '../../support/project';
import { packages, workspaceOf } from '../fixtures';

const scripts = (...names) => ({ scripts: Object.fromEntries(names.map((name) => [name, 'true'])) });
const cache = true;

/** Runs init, which loads the graph that it writes, and checks that it found nothing wrong with it. */
async function init(files, problem = undefined) {
  const project = new Project(files);
  const lines = [];
  await initCommand({ line: (line) => lines.push(line) }, project.dir, {});
  const said = lines.join('\n');
  expect(/needs an edit|No "outputs" were/.exec(said)?.[0]).toBe(problem);
  const text = project.read('dagrun.yml');
  const { install, ...tasks } = parse(text);
  const byDefault = Object.keys(tasks).filter((id) => !tasks[id]['on-demand']);
  return { install, tasks, byDefault, said, text };
}

describe('from scripts', () => {
  test('a usual workspace gets the short graph, and the step for its workflow', async () => {
    const { text, said } = await init({
      ...workspaceOf({ app: scripts('build', 'test'), lib: scripts('build') }),
      'package-lock.json': {},
    });
    expect(text.split('\n').slice(1)).toEqual([
      'install: { run: npm ci, inputs: [package-lock.json, .npmrc], on-demand: true }',
      "build: { packages: '*', needs: [install, ^build], cache: true }",
      "test: { packages: '*', needs: build, cache: true }",
      '',
    ]);
    expect(said).toContain('- uses: OWNER/dagrun@v1');
  });

  test('a single package gets plain tasks', async () => {
    const { tasks } = await init({
      'package.json': scripts('build', 'lint', 'test', 'start'),
      'yarn.lock': '',
    });
    expect(tasks).toEqual({
      build: { run: 'yarn run build', needs: 'install', cache },
      lint: { run: 'yarn run lint', needs: 'install', cache },
      test: { run: 'yarn run test', needs: 'build', cache },
    });
  });

  test('every script is a task, or is listed with the reason', async () => {
    const all = {
      ...scripts(
        'build',
        'prebuild',
        'test',
        'test:e2e',
        'test:watch',
        'lint:css',
        'lint:fix',
        'checkTypes',
        'clean',
      ).scripts,
      format: 'prettier --write .',
      fmt: 'oxfmt --check',
      'build:site': 'vite build && npm run upload',
      upload: 'wrangler deploy',
      'check:all': 'npm test && npm run lint:css',
      'test:self': 'dagrun test',
    };
    const { byDefault, said } = await init({ 'package.json': { scripts: all } });
    expect(byDefault).toEqual(['build', 'test', 'lint:css', 'checkTypes', 'fmt']);
    expect(said.match(/^- .*/gm)).toEqual([
      '- Left out, as they run with another script, or the install: prebuild.',
      '- Left out, as they never end (see "service" in the manual): test:watch.',
      '- Left out, as they change files: lint:fix, format.',
      '- Left out, as they are not a build or a check, going by their names: clean, upload.',
      '- Left out, as they publish or deploy: build:site.',
      '- Left out, as they only call the task runner: test:self.',
      '- These are "on-demand", so they run only when named: test:e2e, check:all.',
    ]);
  });

  test('it names what the workflows run and the graph does not', async () => {
    const { said } = await init({
      'package.json': {
        scripts: { ...scripts('test', 'test:e2e', 'test:slow', 'size').scripts, 'test:code': 'eslint .' },
      },
      '.github/workflows/ci.yml':
        '- run: npm test && npm run test:code\n- run: npm run test:e2e\n- run: npm run size\n# npm run test:slow',
    });
    expect(said).toContain('a plain `dagrun` does not: test:e2e, size.');
  });

  test("the root's build and test run, though a package has scripts of those names", async () => {
    const { tasks, byDefault } = await init(
      workspaceOf({ a: {}, b: {}, odd: scripts('build', 'test') }, scripts('build', 'test')),
    );
    expect(byDefault).toEqual(['build', 'test', 'root-build', 'root-test']);
    expect(tasks.build.needs).toEqual(['root-build', '^build']);
  });

  test("the root's build waits to be named where most packages build themselves", async () => {
    const { byDefault, said } = await init(
      workspaceOf({ a: scripts('build', 'lint') }, scripts('build', 'lint')),
    );
    expect(byDefault).toEqual(['build', 'lint', 'root-lint']);
    expect(said).toContain('only when named: root-build.');
  });

  test.each([
    'pnpm -r run unit',
    'npm run unit --workspaces',
    'yarn workspaces foreach -A run unit',
    'lerna run unit',
    "bun --filter '*' unit",
  ])('a root test of "%s" is replaced by what it calls', async (ci) => {
    const { tasks } = await init(
      workspaceOf({ a: scripts('unit') }, { scripts: { test: 'npm run ci', ci } }),
    );
    expect(tasks).toEqual({ unit: { packages: '*', needs: 'install' } });
  });

  test("a package with npm's placeholder is excluded", async () => {
    const c = { scripts: { test: 'echo "Error: no test specified" && exit 1' } };
    const { tasks, said } = await init(workspaceOf({ a: scripts('test'), b: scripts('test'), c }));
    expect(tasks.test.packages).toEqual(['*', '!c']);
    expect(said).toContain('placeholders: c#test.');
  });

  test('with nothing to run, it says so', async () => {
    expect((await init({ 'package.json': {} })).said).toContain('Add your tasks');
  });

  test("the file passes the project's Prettier, whatever its settings", async () => {
    const { text } = await init(workspaceOf({ a: scripts('test') }, { devDependencies: { prettier: '*' } }));
    const prettier = [
      process.execPath,
      `${ROOT}/node_modules/prettier/bin/prettier.cjs`,
      '--parser=yaml',
      '--print-width=40',
    ];
    expect((await start(prettier, { input: text }).done).stdout).toBe(text);
  });

  test.each([
    [{}, 'npm install', ['**/package.json', '.npmrc']],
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
    [{ 'bun.lock': '' }, 'bun install --frozen-lockfile', ['bun.lock', 'bunfig.toml', '.npmrc']],
  ])('%j is installed with %s', async (files, run, inputs) => {
    const { install } = await init({ 'package.json': scripts('test'), ...files });
    expect(install).toEqual({ run, inputs, 'on-demand': true });
  });

  test('a cycle of packages is written, with the problem', async () => {
    const needing = (name) => ({ ...scripts('build'), dependencies: { [name]: '*' } });
    expect((await init(workspaceOf({ a: needing('b'), b: needing('a') }), 'needs an edit')).said).toContain(
      'a#build',
    );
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
  const turbo = (manifests, tasks, problem) =>
    init({ ...workspaceOf(manifests), 'turbo.json': { tasks } }, problem);

  test('dependsOn, outputs and cache carry over from turbo.jsonc, and the rest is listed', async () => {
    const { tasks, said } = await init({
      ...FILES,
      'turbo.jsonc': `\uFEFF{
        // A comment, and trailing commas.
        "globalPassThroughEnv": ["TOKEN"],
        "tasks": {
          "build": { "dependsOn": ["^build", "codegen"], "outputs": ["dist/**", "!dist/cache/**"], "inputs": ["src/**"], },
          "codegen": { "outputs": ["$TURBO_ROOT$/generated/**"] },
          "test": { "dependsOn": ["build", "lib#codegen", "missing"], "outputs": ["coverage/**", "snapshots/**"] },
          "lint": { "cache": false },
          "dev": { "persistent": true, "cache": false },
          "deploy": { "dependsOn": ["test"], "outputs": ["out/**"] },
        },
      }`,
    });
    expect(tasks).toMatchObject({
      build: { packages: '*', needs: ['^build', 'codegen'], outputs: ['dist/**', '!dist/cache/**'], cache },
      test: { packages: '*', needs: ['build', 'lib#codegen'], outputs: ['coverage/**'], cache },
    });
    expect([tasks.codegen, tasks.lint, tasks.deploy, tasks.dev]).toEqual([
      { packages: '*', needs: 'install', cache },
      { packages: '*', needs: 'install' },
      { packages: '*', needs: 'test', 'on-demand': true },
      undefined,
    ]);
    expect(said).toContain(
      'Not carried over: "globalPassThroughEnv" in turbo.jsonc, the output $TURBO_ROOT$/generated/** of codegen, the dependency of test on missing.',
    );
  });

  test("one package's tasks, and the root's, carry over", async () => {
    const { tasks, said } = await init({
      ...FILES,
      'turbo.json': {
        pipeline: {
          build: { dependsOn: ['^build'], outputs: ['dist/**'] },
          '@s/web#build': { dependsOn: ['lib#codegen'], cache: false },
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
    expect(tasks).toMatchObject({
      '@s/web#build': { needs: 'lib#codegen', outputs: [], cache: false },
      lint: { packages: '*', needs: 'root-lint' },
      'root-lint': { run: 'npm run lint', needs: 'spell' },
    });
    expect(tasks['lib#build']).toEqual({ outputs: ['dist/**', 'types/**'] });
    expect(said).toContain("cannot be an id: it's odd (root).");
  });

  test('a check that turbo.json does not list still runs', async () => {
    expect((await turbo({ a: scripts('build', 'test') }, { build: {} })).byDefault).toEqual([
      'build',
      'test',
    ]);
  });

  test('a task with no script becomes a join, and passes its dependencies on', async () => {
    const { tasks } = await turbo(
      { a: scripts('bundle', 'lint') },
      {
        build: { dependsOn: ['bundle'] },
        bundle: {},
        lint: { dependsOn: ['^build', 'transit'] },
        transit: { dependsOn: ['^transit'] },
      },
    );
    expect(tasks).toEqual({
      bundle: { packages: '*', needs: 'install' },
      lint: { packages: '*', needs: ['install', '^bundle'], cache },
      build: { needs: 'bundle' },
    });
  });

  test('tasks with overlapping outputs are put in order', async () => {
    const { tasks } = await turbo(
      { a: scripts('compile:types', 'compile:js', 'compile:docs') },
      {
        'compile:types': { outputs: ['dist/**/*.d.ts'] },
        'compile:js': { outputs: ['dist/**'] },
        'compile:docs': { outputs: ['dist/docs'] },
      },
    );
    expect(tasks['compile:types']).toMatchObject({ needs: 'compile:js', outputs: ['dist/**/*.d.ts'] });
    expect(tasks['compile:docs']).toEqual({ packages: '*', needs: 'install', cache, 'on-demand': true });
  });

  test('outputs that no order can separate are left out', async () => {
    const build = { outputs: ['../../dist/**'] };
    const { tasks } = await turbo(
      { a: scripts('build'), b: scripts('build') },
      { build },
      'No "outputs" were',
    );
    expect(tasks.build).toEqual({ packages: '*', needs: 'install', cache });
  });

  test('in a single package, the tasks are its scripts', async () => {
    const tasks = { build: { outputs: ['dist/**'] }, test: { dependsOn: ['build', '^build'] } };
    expect((await init({ 'package.json': scripts('build', 'test'), 'turbo.json': { tasks } })).tasks).toEqual(
      {
        build: { run: 'npm run build', needs: 'install', outputs: ['dist/**'], cache },
        test: { run: 'npm run test', needs: 'build', cache },
      },
    );
  });
});

describe('from Nx', () => {
  const root = { scripts: { build: 'nx run-many -t build' } };

  test("targetDefaults, and a package's own targets, carry over", async () => {
    const { tasks } = await init({
      ...workspaceOf(
        {
          a: scripts('build', 'test'),
          b: { ...scripts('build'), nx: { targets: { build: { cache: false } } } },
        },
        root,
      ),
      'nx.json': {
        targetDefaults: {
          build: { dependsOn: [{ target: 'build', dependencies: true }], outputs: ['{projectRoot}/dist'] },
          test: {
            dependsOn: [{ target: 'build', projects: ['b'] }],
            outputs: ['{workspaceRoot}/coverage/{projectRoot}'],
          },
        },
      },
    });
    expect(tasks).toEqual({
      build: { packages: '*', needs: ['install', '^build'], outputs: ['dist'], cache },
      'b#build': { outputs: [], cache: false },
      test: { packages: '*', needs: 'b#build', cache },
    });
  });

  test("targets from plugins are left to Nx, through the root's script", async () => {
    const { tasks } = await init({
      ...workspaceOf({ a: scripts('build') }, root),
      'nx.json': { plugins: ['@nx/js'] },
    });
    expect(tasks).toEqual({ build: { run: 'npm run build', needs: 'install' } });
  });
});

describe('other languages', () => {
  const runs = ({ install, tasks, byDefault }) => [install?.run, ...byDefault.map((id) => tasks[id].run)];

  test.each([
    [{ 'go.mod': '' }, ['go mod download', 'go vet ./...', 'go test ./...']],
    [
      { 'Cargo.toml': '', 'Cargo.lock': '', 'rustfmt.toml': '' },
      ['cargo fetch --locked', 'cargo test --workspace --target-dir target/test', 'cargo fmt --all --check'],
    ],
    [
      {
        'pyproject.toml': '[tool.pytest.ini_options]\r\n[tool.mypy]\r\nfiles = ["src"]\r\n',
        'poetry.lock': '',
      },
      ['poetry install', 'poetry run python -m pytest', 'poetry run python -m mypy'],
    ],
    [
      { 'pyproject.toml': '[tool.mypy]\n[tool.ruff]\nfiles = 1', 'tests/test_a.py': '' },
      [undefined, 'python -m unittest discover -s tests', 'python -m ruff check .', 'python -m mypy .'],
    ],
  ])('%j', async (files, expected) => {
    expect(runs(await init(files))).toEqual(expected);
  });

  test('each module of go.work gets its own tasks', async () => {
    const { tasks } = await init({
      'go.work': 'go 1.22\nuse (\n\t.\n\t./api // the server\n\t// ./old\n)\nuse "./cmd/tool"\n',
      ...{ 'go.mod': '', 'api/go.mod': '', 'cmd/tool/go.mod': '' },
    });
    expect(tasks.test).toMatchObject({
      'for-each': ['./', 'api/', 'cmd/tool/'],
      'working-directory': '$MATRIX_PATH',
    });
  });

  test('a second language gets its name in front of its ids', async () => {
    const { tasks } = await init({ 'package.json': scripts('test'), 'go.mod': '' });
    expect([tasks.test.needs, tasks['go-test'].needs, tasks['go-install']['on-demand']]).toEqual([
      'install',
      'go-install',
      true,
    ]);
  });
});

describe('refusals', () => {
  test.each([
    [{ 'package.json': scripts('test'), 'dagrun.yml': 'mine' }, 'dagrun.yml already exists'],
    [{ 'package.json': scripts('test'), 'dagrun.yaml': 'mine' }, 'dagrun.yaml already exists'],
    [
      { ...workspaceOf({}), 'turbo.json': '{\n"tasks": {' },
      'turbo.json cannot be read: CloseBraceExpected on line 2',
    ],
    [packages({ a: {} }), 'There is no package.json, go.mod'],
  ])('%j writes nothing', async (files, message) => {
    const project = new Project(files);
    await expect(initCommand({}, project.dir, {})).rejects.toThrow(message);
    expect(fs.existsSync(project.path('dagrun.yml')) ? project.read('dagrun.yml') : undefined).toBe(
      files['dagrun.yml'],
    );
  });
});
