// A task behaves as a `run:` step does.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { waitFor } from '../support/processes';
import { CLEAN_ENV, Project, temporaryFolder } from '../support/project';
import { testWith } from '../support/tools';

const linuxOnly = process.platform === 'linux' ? test : test.skip;

describe('a task', () => {
  test('runs beside the others, and after its needs', async () => {
    const project = new Project(`
      a: touch a.on; ${waitFor('b.on')}; echo a >> order
      b: touch b.on; ${waitFor('a.on')}; echo b >> order
      c: { needs: [a, b], run: echo c >> order }`);
    const { code } = await project.run();
    expect([code, project.lines('order').length, project.lines('order').at(-1)]).toEqual([0, 3, 'c']);
  });

  test('stops at an error, with pipefail only where bash is named', async () => {
    const project = new Project(`
      errexit: "false\\ntouch reached"
      plain: false | true
      named: { shell: bash, run: false | true }
      code: exit 3`);
    const { code, tasks } = await project.run();
    expect([code, project.exists('reached'), tasks.plain.status, tasks.named.status]).toEqual([
      1,
      false,
      'success',
      'failure',
    ]);
    expect(tasks.code).toMatchObject({ status: 'failure', reason: 'exit code 3', exitCode: 3, attempts: 1 });
  });

  linuxOnly('has real pipes in order, and no input', async () => {
    const project = new Project(
      `a: echo 1; echo 2 > /dev/stderr; echo 3 | tee /dev/stdout; cat; [ -p /dev/stdout ]; printf 4`,
    );
    const { code, stdout } = await project.run([], { input: 'not for tasks' });
    expect(code).toBe(0);
    expect(stdout).toContain('\n1\n2\n3\n3\n4\n');
  });

  test('that is killed by a signal fails and names it, and harms no other', async () => {
    const project = new Project(`
      self: kill -KILL $$
      group: touch killing; kill -TERM 0
      fine: ${waitFor('killing')}`);
    const { code, tasks } = await project.run();
    expect([code, tasks.self.status, tasks.fine.status]).toEqual([1, 'failure', 'success']);
    expect([tasks.self.reason, tasks.group.reason]).toEqual([
      expect.stringContaining('SIGKILL'),
      expect.stringContaining('SIGTERM'),
    ]);
  });

  test('leaves nothing behind for the next one in its slot', async () => {
    const project = new Project(`
      a: { env: { MINE: x }, run: 'export LEAK=1; f() { :; }; umask 077; cd /; ulimit -n 50; echo "$GITHUB_OUTPUT" > "$OLDPWD/first"' }
      b: { needs: a, run: 'echo "$MINE$LEAK$(type -t f) $(umask) $PWD"; [ $(ulimit -n) != 50 ]; [ "$(cat first)" != "$GITHUB_OUTPUT" ]' }`);
    const { code, stdout } = await project.run(['-j1']);
    expect(code).toBe(0);
    expect(stdout).toContain(
      `\n ${execFileSync('sh', ['-c', 'umask'], { encoding: 'utf8' }).trim()} ${project.dir}\n`,
    );
  });

  linuxOnly("never gets what an earlier task's daemon writes late", async () => {
    const project = new Project({
      'dagrun.yml': `
        early: ${waitFor('started')}; setsid sh daemon >/dev/null 2>&1 & ${waitFor('left')}
        beside: touch started; until grep -q 'task-finished.*"early"' "$DAGRUN_EVENTS"; do sleep 0.01; done; touch go; ${waitFor('written')}
        one: { needs: [early, beside], run: '[ ! -s "$GITHUB_ENV" ]' }
        two: { needs: [early, beside], run: '[ ! -s "$GITHUB_ENV" ]' }`,
      daemon: `touch left; ${waitFor('go')}; echo LATE=1 >> "$GITHUB_ENV"; touch written`,
    });
    expect((await project.run(['-j2'])).code).toBe(0);
  });

  linuxOnly("never gets what an earlier task's daemon writes to a file that it holds open", async () => {
    const project = new Project({
      'dagrun.yml': `
        early: setsid sh daemon >/dev/null 2>&1 3>>"$GITHUB_ENV" & ${waitFor('left')}
        late: { needs: early, run: 'touch go; ${waitFor('written')}; [ ! -s "$GITHUB_ENV" ]' }`,
      daemon: `touch left; ${waitFor('go')}; echo LATE=1 >&3; touch written`,
    });
    expect((await project.run()).code).toBe(0);
  });

  test('never gets what an older process writes to a file that an earlier task had it open', async () => {
    const project = new Project(`
      holder: ${waitFor('told')}; exec 3>>"$(cat path)"; touch opened; ${waitFor('go')}; echo LATE=1 >&3; touch written
      early: echo "$GITHUB_ENV" > path; touch told; ${waitFor('opened')}
      late: { needs: early, run: 'touch go; ${waitFor('written')}; [ ! -s "$GITHUB_ENV" ]' }`);
    expect((await project.run(['-j2'])).code).toBe(0);
  });

  test('keeps its values when a task beside it empties its own folder', async () => {
    const project = new Project(`
      a: echo x=1 >> "$GITHUB_OUTPUT"; touch written; ${waitFor('removed')}
      b: ${waitFor('written')}; rm "$(dirname "$0")"/*; touch removed
      c: { needs: a, env: { X: { from: needs.a.outputs.x } }, run: '[ "$X" = 1 ]' }`);
    expect((await project.run(['-j2'])).code).toBe(0);
  });

  test('gets any value and folder name unchanged', async () => {
    const value = `it's "$(touch ran)" \`touch ran\` \\n\n\t日本語 🎉 !! %s`;
    const folder = `it's $(touch ran) 目录`;
    const task = {
      'working-directory': folder,
      env: { V: value, 'ODD-NAME': 'x', UID: '7' },
      run: 'node -p "JSON.stringify(process.env)" > env',
    };
    const plain = { ...task, env: { V: value }, run: 'printf %s "$V" > value' };
    const project = new Project({ 'dagrun.yml': { odd: task, plain }, [`${folder}/.keep`]: '' });
    await project.run();
    expect(project.read(`${folder}/value`)).toBe(value);
    expect(JSON.parse(project.read(`${folder}/env`))).toMatchObject({
      V: value,
      'ODD-NAME': 'x',
      DAGRUN_TASK: 'odd',
    });
    expect([project.exists('ran'), project.exists(`${folder}/ran`)]).toEqual([false, false]);
  });

  test('fails alone, naming the cause, if its shell or folder is missing', async () => {
    const project = new Project(`
      shell: { shell: "no-such-shell {0}", run: x }
      folder: { working-directory: nowhere, run: x }
      fine: "true"`);
    const { tasks } = await project.run();
    expect([tasks.shell.reason, tasks.folder.reason, tasks.fine.status]).toEqual([
      'it could not run: "no-such-shell" is not on its PATH',
      `it could not run: its working directory does not exist: ${project.path('nowhere')}`,
      'success',
    ]);
  });
});

const PROBE = `echo "$- $# $LINENO $BASH_SUBSHELL $SHLVL \${OLDPWD-none} \${!-none} $(( $$ == BASHPID ))"
  set -o; shopt; trap; declare -F; jobs; hash; umask; compgen -v | grep -v '^GITHUB_\\|^DAGRUN_'
  env | grep -v '^GITHUB_\\|^DAGRUN_' | sort
  grep '^Sig[IB]' /proc/self/status || true
  ls /dev/fd
  trap 'echo interrupted' INT; kill -INT $$`;

describe.each([
  [undefined, ['-e']],
  ['bash', ['--noprofile', '--norc', '-e', '-o', 'pipefail']],
])('with shell %s, all is as under a new bash', (shell, args) => {
  test.each([
    ['for a script', PROBE],
    ['for a program that the script starts', './probe.sh "a b" \'$c\'\n'],
  ])('%s', async (_, script) => {
    const env = CLEAN_ENV;
    const project = new Project({
      'script.sh': script,
      'probe.sh': `#!/usr/bin/env bash\nprintf '[%s]' "$@"\n${PROBE}`,
      'dagrun.yml': {
        first: 'true',
        probe: { needs: 'first', shell, run: script },
        last: { needs: 'probe', run: 'true' },
      },
    });
    fs.chmodSync(project.path('probe.sh'), 0o755);
    const { stdout } = await project.run(['-j1', '--secrets', 'GONE', '--logs', 'live'], {
      env: { ...env, GONE: 'a-secret-value' },
    });
    const real = execFileSync('bash', [...args, 'script.sh'], { cwd: project.dir, env, encoding: 'utf8' });
    expect(stdout.match(/(?<=^\[probe\] ).*\n/gm).join('')).toBe(real);
  });
});

test('a program fails its task with its exit code, or its signal', async () => {
  const { tasks } = await new Project(`code: sh -c 'exit 5'\nsignal: sh -c 'kill -KILL $$'`).run();
  expect([tasks.code.reason, tasks.signal.reason]).toEqual(['exit code 5', 'exit code 137 (SIGKILL)']);
});

test('a trace starts with one plus sign, in a sourced file too', async () => {
  const project = new Project({ 'dagrun.yml': 'a: set -x; true a\nb: . ./b.sh', 'b.sh': 'set -x; true b' });
  expect((await project.run(['-j1'])).stdout).toMatch(/\n\+ true a\n[^]*\n\+\+ true b\n/);
});

test('a consumer can open /dev/stdin after its producer has ended', async () => {
  const project = new Project(`
    source: echo data
    after: { needs: source, run: touch ended }
    reader: { stdin: source, run: '${waitFor('ended')}; cat /dev/stdin > got' }`);
  expect([(await project.run(['-j2'])).code, project.read('got')]).toEqual([0, 'data\n']);
});

test('a consumer can cancel a producer that never ends', async () => {
  const project = new Project('source: yes\nfirst: { stdin: source, run: head -1, cancels: source }');
  const { code, tasks } = await project.run();
  expect([code, tasks.first.status, tasks.source.status]).toEqual([0, 'success', 'cancelled']);
});

test("a task's process group is its own, whatever variables it has", async () => {
  const project = new Project(`
    lowers: renice -n 19 -g 0
    next: { needs: lowers, run: 'ps -o nice= -p $$ > nice' }
    leads: '[ $(ps -o pgid= -p $$) = $$ ]'
    odd: { env: { ODD.NAME: x }, run: '[ $(ps -o pgid= -p $$) = $$ ]' }
    cleans: sleep 600 & trap 'trap "" TERM; kill -- -$$' EXIT`);
  for (const env of [{}, { 'BASH_FUNC_f%%': '() { :; }' }]) {
    const { code } = await project.run(['-j1'], { env });
    expect([code, Number(project.read('nice'))]).toEqual([0, os.getPriority()]);
  }
});

test('a folder on PATH that cannot be entered prints nothing', async () => {
  const project = new Project({ 'dagrun.yml': 'a: { run: "true", cache: true }' });
  execFileSync('git', ['init', '-q'], { cwd: project.dir });
  // A link to itself stops root too.
  const loop = path.join(temporaryFolder(), 'loop');
  fs.symlinkSync(loop, loop);
  const shut = temporaryFolder();
  fs.chmodSync(shut, 0);
  const PATH = `${shut}/bin:${loop}/bin:${process.env.PATH}`;
  const { code, stdout, stderr } = await project.run([], { env: { PATH } });
  fs.chmodSync(shut, 0o700);
  expect([code, stderr, stdout.match(/.*(error|EACCES|ELOOP).*/gi)]).toEqual([0, '', null]);
});

test("a task's own PATH need not hold its shell", async () => {
  const { code } = await new Project(`a: { env: { PATH: /nowhere }, run: '[ "$BASH_VERSION" ]' }`).run();
  expect(code).toBe(0);
});

test('a bash that an earlier task installs is used', async () => {
  const where = (program) => execFileSync('sh', ['-c', `command -v ${program}`], { encoding: 'utf8' }).trim();
  const project = new Project({
    'dagrun.yml': {
      install: `${where('ln')} -s ${where('bash')} bin`,
      use: { needs: 'install', run: 'echo "$BASH" > shell' },
    },
    'bin/.keep': '',
  });
  fs.symlinkSync(where('sh'), project.path('bin/sh'));
  await project.run([], { env: { PATH: project.path('bin') } });
  expect(project.lines('shell')).toEqual([project.path('bin/bash')]);
});

test('so is one in a folder that it moves to the front of PATH', async () => {
  const project = new Project({
    'dagrun.yml': `
      install: cp mine bin/bash; chmod +x bin/bash; echo "$PWD/bin" >> "$GITHUB_PATH"
      use: { needs: install, run: exit 1 }`,
    mine: '#!/bin/sh\n',
    'bin/.keep': '',
  });
  const env = { PATH: `${project.path('bin')}:${process.env.PATH}` };
  expect((await project.run([], { env })).code).toBe(0);
});

test('sh, a custom shell and the default shell setting', async () => {
  const project = new Project(`
    plain: { shell: sh, run: 'echo "$-" > flags' }
    custom: { shell: 'node --title "a b" {0}', run: "require('fs').writeFileSync('title', process.title)" }
    default: false | true`);
  const { tasks } = await project.run(['--shell', 'bash']);
  expect([project.read('flags'), project.read('title'), tasks.default.status]).toEqual([
    expect.stringContaining('e'),
    'a b',
    'failure',
  ]);
});

testWith('python3')('python', async () => {
  const project = new Project(
    `a: { shell: python, run: "import sys; print(sys.argv[0][-3:]); sys.exit(4)" }`,
  );
  const python = execFileSync('python3', ['-c', 'import sys; print(sys.executable)'], {
    encoding: 'utf8',
  }).trim();
  execFileSync('ln', ['-s', python, project.path('python')]);
  const { stdout, tasks } = await project.run([], { env: { PATH: `${project.dir}:${process.env.PATH}` } });
  expect([stdout.includes('\n.py\n'), tasks.a.exitCode]).toEqual([true, 4]);
});

testWith('pwsh')('pwsh stops at an error, and fails with a native command', async () => {
  const project = new Project(`
    fine: { shell: pwsh, run: '"v=1" >> $env:GITHUB_OUTPUT' }
    error: { shell: pwsh, run: "Get-Item nowhere\\nNew-Item reached" }
    native: { shell: pwsh, run: sh -c 'exit 5' }`);
  const { tasks, outputs } = await project.action(
    {},
    { env: { POWERSHELL_TELEMETRY_OPTOUT: '1', POWERSHELL_UPDATECHECK: 'Off' } },
  );
  expect([tasks.error.status, tasks.native.status, project.exists('reached')]).toEqual([
    'failure',
    'failure',
    false,
  ]);
  expect(JSON.parse(outputs.outputs)).toEqual({ fine: { v: '1' } });
});

test('output that trails the shell is kept', async () => {
  const project = new Project(`
    a: exec > >(${waitFor('go')}; cat; touch gone); echo late
    b: { needs: a, run: "touch go; ${waitFor('gone')}" }`);
  expect((await project.run()).stdout).toContain('a (in the background)\nlate\n');
});
