// The recipes under "Other languages" in the manual, as they are written there.
import fs from 'node:fs';
import { Project, ROOT } from '../support/project';
import { installed, testWith } from '../support/tools';

const MANUAL = fs.readFileSync(`${ROOT}/docs/monorepos.md`, 'utf8');

/** Runs one line of the manual, and gives its tasks' statuses. */
async function statuses(id, files) {
  const [recipe] = new RegExp(`^${id}: .*`, 'm').exec(MANUAL);
  const graph = installed('python') ? recipe : recipe.replace('python -m', 'python3 -m');
  const { report } = await new Project({ ...files, 'dagrun.yml': graph }).run();
  return report.tasks.map(({ status }) => status);
}

testWith('python3')('Python folders', async () => {
  const test = (value) => `import unittest\nclass T(unittest.TestCase):\n  def test(self): assert ${value}\n`;
  const files = { 'libs/a/test_a.py': test('True'), 'libs/b/test_b.py': test('False') };
  expect(await statuses('python', files)).toEqual(['success', 'failure']);
});

testWith('go')('Go modules', async () => {
  const module = (name, body) => ({
    [`services/${name}/go.mod`]: `module ${name}\n`,
    [`services/${name}/a_test.go`]: `package ${name}\nimport "testing"\nfunc TestA(t *testing.T) { ${body} }\n`,
  });
  expect(await statuses('go', { ...module('a', ''), ...module('b', 't.Fail()') })).toEqual([
    'success',
    'failure',
  ]);
});

test('tests by file', async () => {
  const files = { 'test/a b.test.js': '', 'test/c.test.js': 'process.exit(1)', 'test/helper.js': '' };
  expect(await statuses('by-file', files)).toEqual(['success', 'failure']);
});
