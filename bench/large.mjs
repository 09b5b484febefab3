// Very large results: how long the scheduler's thread is held, and the memory, while they are stored and restored.
import path from 'node:path';
import { expectRuns, probeDagrun, warnUnlessObserved } from './measure.mjs';
import { figure, printTable, printTargets, remove, run, temporaryFolder } from './support.mjs';

export const options = {
  files: { default: 200_000, quick: 500, help: 'Output files of the first task, or 0 to leave it out' },
  megabytes: { default: 3000, quick: 20, help: "Size of the second task's file, or 0 to leave it out" },
  observe: { default: 'auto', help: "dagrun's --observe" },
};

/** No two files are alike, so a store cannot keep one for all. */
const manyFiles = (count) => `const fs = require('node:fs');
for (let n = 0; n < ${count}; n++) {
  const folder = 'out/' + Math.floor(n / 200);
  if (n % 200 === 0) fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(folder + '/' + n + '.js', ('exports.n = ' + n + ';\\n').repeat(20));
}`;

/** A cipher's stream is quick to make and does not compress. */
const oneFile = (megabytes) => `const fs = require('node:fs');
const cipher = require('node:crypto').createCipheriv('aes-128-ctr', Buffer.alloc(16), Buffer.alloc(16));
const zeros = Buffer.alloc(1e6);
fs.mkdirSync('out', { recursive: true });
const file = fs.openSync('out/data', 'w');
for (let n = 0; n < ${megabytes}; n++) fs.writeFileSync(file, cipher.update(zeros));`;

async function checksum(cwd) {
  const line = 'find out -type f -exec cksum {} + | LC_ALL=C sort | cksum';
  return (await run({ argv: ['bash', '-eo', 'pipefail', '-c', line], cwd })).output();
}

async function storeAndRestore(title, script, observe) {
  const cwd = temporaryFolder({
    '.gitignore': 'out\n',
    'build.js': script,
    'dagrun.yml': { build: { run: 'node build.js', outputs: 'out/**', cache: true } },
  });
  const step = async (name, runs) => {
    const result = await probeDagrun(cwd, ['--observe', observe]);
    return { title, name, ...expectRuns(runs, result) };
  };

  const stored = await step('Run and store', 1);
  const built = await checksum(cwd);
  remove(path.join(cwd, 'out'));
  const restored = await step('Restore', 0);
  if ((await checksum(cwd)) !== built) throw new Error(`${title}: the restored files differ.`);
  const inPlace = await step('Already in place', 0);
  remove(cwd);
  return [stored, restored, inPlace];
}

export default async function large({ files, megabytes, observe }) {
  if (observe !== 'false') await warnUnlessObserved();
  const steps = [
    ...(files > 0 ? await storeAndRestore(`${files} files`, manyFiles(files), observe) : []),
    ...(megabytes > 0 ? await storeAndRestore(`${megabytes} MB`, oneFile(megabytes), observe) : []),
  ];
  printTable(
    `One cached task, with --observe ${observe}`,
    ['Outputs', 'Step', 'Time', 'Longest stall', 'Peak memory'],
    steps.map(({ title, name, ms, stallMs, peakMb }) => [
      title,
      name,
      figure(ms, 'ms'),
      figure(stallMs, 'ms'),
      figure(peakMb, 'MB'),
    ]),
  );
  const worst = (field) => Math.max(...steps.map((step) => step[field]));
  printTargets('Targets', [
    { name: 'Longest stall', value: worst('stallMs'), unit: 'ms', atMost: 100 },
    { name: 'Peak memory', value: worst('peakMb'), unit: 'MB', atMost: 400 },
  ]);
}
