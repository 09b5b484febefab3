// Sums up jest's result files. A test that is in several counts once, and as failed if it failed in any.
import fs from 'node:fs';

const passed = new Set();
const failed = new Set();

for (const file of process.argv.slice(2)) {
  for (const suite of JSON.parse(fs.readFileSync(file, 'utf8')).testResults) {
    const statuses = suite.assertionResults.map((test) => test.status);
    // A file that cannot load fails with no test to show for it.
    if (suite.status === 'failed' && !statuses.includes('failed')) failed.add(suite.name);
    statuses.forEach((status, index) => ({ passed, failed })[status]?.add(`${suite.name}:${index}`));
  }
}

for (const test of failed) passed.delete(test);
console.log(`${passed.size} passed, ${failed.size} failed`);
