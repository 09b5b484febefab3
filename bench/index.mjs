// npm run bench [-- [--quick] [suite…]]
//
// A suite is a file in this folder with a default export, `async ({ quick }) => {}`, that prints its
// tables. It runs with no network but loopback, so it names the npm `peers` to install beforehand, and
// does any other download in `prepare({ quick })`. `quick` asks for small sizes, to check the suite itself.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import { parseArgs } from 'node:util';
import { installPeer } from './peers.mjs';

const UNSHARE = ['unshare', process.getuid?.() === 0 ? '-n' : '-rn'];
const ISOLATED = [...UNSHARE, 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];

// Extra certificates are no use offline, and slow each start of Node for the peers that pass the variable on.
const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };
const passes = ([program, ...args], stdio) => spawnSync(program, args, { env, stdio }).status === 0;

async function findSuites() {
  const suites = new Map();
  for (const file of fs.readdirSync(import.meta.dirname).sort()) {
    if (!file.endsWith('.mjs') || file === 'index.mjs') continue;
    const suite = await import(`./${file}`);
    if (suite.default) suites.set(file.slice(0, -'.mjs'.length), suite);
  }
  return suites;
}

async function runSuites(names, quick) {
  const isolation = passes([...ISOLATED, 'true'], 'ignore') ? ISOLATED : [];
  if (isolation.length === 0) console.error('No network namespace here: only the telemetry switches apply.');
  const machine = `${os.availableParallelism()} cores (${os.cpus()[0].model}), ${os.platform()}`;
  console.log(
    `Node ${process.versions.node}, ${machine}.${quick ? ' Small sizes: the figures mean little.' : ''}`,
  );
  for (const name of names) {
    const suite = suites.get(name);
    suite.peers?.forEach((peer) => installPeer(peer));
    await suite.prepare?.({ quick });
    console.log(`\n## ${name}`);
    const argv = [process.execPath, import.meta.filename, '--child', name, ...(quick ? ['--quick'] : [])];
    if (!passes([...isolation, ...argv], 'inherit')) process.exitCode = 1;
  }
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { quick: { type: 'boolean', default: false }, child: { type: 'string' } },
});
const suites = await findSuites();
const unknown = positionals.find((name) => !suites.has(name));

if (unknown) {
  console.error(`There is no suite "${unknown}". Choose from: ${[...suites.keys()].join(', ')}.`);
  process.exitCode = 2;
} else if (values.child) {
  await suites.get(values.child).default({ quick: values.quick });
} else {
  await runSuites(positionals.length > 0 ? positionals : [...suites.keys()], values.quick);
}
