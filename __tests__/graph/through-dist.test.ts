import fs from 'node:fs';
import { Project } from '../support/project';

test('every mistake is shown with its place, and nothing runs', async () => {
  const project = new Project('first: touch ran\r\na: { needs: b }\r\nb: { needs: a, timeot: 1m }\r\n');
  const { code, stdout, stderr } = await project.cli(['run']);
  expect(code).toBe(2);
  expect(stdout + stderr).toContain(
    'dagrun.yml:2:13: These tasks form a cycle, in which each needs the next: a → b → a.',
  );
  expect(stdout + stderr).toContain('dagrun.yml:3:16: Unknown key "timeot". Did you mean "timeout"?');
  expect(project.exists('ran')).toBe(false);
});

test('a file saved as UTF-16 is refused by name', async () => {
  const project = new Project({ 'dagrun.yml': Buffer.from('\uFEFFa: echo a\n', 'utf16le') });
  const { code, stdout, stderr } = await project.cli(['plan']);
  expect([code, stdout + stderr]).toEqual([
    2,
    expect.stringContaining('it looks like UTF-16. Save it as UTF-8.'),
  ]);
});

test("the YAML library's debugging variables print nothing, and still reach tasks", async () => {
  const project = new Project('a: echo "$LOG_STREAM" > seen');
  const { stdout } = await project.cli(['run'], { env: { LOG_STREAM: 'ci', LOG_TOKENS: '1' } });
  expect(stdout).not.toMatch(/block-map|<DOC>/);
  expect(project.read('seen')).toBe('ci\n');
});

test('a group, a matrix, conditions and values work together', async () => {
  const project = new Project(`
ci:
  env: { LOG: log }
  serial:
    __proto__: echo 'Text=$(a) "b"' >> "$GITHUB_OUTPUT"
    test:
      matrix: { python: [3.9, 3.10], include: [{ python: 3.10, extra: true }] }
      max-parallel: 1
      if: matrix.extra
      env: { TEXT: { from: "needs['__proto__'].outputs.text" } }
      run: echo "$DAGRUN_TASK $MATRIX_PYTHON $TEXT" >> "$LOG"
report:
  needs: ci
  if: '!cancelled()'
  env: { RESULT: { from: needs.test.result } }
  run: echo "$RESULT" >> log
other: exit 1`);
  const { code, tasks } = await project.run(['report']);
  expect([code, tasks['test/3.9'].status, tasks.other]).toEqual([0, 'skipped', undefined]);
  expect(project.lines('log')).toEqual(['test/3.10 3.10 $(a) "b"', 'success']);
});

test('package tasks run in the order of their dependencies, with a dev loop cut', async () => {
  const manifest = (name, more) => ({
    name,
    version: '1.0.0',
    scripts: { build: `echo ${name} >> ../../log` },
    ...more,
  });
  const project = new Project({
    'dagrun.yml': "build: { packages: '*', needs: ^build }",
    'package.json': { workspaces: ['packages/*'] },
    'packages/app/package.json': manifest('app', { dependencies: { lib: '*' } }),
    'packages/lib/package.json': manifest('lib', { devDependencies: { app: '*' } }),
  });
  const { code, stdout, stderr } = await project.run();
  expect([code, project.lines('log')]).toEqual([0, ['lib', 'app']]);
  expect(stdout + stderr).toContain('lib#build does not wait for app#build');
});

test('each member of a matrix has its own folder, inputs and cached outputs', async () => {
  const project = new Project({
    '.gitignore': 'out\n',
    'a/a.txt': 'one',
    'b/b.txt': 'two',
    'dagrun.yml': `
build:
  matrix: { site: [a, b] }
  working-directory: $MATRIX_SITE
  run: mkdir -p ../out; cp $MATRIX_SITE.txt ../out/\${MATRIX_SITE}_copy; echo $MATRIX_SITE >> ../ran
  inputs: $MATRIX_SITE.txt
  outputs: ['../out/\${MATRIX_SITE}_copy', '!../ran']
  cache: true`,
  });
  await project.cli(['-j', '1']);
  fs.rmSync(project.path('out'), { recursive: true });
  project.write({ 'b/b.txt': 'three' });
  await project.cli(['-j', '1']);
  expect(['out/a_copy', 'out/b_copy', 'ran'].map((file) => project.read(file))).toEqual([
    'one',
    'three',
    'a\nb\nb\n',
  ]);
});

test('for-each caches each file by itself', async () => {
  const project = new Project({
    '.gitignore': 'built\n',
    'tests/[id].txt': 'one',
    'tests/a b.txt': 'two',
    'tests/built/c.txt': 'ignored',
    'dagrun.yml': `
test:
  for-each: tests/**/*.txt
  run: echo "$(cat "$MATRIX_PATH")" >> "$RAN"
  inputs: $MATRIX_PATH
  cache: true`,
  });
  const log = new Project();
  const run = () => project.cli(['-j', '1'], { env: { RAN: log.path('ran') } });
  await run();
  project.write({ 'tests/[id].txt': 'three' });
  await run();
  expect(log.lines('ran').sort()).toEqual(['one', 'three', 'two']);
});
