// A test suite run in one process, against one cached task for each test file.
//
// The gain depends on what a file's tests cost beside starting Node for it, so there are two suites. In one, the
// tests only assert. In the other, each of a file's ten tests also computes for 10 ms: little for a test that parses
// a fixture or renders a component, and it makes a suite of 20 s, about the least that anyone would want to split.
import fs from 'node:fs';
import path from 'node:path';
import { commitAll } from './generate-workspace.mjs';
import { expectRuns, runDagrun, warnUnlessObserved } from './measure.mjs';
import { figure, printTable, printTargets, run, temporaryFolder } from './support.mjs';
import { computeFor } from './work.mjs';

export const options = {
  tests: { default: 200, quick: 8, help: 'Test files' },
  modules: { default: 50, quick: 4, help: 'Modules that they test' },
  work: { default: 10, quick: 1, help: 'Milliseconds of CPU time for each test of the costlier suite' },
};

const TESTS_IN_FILE = 10;

/** Module `n` imports module `(n - 1) / 2`, so all import the first and none the last. */
function suiteFiles({ tests, modules, work }) {
  const files = {
    'package.json': { private: true },
    'dagrun.yml': { test: { 'for-each': 'test/*.test.js', run: 'node --test "$MATRIX_PATH"', cache: true } },
    'all.js': `for (const name of require('node:fs').readdirSync('test')) require('./test/' + name);\n`,
  };
  for (let n = 0; n < modules; n++) {
    const below = n > 0 ? `require('./m${(n - 1) >> 1}').add(x)` : 'x';
    files[`src/m${n}.js`] = `exports.add = (x) => ${below} + 1;\n`;
  }
  for (let n = 0; n < tests; n++) {
    files[`test/t${n}.test.js`] = `const assert = require('node:assert');
      const { test } = require('node:test');
      const { add } = require('../src/m${n % modules}');
      for (let x = 0; x < ${TESTS_IN_FILE}; x++) {
        test('adds to ' + x, () => {
          ${computeFor(work)}
          assert.ok(add(x) > x);
        });
      }\n`;
  }
  return files;
}

async function measure(settings) {
  const cwd = await commitAll(temporaryFolder(suiteFiles(settings)));
  const whole = await run({ argv: [process.execPath, '--test-reporter=tap', 'all.js'], cwd });
  if (!whole.output().includes(`# pass ${settings.tests * TESTS_IN_FILE}\n`))
    throw new Error(`Not every test ran in one process:\n${whole.output().slice(-500)}`);
  const cold = expectRuns(settings.tests, await runDagrun(cwd));

  fs.appendFileSync(path.join(cwd, `src/m${settings.modules - 1}.js`), 'exports.edited = true;\n');
  const edited = await runDagrun(cwd);
  for (let n = settings.modules - 1; n < settings.tests; n += settings.modules) {
    if (!edited.ran.some((id) => id.includes(`t${n}.test.js`)))
      throw new Error(`Test file ${n} loads the edited module, and did not run.`);
  }
  return { work: settings.work, whole, cold, edited };
}

export default async function byFile(settings) {
  await warnUnlessObserved();
  const results = [await measure({ ...settings, work: 0 }), await measure(settings)];
  printTable(
    `${settings.tests} files of ${TESTS_IN_FILE} tests over ${settings.modules} modules`,
    ['Work in a test', 'One process', 'By file, cold', 'By file, one leaf module edited', 'Files rerun'],
    results.map(({ work, whole, cold, edited }) => [
      figure(work, 'ms'),
      ...[whole, cold, edited].map(({ ms }) => figure(ms, 'ms')),
      edited.ran.length,
    ]),
  );
  const { whole, edited } = results.at(-1);
  printTargets('Targets', [
    { name: 'Time after the edit, against one process', value: edited.ms / whole.ms, atMost: 0.2 },
  ]);
}
