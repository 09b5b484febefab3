// What users of other task runners expect of the command line.
import { readArguments } from '../../src/cli/arguments';
import { findGraphFolder } from '../../src/cli/files';
import { mistakes } from '../graph/support';
import { CLEAN_ENV, CLI, Project, start } from '../support/project';
import { workspaceOf } from '../workspace/fixtures';

describe('arguments after --', () => {
  test.each([
    ['test -- --help --affected -- x', 'run', ['test'], ['--help', '--affected', '--', 'x']],
    ['plan -j 2 a b -- -t', 'plan', ['a', 'b'], ['-t']],
    ['-j 2 -- -odd', 'run', ['-odd'], []],
    ['run -- plan', 'run', ['plan'], []],
    ['report a -- -b', 'report', ['a', '-b'], []],
  ])('dagrun %s', (line, command, positionals, args) => {
    expect(readArguments(line.split(' '))).toMatchObject({ command, positionals, args });
  });

  test('reach the targets, and not what they need', async () => {
    const project = new Project({
      ...workspaceOf({ a: { scripts: { unit: 'printf "%s\\n" >> ../../unit' } } }),
      'dagrun.yml': `
        build: echo > build
        unit: { packages: '*', needs: build }
        shell: printf '%s\\n' >> shell
        node: { shell: 'node {0}', run: "require('fs').writeFileSync('node', process.argv[2])" }`,
    });
    await project.cli(['unit', 'shell', 'node', '--', '$(exit 1) *']);
    expect(['build', 'unit', 'shell', 'node'].map((file) => project.read(file).trim())).toEqual([
      '',
      ...Array(3).fill('$(exit 1) *'),
    ]);
  });

  test("are in the command that reruns a failed target, quoted and masked, but not in a need's", async () => {
    const project = new Project(`
      need: { run: exit 1, continue-on-error: true }
      -odd: { needs: need, run: 'printf "%s|" "$@" > got; exit 1' }`);
    const args = ['--grep=a', "it's $HOME *", '', "pass'word"];
    const { stdout } = await project.cli(['*odd', '--shell=sh', '--secrets=S', '--', ...args], {
      env: { S: "pass'word" },
    });
    const [target, need] = stdout.match(/(?<=To run it again: ).*/g);
    expect([target, need]).toEqual([
      `dagrun run --shell sh '["-odd"]' -- --grep=a 'it'\\''s $HOME *' '' '***'`,
      'dagrun run --shell sh need',
    ]);
    const typed = `dagrun() { '${process.execPath}' '${CLI}' "$@"; }; ${target}`;
    await start(['sh', '-c', typed], { cwd: project.dir, env: CLEAN_ENV }).done;
    expect(project.read('got')).toBe("--grep=a|it's $HOME *||***|");
  });

  test('are refused before anything runs if a target has no place for them', async () => {
    const project = new Project('a: touch ran\nb: { needs: a, run: "echo 1\\necho 2" }');
    expect(await project.cli(['b', '--', 'x'])).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('Cannot run "b": its script has no place for the arguments'),
    });
    expect(project.exists('ran')).toBe(false);
  });

  test.each([{ shell: 'python' }, { skip: 'b' }, { targets: '* !b' }, { targets: 'c' }])(
    'need no place in a script with %j',
    async (options) => {
      const graph = 'b: "one\\ntwo"\nc: { needs: b, run: x }\nd: x';
      expect(await mistakes(graph, { targets: 'b', args: ['x'], ...options })).toEqual([]);
    },
  );
});

describe('from a subfolder', () => {
  test.each([
    [['.git', 'dagrun.yml'], '.'],
    [['.git', 'dagrun.yml', 'a/dagrun.yaml'], 'a'],
    [['a/.git', 'dagrun.yml'], 'a/b'],
    [['dagrun.yml'], 'a/b'],
  ])('with %j, the root is %s', (files, folder) => {
    const project = new Project(Object.fromEntries(files.map((file) => [file, ''])));
    expect(findGraphFolder(project.path('a/b'))).toBe(project.path(folder));
  });

  test("tasks run at the graph's root, and a report goes where it was asked for", async () => {
    const project = new Project({ '.git': '', 'dagrun.yml': 'a: touch ran', 'sub/file': '' });
    await project.cli(['--report', 'r.json'], { cwd: project.path('sub') });
    expect(['ran', '.dagrun', 'sub/r.json'].filter((file) => !project.exists(file))).toEqual([]);
  });
});

describe('a task that calls dagrun', () => {
  const dagrun = `node '${CLI}'`;

  test('is refused when the call comes back to it, naming the loop', async () => {
    const project = new Project(`a: ${dagrun} b\nb: ${dagrun} c\nc: { needs: a, run: 'true' }`);
    expect(await project.cli(['a'])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('a → dagrun → b → dagrun → a.'),
    });
  });

  test("may run other tasks, or another graph's task of the same name", async () => {
    const project = new Project({
      'dagrun.yml': `all: { run: ${dagrun}, on-demand: true }\ntest: ${dagrun} -C sub test`,
      'sub/dagrun.yml': 'test: touch ran',
    });
    expect([(await project.cli(['all'])).code, project.exists('sub/ran')]).toEqual([0, true]);
  });
});
