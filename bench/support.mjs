// What every suite needs: folders, commands, timing and tables.
//
// A command is `{ argv, cwd, env }`, where `env` adds to ENV.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { peer } from './peers.mjs';

export { DOWNLOADS, peer, peerModules } from './peers.mjs';

export const ROOT = path.join(import.meta.dirname, '..');
export const CLI = path.join(ROOT, 'dist/cli/index.js');
const ACTION = path.join(ROOT, 'dist/action/index.js');

/** Without what npm or a workflow added, with telemetry off, and with this Node first on PATH. */
export const ENV = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(GITHUB_|RUNNER_|ACTIONS_|INPUT_|DAGRUN_|npm_|(CI|INIT_CWD)$)/.test(name),
    ),
  ),
  PATH: [path.dirname(process.execPath), process.env.PATH].join(path.delimiter),
  DO_NOT_TRACK: '1',
  NX_DAEMON: 'false',
  NX_NO_CLOUD: 'true',
  TURBO_NO_UPDATE_NOTIFIER: '1',
  TURBO_TELEMETRY_DISABLED: '1',
  npm_config_update_notifier: 'false',
};

const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'dagrun-bench-')));
process.on('exit', () => remove(scratch));

export function remove(...paths) {
  for (const target of paths) fs.rmSync(target, { recursive: true, force: true });
}

/** @param files a map from path to text, or to a value to write as JSON */
export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    const file = path.join(folder, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content, null, 2));
  }
  return folder;
}

/** A new folder with these files, removed when the suite ends. */
export function temporaryFolder(files = {}) {
  return writeFiles(fs.mkdtempSync(path.join(scratch, 'f-')), files);
}

/** dagrun's command line. */
export function cli(cwd, args = [], env = {}) {
  return { argv: [process.execPath, CLI, ...args], cwd, env };
}

/** dagrun's Action, as the runner starts it. Each call is a new job, with an empty RUNNER_TEMP. */
export function action(cwd, inputs = {}, env = {}) {
  const names = ['GITHUB_OUTPUT', 'GITHUB_ENV', 'GITHUB_PATH', 'GITHUB_STEP_SUMMARY'];
  const temp = temporaryFolder(Object.fromEntries(names.map((name) => [name, ''])));
  const variables = [
    ...names.map((name) => [name, path.join(temp, name)]),
    ...Object.entries(inputs).map(([name, value]) => [`INPUT_${name.toUpperCase()}`, String(value)]),
  ];
  const job = { CI: 'true', GITHUB_ACTIONS: 'true', GITHUB_JOB: 'bench', GITHUB_WORKSPACE: cwd };
  return {
    argv: [process.execPath, ACTION],
    cwd,
    env: { ...job, RUNNER_TEMP: temp, ...Object.fromEntries(variables), ...env },
  };
}

/** A peer's command, or undefined if the peer is absent. */
export function peerCommand(name, cwd, args = [], env = {}) {
  const program = peer(name);
  return program && { argv: [program, ...args], cwd, env };
}

/**
 * Runs a command, and throws unless it passes. Every command writes to the same kind of sink, a file,
 * which `output()` reads until the next command starts.
 */
export async function run({ argv, cwd, env }) {
  const log = path.join(scratch, 'output');
  remove(log);
  const sink = fs.openSync(log, 'a');
  const started = performance.now();
  const child = spawn(argv[0], argv.slice(1), {
    cwd,
    env: { ...ENV, ...env },
    stdio: ['ignore', sink, sink],
  });
  const [code, signal] = await once(child, 'exit');
  const ms = performance.now() - started;
  fs.closeSync(sink);
  const output = () => fs.readFileSync(log, 'utf8');
  if (code !== 0)
    throw new Error(`${argv.join(' ')} ended with ${signal ?? code}:\n${output().slice(-4000)}`);
  return { ms, output };
}

export function median(numbers) {
  const sorted = numbers.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Runs one command, or several in a row. Their times add up; the output is the last one's. */
async function runAll(commands) {
  const total = { ms: 0 };
  for (const command of [commands].flat()) {
    const { ms, output } = await run(command);
    Object.assign(total, { ms: total.ms + ms, output });
  }
  return total;
}

/**
 * Median milliseconds by name. The contenders take turns, so that a slow spell of the machine falls on all.
 *
 * @param contenders by name, a function that is called before each turn, off the clock. It sets the
 *   stage and returns the command or commands to time, or undefined for an absent peer.
 * @param options.check called with each turn's output and name: throw if the work was not done
 */
export async function compare(contenders, { runs = 5, warmups = 1, check } = {}) {
  const times = new Map();
  for (let round = -warmups; round < runs; round++) {
    for (const [name, prepare] of Object.entries(contenders)) {
      const commands = await prepare();
      if (!commands) continue;
      const { ms, output } = await runAll(commands);
      await check?.(output(), name);
      if (round >= 0) times.set(name, [...(times.get(name) ?? []), ms]);
    }
  }
  return Object.fromEntries(
    Object.keys(contenders).map((name) => [name, times.has(name) ? median(times.get(name)) : undefined]),
  );
}

/** The peak resident size of the command's largest process, in MB. Undefined without GNU time. */
export async function peakMemory(command) {
  const time = process.platform === 'linux' && peer('time');
  if (!time) return undefined;
  const file = path.join(scratch, 'memory');
  await run({ ...command, argv: [time, '--format=%M', `--output=${file}`, ...command.argv] });
  return (Number(fs.readFileSync(file, 'utf8')) * 1024) / 1e6;
}

/** A table cell for a figure. An absent peer's figure is undefined, and a ratio with it NaN. */
export function figure(value, unit) {
  if (!Number.isFinite(value)) return 'absent';
  if (unit === '×') return `${value.toFixed(2)}×`;
  if (unit === 'ms' && value >= 1000) return `${(value / 1000).toFixed(2)} s`;
  return `${Math.round(value)} ${unit}`;
}

export function printTable(title, header, rows) {
  const lines = [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  console.log(`\n### ${title}\n\n${lines.join('\n')}`);
}

/** Prints what `compare` gave, with each time as a multiple of the baseline's (by default the first). */
export function printTimes(title, times, baseline = Object.keys(times)[0]) {
  const rows = Object.entries(times).map(([name, ms]) => [
    name,
    figure(ms, 'ms'),
    figure(ms / times[baseline], '×'),
  ]);
  printTable(title, ['Contender', 'Median', `Against ${baseline}`], rows);
}

/** @param targets each `{ name, value, unit, atLeast }` or `{ name, value, unit, atMost }`; `unit` defaults to × */
export function printTargets(title, targets) {
  const rows = targets.map(({ name, value, unit = '×', atLeast, atMost }) => {
    const [words, limit, met] =
      atMost === undefined ? ['at least', atLeast, value >= atLeast] : ['at most', atMost, value <= atMost];
    const verdict = met ? 'met' : '**missed**';
    return [
      name,
      figure(value, unit),
      `${words} ${figure(limit, unit)}`,
      Number.isFinite(value) ? verdict : 'not measured',
    ];
  });
  printTable(title, ['Measure', 'Result', 'Target', 'Verdict'], rows);
}
