// Whether a cold cached run grows in step with the number of packages, and with a task's file calls.
import { commitAll } from './generate-workspace.mjs';
import { expectRuns, probeDagrun, warnUnlessObserved } from './measure.mjs';
import { figure, printTable, printTargets, remove, temporaryFolder } from './support.mjs';

export const options = {
  packages: { default: 500, quick: 5, help: 'The shorter chain, a quarter of the longer; 0 for none' },
  calls: { default: 100_000, quick: 500, help: 'The fewer file calls, a tenth of the more; 0 for none' },
};

const MODES = { Observed: 'auto', 'Not observed': 'false' };
const SHARED_FILES = [0, 10];
const cost = ({ ms, peakMb }) => `${figure(ms, 'ms')}, ${figure(peakMb, 'MB')}`;

/** Each build reads the one before. It starts no Node, so that most of the time is dagrun's. */
function chainFiles(size, sharedPerPackage) {
  const files = {
    '.gitignore': 'built\n',
    'package.json': { private: true, workspaces: ['packages/*'] },
    'dagrun.yml': { build: { packages: '*', needs: '^build', outputs: 'built', cache: true } },
  };
  for (let n = 0; n < size; n++) {
    const before = n > 0 ? [`p${n - 1}`] : [];
    files[`packages/p${n}/package.json`] = {
      name: `p${n}`,
      version: '1.0.0',
      scripts: { build: `cksum source ${before.map((name) => `../${name}/built`)} > built` },
      dependencies: Object.fromEntries(before.map((name) => [name, '*'])),
    };
    files[`packages/p${n}/source`] = `${n}\n`;
    for (let file = 0; file < sharedPerPackage; file++) files[`shared/${n}/${file}.json`] = { n, file };
  }
  return files;
}

/** By mode, a run with an empty cache. */
async function coldRuns(makeFolder, tasks) {
  const results = {};
  for (const [mode, observe] of Object.entries(MODES)) {
    const cwd = await makeFolder();
    const args = ['--observe', observe];
    const cold = expectRuns(tasks, await probeDagrun(cwd, args));
    // A run that stored nothing would be quick for the wrong reason.
    results[mode] = { cold, hit: expectRuns(0, await probeDagrun(cwd, args)) };
    remove(cwd);
  }
  return results;
}

async function chains(size) {
  const rows = [];
  const targets = [];
  for (const shared of SHARED_FILES) {
    const chain = (length) => coldRuns(() => commitAll(temporaryFolder(chainFiles(length, shared))), length);
    const [short, long] = [await chain(size), await chain(4 * size)];
    for (const mode of Object.keys(MODES)) {
      rows.push([mode, shared, ...[short[mode].cold, long[mode].cold, long[mode].hit].map(cost)]);
      targets.push({
        name: `Time for four times the packages: ${mode.toLowerCase()}, ${shared} shared files each`,
        value: long[mode].cold.ms / short[mode].cold.ms,
        atMost: 5,
      });
    }
  }
  const header = ['Keys', 'Shared root files for each package', size, 4 * size, `${4 * size}, cached`];
  printTable('A cold cached chain of packages: time and peak memory', header, rows);
  return targets;
}

/** As module resolution does, it probes three missing paths for each `stat` and `open`, and comes back ten times. */
function callerFiles(calls) {
  const names = Array.from({ length: Math.ceil(calls / 50) }, (_, n) => `src/${n % 100}/${n}`);
  return {
    ...Object.fromEntries(names.map((name) => [`${name}.js`, `// ${name}\n`])),
    'names.json': names,
    'dagrun.yml': { check: { run: 'node check.js', cache: true } },
    'check.js': `const fs = require('node:fs');
      for (let round = 0; round < 10; round++) {
        for (const name of require('./names.json')) {
          for (const ending of ['.ts', '.tsx', '.mjs', '.js']) fs.statSync(name + ending, { throwIfNoEntry: false });
          fs.closeSync(fs.openSync(name + '.js'));
        }
      }`,
  };
}

async function fileCalls(calls) {
  const measure = async (count) => ({
    count,
    ...(await coldRuns(() => commitAll(temporaryFolder(callerFiles(count))), 1)),
  });
  const [few, many] = [await measure(calls), await measure(10 * calls)];
  printTable(
    'One cached task that makes many file calls: time and peak memory',
    ['Calls', 'Not observed', 'Observed', 'Observed, cached'],
    [few, many].map((row) => [
      row.count,
      ...[row['Not observed'].cold, row.Observed.cold, row.Observed.hit].map(cost),
    ]),
  );
  return Object.entries({ Time: 'ms', Memory: 'peakMb' }).map(([name, field]) => ({
    name: `${name} for ten times the calls, observed`,
    value: many.Observed.cold[field] / few.Observed.cold[field],
    atMost: 11,
  }));
}

export default async function scale({ packages, calls }) {
  await warnUnlessObserved();
  printTargets('Targets', [
    ...(packages > 0 ? await chains(packages) : []),
    ...(calls > 0 ? await fileCalls(calls) : []),
  ]);
}
