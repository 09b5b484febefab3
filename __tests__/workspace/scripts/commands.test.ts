// A script as dagrun starts it, against the same script under the real package manager.
import fs from 'node:fs';
import { discoverWorkspace } from '../../../src/workspace/discover';
import { start } from '../../support/project';
import { packages } from '../fixtures';
import { ManagedProject, MANAGERS } from '../managers';

const FOLDER = 'packages/app';
const ARGS = ['--flag', "it's $(a) b"];

/** Notes how it was started, and exits with its argument. */
const PROBE = `
const seen = { cwd: process.cwd(), args: process.argv.slice(2), env: process.env };
require('fs').appendFileSync('seen', JSON.stringify(seen) + '\\n');
process.exitCode = Number(process.argv[2]) || 0;`;

const MANIFEST = {
  name: '@scope/app',
  version: '1.2.3',
  main: 'index.js',
  bin: './probe.js',
  engines: { node: '>=1' },
  config: { port: 80, nested: { off: false, list: ['x'], lines: 'a\nb' } },
  devDependencies: { lib: '^1' },
  scripts: {
    prebuild: 'node probe.js pre',
    build: 'node probe.js main',
    postbuild: 'node probe.js 3',
    prefail: 'node probe.js pre',
    fail: 'lib-tool && node probe.js 7 prefail',
    postfail: 'node probe.js post',
    preearly: 'node probe.js 5 **/*.txt',
    early: 'node probe.js **/*.txt',
    tool: 'lib-tool',
    root: 'run root:probe',
    cache: 'node probe.js "${npm_config_cache:-none}"',
  },
};

async function installed(manager, options) {
  const project = new ManagedProject(
    manager,
    {
      ...packages({ app: MANIFEST, other: { scripts: { tool: 'lib-tool' } } }),
      [`${FOLDER}/probe.js`]: PROBE,
      [`${FOLDER}/a/b/c.txt`]: '',
      '.npmrc': '; a comment\nmirror = ${HOME}/mirror # another\n//example.com/:_authToken=secret\n',
    },
    { root: { scripts: { 'root:probe': 'true' } }, ...options },
  );
  await project.install();
  return project;
}

/** Runs a script both ways, and checks that the same steps ran in the same place, to the same end. */
async function compare(project, script, folder = FOLDER, args = []) {
  const observe = async (commands) => {
    project.write({ [`${folder}/seen`]: '' });
    let code = 0;
    for (const { argv, env } of commands)
      code ||= (await start(argv, { cwd: project.path(folder), env }).done).code;
    return { code, seen: project.lines(`${folder}/seen`).map((line) => JSON.parse(line)) };
  };
  const workspace = discoverWorkspace(project.dir, project.env);
  const pkg = [...workspace.packages.values()].find(({ directory }) => directory === folder);
  const commands = workspace.commands(pkg, script, project.env, args);
  const separator = project.program === 'npm' ? ['--'] : [];
  const ours = await observe(commands);
  const direct = commands[0].argv[0] === 'sh';
  // A script that is left to the package manager has just been run by it.
  const theirs = !direct
    ? ours
    : await observe([{ argv: [project.program, 'run', script, ...separator, ...args], env: project.env }]);
  const outline = ({ code, seen }) => ({
    code,
    steps: seen.map(({ cwd, args, env }) => [cwd, args, env.npm_lifecycle_event]),
  });
  if (direct) expect(outline(ours)).toEqual(outline(theirs));
  const steps = ours.seen.map(({ args }) => args.join(' '));
  return { ours, theirs, steps, code: ours.code, direct };
}

// Bun always runs its own scripts.
describe.each(Object.keys(MANAGERS).filter((manager) => manager !== 'Bun'))('%s', (manager) => {
  const berry = manager === 'Yarn 4';
  let project;
  beforeAll(async () => (project = await installed(manager)));

  test('hooks, arguments, variables and PATH', async () => {
    const { ours, theirs, steps, code, direct } = await compare(project, 'build', FOLDER, ARGS);
    const main = ['main', ...ARGS].join(' ');
    expect([direct, code, steps]).toEqual(berry ? [true, 0, [main]] : [true, 3, ['pre', main, '3']]);

    for (const [index, { env }] of theirs.seen.entries()) {
      const mine = ours.seen[index].env;
      // pnpm adds the arguments to this one, in its own quoting.
      env.npm_lifecycle_script &&= env.npm_lifecycle_script.replace(/ --flag.*/, '');
      // What is left are the manager's own defaults, and Yarn's temporary wrappers.
      const own = berry ? /^(BERRY_BIN_FOLDER|npm_(node_)?execpath)$/ : /^(COLOR|EDITOR)$/;
      const names = Object.keys(env).filter(
        (name) => !own.test(name) && !/^(PATH|npm_config_(?!mirror|local_prefix).*)$/.test(name),
      );
      const pick = (from) => Object.fromEntries(names.map((name) => [name, from[name]]));
      expect(pick(mine)).toEqual(pick(env));
      expect(
        Object.keys(mine).filter((name) => /^npm_(package|config)_/.test(name) && !(name in env)),
      ).toEqual([]);
      expect(mine.npm_config_user_agent.split(' ')[0]).toBe(env.npm_config_user_agent.split(' ')[0]);

      const bins = ({ PATH }) =>
        PATH.split(':').filter((folder) => /(?<!link)\/node_modules\/\.bin$/.test(folder));
      if (!berry) expect(bins(mine)).toEqual(bins(env));
      expect(mine.PATH.endsWith(project.env.PATH)).toBe(true);
    }
  });

  test("a script finds its dependency's tool, may mention its own hook, and ends by failing", async () => {
    const steps = [...(berry || project.program === 'pnpm' ? [] : ['pre']), '7 prefail'];
    expect(await compare(project, 'fail')).toMatchObject({ code: 7, steps, direct: true });
  });

  test("a failing hook ends it, and a glob is left to Yarn's own shell", async () => {
    expect(await compare(project, 'early')).toMatchObject(
      berry
        ? { code: 0, steps: ['a/b/c.txt'], direct: false }
        : { code: 5, steps: ['5 **/*.txt'], direct: true },
    );
  });

  test("a script that reads the manager's own defaults is left to it, with its arguments", async () => {
    const { ours, direct } = await compare(project, 'cache', FOLDER, ARGS);
    expect([direct, ours.seen[0].args.slice(1)]).toEqual([false, ARGS]);
  });

  if (berry) {
    test("a root script, and another package's tool, are left to Yarn", async () => {
      expect(await compare(project, 'root')).toMatchObject({ code: 0, direct: false });
      expect(await compare(project, 'tool', 'packages/other')).toMatchObject({ code: 127, direct: false });
    });
  }

  const settings = {
    npm: [
      ['.npmrc', 'ignore-scripts=true'],
      ['.npmrc', 'node-options=--no-warnings'],
      ['.npmrc', 'script-shell=bash'],
    ],
    'pnpm 10': [
      ['.npmrc', 'enable-pre-post-scripts = false'],
      ['pnpm-workspace.yaml', 'nodeOptions: --no-warnings'],
      [`${FOLDER}/.npmrc`, 'script-shell=bash'],
    ],
    'pnpm 12': [
      ['pnpm-workspace.yaml', 'enablePrePostScripts: false'],
      ['pnpm-workspace.yaml', 'nodeOptions: --no-warnings'],
      ['pnpm-workspace.yaml', 'scriptShell: bash'],
    ],
    'Yarn 1': [
      ['.yarnrc', 'ignore-scripts true'],
      ['.yarnrc', 'script-shell "bash"'],
    ],
    'Yarn 4': [['.env.yarn', 'MARK=injected']],
  };
  test.each(settings[manager])('%s with %s leaves the script to the package manager', (file, line) => {
    const before = project.exists(file) ? project.read(file) : undefined;
    project.write({ [file]: `${before ?? ''}\n${line}\n` });
    try {
      const workspace = discoverWorkspace(project.dir, project.env);
      const commands = workspace.commands(workspace.packages.get('@scope/app'), 'build', project.env);
      expect(commands.map(({ argv }) => argv)).toEqual([[project.program, 'run', 'build']]);
    } finally {
      if (before === undefined) fs.rmSync(project.path(file));
      else project.write({ [file]: before });
    }
  });
});

test("Plug'n'Play is left to Yarn", async () => {
  const project = await installed('Yarn 4', { linker: 'pnp' });
  const workspace = discoverWorkspace(project.dir, project.env);
  const [{ argv, env }] = workspace.commands(workspace.packages.get('@scope/app'), 'tool', project.env);
  const { code, stdout } = await start(argv, { cwd: project.path(FOLDER), env }).done;
  expect({ code, stdout }).toEqual({ code: 0, stdout: 'lib-tool ran\n' });
});
