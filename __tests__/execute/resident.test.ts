// A resident shell serves one task after another, and no task can tell.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import fc from 'fast-check';
import { isAlive, waitFor } from '../support/processes';
import { CLEAN_ENV, Project } from '../support/project';

const hasResidents = ['/proc/sys/kernel/ns_last_pid', '/bin/dash'].every((file) => fs.existsSync(file));
const withResidents = hasResidents ? describe : describe.skip;

function withPrograms(graph, programs) {
  const project = new Project({ 'dagrun.yml': graph, ...programs });
  for (const file of Object.keys(programs)) fs.chmodSync(project.path(file), 0o755);
  return project;
}

const script = (text) => `#!/bin/sh\n${text}\n`;

/** Runs the scripts in turn, and expects the output and exit code that a new bash gives for each. */
async function expectAsUnderBash(scripts, { programs = {}, env = () => ({}) } = {}) {
  const tasks = scripts.map((run, index) => ({ id: `t${index}`, run }));
  const project = withPrograms(tasks, programs);
  const variables = { ...CLEAN_ENV, ...env(project) };
  const ran = await project.run(['-j1', '--logs', 'live'], { env: variables });
  // Messages name the script's file, and a task has variables of its own.
  const comparable = (text) =>
    text
      .replace(/^\S*script\.sh: /gm, '')
      .split('\n')
      .filter((line) => line !== '' && !/^(GITHUB|DAGRUN)_/.test(line))
      .sort();
  for (const { id, run } of tasks) {
    project.write({ 'script.sh': run });
    const real = spawnSync('bash', ['-e', 'script.sh'], {
      cwd: project.dir,
      env: variables,
      encoding: 'utf8',
    });
    const printed = ran.stdout.match(new RegExp(`(?<=^\\[${id}\\] ).*\n`, 'gm'))?.join('') ?? '';
    expect([run, ran.tasks[id].exitCode, comparable(printed)]).toEqual([
      run,
      real.status,
      comparable(`${real.stdout}\n${real.stderr}`),
    ]);
  }
}

withResidents('a resident', () => {
  test('serves the next task, if the last left nothing behind', async () => {
    const project = withPrograms('a: ./parent\nb: ./parent\nc: echo $PPID >> parents', {
      parent: script('echo $PPID >> parents'),
    });
    await project.run(['-j1']);
    expect([project.lines('parents').length, new Set(project.lines('parents')).size]).toEqual([3, 1]);
  });

  test.each([
    ['a quiet child', 'sleep 600 >/dev/null 2>&1 & echo $! > pid'],
    ['a child with no environment', 'env -i sleep 600 >/dev/null 2>&1 & echo $! > pid'],
    [
      'a child among many',
      'sleep 600 >/dev/null 2>&1 & echo $! > pid; for i in $(seq 100); do /bin/true; done',
    ],
    [
      'a child that keeps forking',
      `echo '[ -e stop ] || { sh hop & exit; }; echo $$ > pid; exec sleep 600' > hop; sh hop >/dev/null 2>&1`,
    ],
  ])("never lets a later task's signals reach %s of an earlier one", async (_, leave) => {
    const project = withPrograms(
      `leave: ./leave
kill: { needs: leave, continue-on-error: true, run: ./kill }
slow: { needs: kill, continue-on-error: true, timeout: 100ms, run: sleep 600 }
check: { needs: slow, run: 'touch stop; ${waitFor('pid')}; until [ -s pid ]; do sleep 0.01; done; grep "^State:.[^Z]" /proc/$(cat pid)/status' }`,
      { leave: script(leave), kill: script('kill 0') },
    );
    const { tasks } = await project.run(['-j1']);
    expect([tasks.kill.reason, tasks.check.status, isAlive(project.read('pid'))]).toEqual([
      'its parent process got SIGTERM',
      'success',
      false,
    ]);
  });

  test('lets a script pass that signals its own group', async () => {
    const project = new Project(`a: trap 'exit 0' TERM; kill 0; sleep 600\nb: { needs: a, run: exit 3 }`);
    const { tasks } = await project.run(['-j1']);
    expect([tasks.a.status, tasks.b.exitCode]).toEqual(['success', 3]);
  });

  test.each(['INT', 'QUIT'])('lets a plain command handle a SIG%s to its group', async (name) => {
    const project = withPrograms(
      'a: ./handle\nb: { needs: a, run: exit 3 }\nc: { needs: a, run: ./handle }',
      {
        handle: script(`trap 'exit 0' ${name}; kill -${name} 0; exit 1`),
      },
    );
    const { tasks } = await project.run(['-j1']);
    expect([tasks.a.exitCode, tasks.b.exitCode, tasks.c.exitCode]).toEqual([0, 3, 0]);
  });

  test('is not stopped for a retry once it serves another task', async () => {
    const project = new Project(`
      fails: { retry: 5, continue-on-error: true, run: "false" }
      others: { matrix: { n: [1, 2, 3, 4, 5, 6] }, run: sleep 0.02 }`);
    const { code, tasks } = await project.run(['-j2']);
    expect([code, tasks.fails.attempts]).toEqual([0, 6]);
  });

  test('adds no word of its own to the log of a task that is stopped', async () => {
    const project = new Project(`
      plain: { timeout: 100ms, run: sleep 600 }
      script: { timeout: 100ms, run: 'sleep 600; :' }`);
    const { stdout, tasks } = await project.run();
    expect([tasks.plain.reason, tasks.script.reason]).toEqual(Array(2).fill('timed out after 100ms'));
    expect(stdout).not.toMatch(/Terminated|Killed/);
  });

  test('finds a program that an earlier task put ahead on the PATH', async () => {
    const project = withPrograms(
      'one: tool\nmove: { needs: one, run: cp new first/tool }\ntwo: { needs: move, run: tool }',
      {
        'first/other': script(''),
        'second/tool': script('echo old >> seen'),
        new: script('echo new >> seen'),
      },
    );
    const PATH = [project.path('first'), project.path('second'), process.env.PATH].join(':');
    await project.run(['-j1'], { env: { PATH } });
    expect(project.lines('seen')).toEqual(['old', 'new']);
  });

  test("does not keep a plain command's variables, or count its CPU time for the next", async () => {
    const project = new Project(`
      a: { env: { MINE: x }, run: "node -e 'for (const end = Date.now() + 500; Date.now() < end; );'" }
      b: { needs: a, run: 'sleep 0.5; [ -z "$MINE" ]' }`);
    const { code, tasks } = await project.run(['-j1']);
    expect(code).toBe(0);
    expect(tasks.b.cpuMs ?? 0).toBeLessThan(tasks.a.cpuMs);
  });

  test('leaves the variables of later tasks as they were', () =>
    expectAsUnderBash(['(exit 3)', 'env', 'env; :'], {
      env: (project) => ({ PWD: project.dir, SHLVL: '1', OLDPWD: '/', code: 'mine', status: 'mine' }),
    }));

  test('is never some other program named dash', async () => {
    const project = withPrograms('a: dash', { 'bin/dash': script('echo ran >> seen') });
    const { code } = await project.run([], { env: { PATH: `${project.path('bin')}:${process.env.PATH}` } });
    expect([code, project.lines('seen')]).toEqual([0, ['ran']]);
  });

  test('runs no command that bash would run differently', () =>
    expectAsUnderBash(
      [
        './bare',
        './crlf',
        './lost',
        './empty',
        'missing',
        'echo -e "a"',
        "echo 'a\\tb'",
        'echo --help',
        'pwd -Q',
      ].concat(['printf %q "a b"', 'test a == a', 'true --version', 'false', 'chdir /', 'kill -l 9', 'env']),
      {
        programs: {
          bare: 'list=(a b); echo "${list[1]}"',
          crlf: '#!/bin/sh\r\necho a\r\n',
          lost: '#!/no/such/shell\n',
          empty: '',
        },
      },
    ));

  test.each([
    [{ SHLVL: '7', OLDPWD: '/' }],
    [{ SHLVL: 'many' }],
    [{ PS1: '$ ', PS2: '> ' }],
    [{ IFS: 'x', OPTIND: '5' }],
    [{ BASH_ENV: './setup' }],
    [{ SHELLOPTS: 'xtrace' }],
    [{ 'BASH_FUNC_env%%': '() { echo function; }' }],
    [{ PATH: `local:${process.env.PATH}` }],
  ])('gives a program what bash would, with %j', (env) =>
    expectAsUnderBash(['env', '/usr/bin/env'], {
      programs: { setup: 'export SET_UP=1', 'local/env': script('echo local') },
      env: (project) => ({ PWD: project.dir, SHLVL: '1', OLDPWD: '/', ...env }),
    }),
  );

  test('passes on any arguments as bash would', () => {
    const text = fc.string({ unit: fc.constantFrom(...'a -=%~*?[]{}#!&|;<>()é\\$`"\'\t'), maxLength: 5 });
    const word = fc.oneof(
      fc.stringMatching(/^[\w./:=@%+,-]{1,4}$/),
      text.map((each) => `'${each.replaceAll("'", '')}'`),
      text.map((each) => `"${each.replace(/["$`\\]/g, '')}"`),
    );
    const words = fc.array(fc.array(word, { minLength: 1, maxLength: 2 }), { maxLength: 4 });
    const lines = fc
      .sample(fc.tuple(fc.constantFrom('echo', './show'), words), { seed: 9, numRuns: 120 })
      .map(([program, args]) => [program, ...args.map((parts) => parts.join(''))].join(' '));
    return expectAsUnderBash(lines, { programs: { show: script(`printf '<%s>' "$@"`) } });
  });
});
