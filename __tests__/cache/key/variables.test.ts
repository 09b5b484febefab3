import fs from 'node:fs';
import { VariableNodes } from '../../../src/cache/key/variables';
import { CLI, Project, temporaryFolder } from '../../support/project';
import { checkoutOf } from '../checkout';
import { CHECK, FIRST, git, inBothModes, repository, verdicts, verdictsOf } from '../support';

const INSTALLING = {
  install: { run: 'true', inputs: 'dagrun.yml', 'on-demand': true },
  a: { ...CHECK, needs: 'install' },
};

inBothModes(({ repository, test }) => {
  test('a change misses, from unset to empty too, and the cause has the name but no value', async () => {
    const project = repository({ a: CHECK });
    expect(await verdicts(project)).toEqual({ a: FIRST });
    expect(await verdicts(project)).toEqual({ a: 'hit' });
    expect(await verdicts(project, { FLAVOUR: '' })).toEqual({ a: 'the variable FLAVOUR is new' });
    const result = await project.run([], { env: { FLAVOUR: 'liquorice' } });
    expect(verdictsOf(result)).toEqual({ a: 'the variable FLAVOUR changed' });
    expect(result.summary).toContain('FLAVOUR');
    expect(JSON.stringify(result)).not.toContain('liquorice');
  });

  test('those that identify a run are passed and keyed if the task or its code names them, and else withheld', async () => {
    const show = (id, run, more = {}) => ({
      run: `(${run}) > ${id}.log`,
      inputs: [],
      outputs: `${id}.log`,
      cache: true,
      ...more,
    });
    const hidden = 'printenv "GITHUB_""SHA" || true';
    const project = repository({
      blind: show('blind', hidden),
      script: show('script', 'echo $GITHUB_SHA'),
      env: show('env', hidden, { env: { GITHUB_SHA: { from: 'env.GITHUB_SHA' } } }),
      ignoring: show('ignoring', hidden, { cache: { 'ignore-env': 'GITHUB_SHA' } }),
      plain: show('plain', hidden, { cache: undefined }),
    });
    await verdicts(project, { GITHUB_SHA: 'one' });
    const seen = ['blind', 'script', 'env', 'ignoring', 'plain'].map((id) =>
      project.read(`${id}.log`).trim(),
    );
    expect(seen).toEqual(['', 'one', 'one', 'one', 'one']);
    const changed = 'the variable GITHUB_SHA changed';
    expect(await verdicts(project, { GITHUB_SHA: 'two' })).toEqual({
      blind: 'hit',
      script: changed,
      env: changed,
      ignoring: 'hit',
      plain: 'success',
    });
  });

  test('a script file that reads the commit gets it, and runs again for the next one', async () => {
    const project = repository(
      { a: { run: 'sh build.sh', outputs: 'dist', cache: true } },
      { 'build.sh': 'mkdir -p dist; echo "${GITHUB_SHA:-dev}" > dist/version' },
    );
    const run = async (env) => [(await verdicts(project, env)).a, project.read('dist/version')];
    expect(await run({})).toEqual([FIRST, 'dev\n']);
    expect(await run({ GITHUB_SHA: 'abc' })).toEqual(['the variable GITHUB_SHA changed', 'abc\n']);
    expect(await run({ GITHUB_SHA: 'abc', GITHUB_RUN_ID: '2' })).toEqual(['hit', 'abc\n']);
  });

  test("those of the machine, its vendor, a registry's token, a terminal or a calling script are in no key", async () => {
    const names =
      `HCA_CLOUD_PROVIDER SGX_AESM_ADDR BLACKSMITH_VM_ID RUNS_ON_INSTANCE_LAUNCHED_AT NODE_AUTH_TOKEN GITHUB_TOKEN
    GNOME_TERMINAL_SCREEN KITTY_WINDOW_ID GPG_TTY VSCODE_GIT_IPC_HANDLE WSL_INTEROP STARSHIP_SESSION_KEY
    ATUIN_HISTORY_ID npm_lifecycle_event npm_lifecycle_script npm_command`.split(/\s+/);
    const envOf = (value) => ({
      ...Object.fromEntries(names.map((name) => [name, value])),
      HOME: temporaryFolder(),
    });
    const project = repository(INSTALLING);
    await verdicts(project, envOf('one'));
    expect(await verdicts(project, envOf('two'))).toEqual({ install: 'on-demand', a: 'hit' });
  });

  test("a task's `ignore-env` also covers its install", async () => {
    const project = repository({ ...INSTALLING, a: { ...INSTALLING.a, cache: { 'ignore-env': 'BUILD_*' } } });
    await verdicts(project, { BUILD_HOST: '1' });
    expect(await verdicts(project, { BUILD_HOST: '2' })).toEqual({ install: 'on-demand', a: 'hit' });
  });

  test('when one variable makes every task miss, the summary gives the line that mends it', async () => {
    const project = repository({ ...INSTALLING, b: { run: 'test -n "$BUILD_HOST"', cache: true } });
    const run = (BUILD_HOST, ...args) => project.run(args, { env: { BUILD_HOST } });
    expect((await run('1')).summary).not.toContain('ignore-env');
    expect((await run('2')).summary).toMatch(/ignore-env: `?BUILD_HOST/);
    expect((await run('3', '--ignore-env', 'BUILD_HOST')).summary).not.toContain('ignore-env');
    expect(verdictsOf(await run('4', '--ignore-env', 'BUILD_*'))).toEqual({
      install: 'on-demand',
      a: 'hit',
      b: 'hit',
    });
  });

  test("a hook hits, in the main checkout and in a worktree's subfolder, and leaves the index alone", async () => {
    const project = repository(
      {},
      { 'app/dagrun.yml': { a: { run: 'cat src', cache: true } }, 'app/src': '1' },
    );
    const [report, state, tree] = [temporaryFolder() + '/report.json', temporaryFolder(), new Project()];
    const command = `"${process.execPath}" "${CLI}" --observe ${project.observe} --report "${report}"`;
    project.write({ '.git/hooks/pre-commit': `#!/bin/sh\ncd app && DAGRUN_DIR="${state}" ${command}` });
    fs.chmodSync(project.path('.git/hooks/pre-commit'), 0o755);
    git(project, 'worktree', 'add', tree.dir);
    const commit = (checkout, year) => {
      git(checkout, 'commit', '--all', '--allow-empty', `--date=${year}-01-01T00:00:00`, '--message=Change');
      return verdictsOf({ code: 0, report: JSON.parse(fs.readFileSync(report, 'utf8')) }).a;
    };
    expect([commit(project, 2001), commit(project, 2002), commit(tree, 2003)]).toEqual([FIRST, 'hit', 'hit']);
    tree.write({ 'app/src': '2' });
    expect(commit(tree, 2004)).toMatch(/src changed$/);
    expect(git(tree, 'show', '--name-only', '--format=')).toBe('app/src\n');
  });
});

test('a task that names the event file depends on what is in it', async () => {
  const project = repository(
    { a: { run: 'cat "$GITHUB_EVENT_PATH"', cache: true } },
    { 'event.log': '{"n":1}' },
  );
  const env = { GITHUB_EVENT_PATH: project.path('event.log') };
  await verdicts(project, env);
  project.write({ 'event.log': '{"n":2}' });
  expect(await verdicts(project, env)).toEqual({ a: 'the variable GITHUB_EVENT_PATH changed' });
});

test("a version manager's link for each shell, until it leads elsewhere", async () => {
  const project = repository({ a: CHECK });
  const throughLinkTo = (folder) => {
    const link = `${temporaryFolder()}/link`;
    fs.symlinkSync(folder, link);
    return verdicts(project, { FNM_MULTISHELL_PATH: link, PATH: `${link}:${process.env.PATH}` });
  };
  const tools = temporaryFolder();
  await throughLinkTo(tools);
  expect(await throughLinkTo(tools)).toEqual({ a: 'hit' });
  expect(await throughLinkTo(temporaryFolder())).toEqual({ a: 'the variable PATH changed' });
});

test('a folder that a variable names has been made since', async () => {
  const project = repository({ a: { run: 'mkdir -p "$TOOL_HOME"', cache: true } });
  const env = { TOOL_HOME: `${temporaryFolder()}/tool` };
  await verdicts(project, env);
  expect(await verdicts(project, env)).toEqual({ a: 'hit' });
});

test("tasks that differ only in their package or file share one slow hash of the run's variables", async () => {
  const checkout = await checkoutOf(new Project());
  const seal = jest.spyOn(checkout.sealer, 'seal');
  const nodes = new VariableNodes(checkout);
  const digests = new Set();
  for (const own of [{ DAGRUN_PACKAGE: 'a' }, { DAGRUN_PACKAGE: 'b' }, { MATRIX_PATH: 'a.js' }]) {
    const env = { PASSWORD: 'hunter2', ...own };
    digests.add((await nodes.of(Object.keys(env), env)).digest);
  }
  expect([digests.size, seal.mock.calls]).toEqual([3, [['variables', [['PASSWORD', 'hunter2']]]]]);
});
