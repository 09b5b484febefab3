// npm run bench [-- [suite…] [--quick] [--OPTION VALUE…]]
//
// A suite is a file in this folder whose default export, `async (settings) => {}`, prints its tables. It may export:
// - `options`: by flag, `{ default, quick, help }`. `--quick` asks for small sizes, to check the suite itself.
// - `peers` to install from npm and `prepare(settings)` for other downloads, since it runs with only loopback.
import { spawnSync } from 'node:child_process';
import os from 'node:os';
import { parseArgs } from 'node:util';
import { installPeer } from './peers.mjs';

const SUITES = [
  'history',
  'by-file',
  'large',
  'scale',
  'cache',
  'workspaces',
  'commands',
  'overhead',
  'schedule',
  'streams',
  'shards',
];

const UNSHARE = ['unshare', process.getuid?.() === 0 ? '-n' : '-rn'];
const ISOLATED = [...UNSHARE, 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];

// Extra certificates are no use offline, and slow each start of Node for the peers that pass the variable on.
const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };
const passes = ([program, ...args], stdio) => spawnSync(program, args, { env, stdio }).status === 0;
const optionsOf = (suite) => Object.entries(suite.options ?? {});

async function loadSuites(args) {
  const named = args.filter((arg) => SUITES.includes(arg));
  const suites = new Map();
  for (const name of named.length > 0 ? named : SUITES) suites.set(name, await import(`./${name}.mjs`));
  return suites;
}

function parseFlags(args, suites) {
  const own = [...suites.values()]
    .flatMap(optionsOf)
    .map(([flag, option]) => [flag, { type: option.default === false ? 'boolean' : 'string' }]);
  const common = { quick: { type: 'boolean' }, help: { type: 'boolean' }, child: { type: 'string' } };
  const options = { ...Object.fromEntries(own), ...common };
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const unknown = positionals.find((name) => !suites.has(name));
  if (unknown) throw new Error(`There is no suite "${unknown}". Choose from: ${SUITES.join(', ')}.`);
  return values;
}

function settingsFor(suite, { quick = false, ...flags }) {
  const settings = optionsOf(suite).map(([flag, option]) => {
    const value = flags[flag] ?? (quick ? option.quick : undefined) ?? option.default;
    if (typeof option.default !== 'number') return [flag, value];
    if (!/^\d+$/.test(value)) throw new Error(`--${flag} takes a whole number, not "${value}".`);
    return [flag, Number(value)];
  });
  return { quick, ...Object.fromEntries(settings) };
}

function printHelp(suites) {
  for (const [name, suite] of suites) {
    console.log(name);
    for (const [flag, option] of optionsOf(suite))
      console.log(`  --${flag.padEnd(12)}${option.help} (${option.default})`);
  }
}

async function runSuites(suites, flags) {
  const isolation = passes([...ISOLATED, 'true'], 'ignore') ? ISOLATED : [];
  if (isolation.length === 0) console.error('No network namespace here: only the telemetry switches apply.');
  const machine = `${os.availableParallelism()} cores (${os.cpus()[0].model}), ${os.platform()}`;
  console.log(
    `Node ${process.versions.node}, ${machine}.${flags.quick ? ' Small sizes: the figures mean little.' : ''}`,
  );
  for (const [name, suite] of suites) {
    const settings = settingsFor(suite, flags);
    suite.peers?.forEach((peer) => installPeer(peer));
    await suite.prepare?.(settings);
    console.log(`\n## ${name}`);
    const argv = [process.execPath, import.meta.filename, name, '--child', JSON.stringify(settings)];
    if (!passes([...isolation, ...argv], 'inherit')) process.exitCode = 1;
  }
}

const args = process.argv.slice(2);
const suites = await loadSuites(args);
const flags = parseFlags(args, suites);

if (flags.help) printHelp(suites);
else if (flags.child) await suites.get(args[0]).default(JSON.parse(flags.child));
else await runSuites(suites, flags);
