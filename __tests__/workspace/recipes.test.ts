// The recipes under "Other languages" in the manual, as they are written there.
import fs from 'node:fs';
import { Checkout, observedWith } from '../cache/observe/support';
import { ROOT } from '../support/project';
import { installed } from '../support/tools';

// The machine's pytest plugins may read anything.
const env = { PYTEST_DISABLE_PLUGIN_AUTOLOAD: '1' };
const MANUAL = fs.readFileSync(`${ROOT}/docs/monorepos.md`, 'utf8');

/** Runs a line of the manual, which makes two tasks. Then, on a fresh checkout, the edit has to fail the second alone. */
async function check(id, files, edit) {
  const [recipe] = new RegExp(`^${id}: .*`, 'm').exec(MANUAL);
  const graph = installed('python') ? recipe : recipe.replace('python -m', 'python3 -m');
  const statuses = async (checkout) => (await checkout.run()).report.tasks.map(({ status }) => status);
  const origin = Checkout.of({}, { ...files, 'dagrun.yml': graph, '.gitignore': '__pycache__' }, env);
  expect(await statuses(origin)).toEqual(['success', 'success']);
  expect(await statuses(origin.clone(edit))).toEqual(['cached', 'failure']);
}

observedWith('python3')('Python folders', async () => {
  const library = (name) => ({
    [`libs/${name}/value.py`]: 'OK = True\n',
    [`libs/${name}/test_value.py`]:
      'import unittest, value\nclass T(unittest.TestCase):\n  def test(self): assert value.OK\n',
  });
  await check('python', { ...library('a'), ...library('b') }, { 'libs/b/value.py': 'OK = False\n' });
});

observedWith('go')('Go modules', async () => {
  const module = (name, more = '') => ({
    [`services/${name}/go.mod`]: `module ${name}\n${more}`,
    [`services/${name}/a.go`]: `package ${name}\nconst OK = true\n`,
  });
  const files = {
    ...module('a'),
    ...module('b', 'require shared v0.0.0\nreplace shared => ../../shared\n'),
    'services/b/a_test.go':
      'package b\nimport ("shared"; "testing")\nfunc TestA(t *testing.T) { if !shared.OK { t.Fail() } }\n',
    'shared/go.mod': 'module shared\n',
    'shared/a.go': 'package shared\nconst OK = true\n',
  };
  await check('go', files, { 'shared/a.go': 'package shared\nconst OK = false\n' });
});

observedWith()('tests by file', async () => {
  const files = {
    'test/a b.test.js': 'require("../src/a")',
    'test/c.test.js': 'require("../src/c")',
    'test/helper.js': '',
    'src/a.js': '',
    'src/c.js': '',
  };
  await check('by-file', files, { 'src/c.js': 'process.exit(1)' });
});

observedWith('pytest')('pytest by file', async () => {
  const pair = (name) => ({
    [`src/${name}.py`]: 'OK = True\n',
    [`tests/test_${name}.py`]: `import ${name}\ndef test(): assert ${name}.OK\n`,
  });
  const files = { 'pytest.ini': '[pytest]\npythonpath = src\n', 'README.md': '', ...pair('a'), ...pair('b') };
  await check('pytest', files, { 'README.md': 'More', 'src/b.py': 'OK = False\n' });
});
