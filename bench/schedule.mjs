// How good the schedules are: against known optima, against peers, and `auto` against fixed slot counts.
//
// For the first part, STG_DIR names a folder of the Standard Task Graph set (Tobita and Kasahara). Anywhere
// below it are CSV files with rows of `graph file,processors,optimal time`, where the file is relative to STG_DIR.
// An unsolved case has a lower bound there, which is what we compare with, and then the best time known.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { expectRan, graphFile, peerContenders } from './same-graph.mjs';
import { source } from './source.mjs';
import {
  cli,
  compare,
  figure,
  printTable,
  printTargets,
  printTimes,
  run,
  temporaryFolder,
} from './support.mjs';

export const peers = ['wireit'];

const SLOTS = 4;

const mean = (numbers) => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;
const percentAbove = (ratio) => (Number.isFinite(ratio) ? `${((ratio - 1) * 100).toFixed(2)}%` : 'absent');
const printing = (task) => ({ ...task, run: `${task.run} && echo ran-${task.id}` });

/** A line is a task's number, its time, its count of needs and those needs. The first and last are dummies. */
function readStg(file) {
  const lines = fs.readFileSync(file, 'utf8').match(/^ *\d+ +\d.*/gm);
  return lines.slice(1, -1).map((line) => {
    const [id, seconds, , ...needs] = line.trim().split(/\s+/);
    return { id, ms: seconds * 1000, needs: needs.filter((need) => need !== '0') };
  });
}

function readOptima(folder) {
  return fs
    .readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith('.csv'))
    .flatMap((name) => [
      ...fs.readFileSync(path.join(folder, name), 'utf8').matchAll(/^(.+\.stg),(\d+),(\d+)(,\d+)?/gm),
    ])
    .map(([, file, slots, seconds, bestKnown]) => ({
      tasks: readStg(path.join(folder, file)),
      slots: Number(slots),
      optimalMs: seconds * 1000,
      proved: bestKnown === undefined,
    }));
}

/** The real scheduler's time on the simulated clock, as a multiple of the optimum, in dagrun's order and in file order. */
function simulated({ tasks, slots, optimalMs }) {
  const { plainTask } = source('graph/model');
  const graph = new (source('graph/graph').Graph)(
    tasks.map((task) => ({ ...plainTask(task.id), run: '', ...task })),
  );
  const timings = new Map(tasks.map(({ id, ms }) => [id, { durationMs: ms, spreadMs: 0, runs: 1 }]));
  const policy = source('schedule/policy').makePolicy(graph, timings, slots, {
    cores: slots,
    memory: Infinity,
  });
  return [policy.urgency, ({ id }) => -id].map(
    (urgency) =>
      source('schedule/forecast/simulate').simulate(graph, { ...policy, urgency }, ({ ms }) => ms)
        .durationMs / optimalMs,
  );
}

function againstOptima(folder) {
  const cases = (folder ? readOptima(folder) : []).map((one) => ({ ...one, ratios: simulated(one) }));
  const distinct = (valueOf) => [...new Set(cases.map(valueOf))].sort((a, b) => a - b);
  const select = (size, slots) =>
    cases.filter(
      (one) =>
        one.tasks.length === size && ['all', one.slots, one.proved && 'all, solved cases'].includes(slots),
    );
  const means = (some) => [0, 1].map((order) => mean(some.map(({ ratios }) => ratios[order])));
  const rows = distinct(({ tasks }) => tasks.length).flatMap((size) =>
    [...distinct(({ slots }) => slots), 'all', 'all, solved cases'].map((slots) => {
      const some = select(size, slots);
      return [size, slots, some.length, ...means(some).map(percentAbove)];
    }),
  );
  if (rows.length === 0)
    console.log('\nSet STG_DIR to compare with the optima of the Standard Task Graph set.');
  else {
    const header = ['Tasks', 'Slots', 'Cases', 'dagrun', 'File order'];
    printTable('Standard Task Graph set, simulated: mean time above the optimum', header, rows);
  }
  return { name: 'Against the optimum, 50 tasks', value: means(select(50, 'all'))[0], atMost: 1.01 };
}

/** Numbers between 0 and 1 that are the same for one seed everywhere (Lehmer's generator). */
function seededRandom(seed) {
  const modulus = 2 ** 31 - 1;
  let state = seed;
  return () => (state = (state * 48271) % modulus) / modulus;
}

/** An install, builds that need each other, then a test and a lint for each build. Times are log-normal. */
function likeCi(seed, boundMs) {
  const random = seededRandom(seed);
  // The first number of a small seed is always small.
  random();
  const heavyTailed = () => Math.exp(Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random()));
  const task = (id, needs) => ({ id, needs, ms: heavyTailed() });
  const builds = Array.from({ length: 16 }, (_, n) =>
    task(`build${n}`, n < 4 ? ['install'] : [`build${Math.floor(random() * n)}`]),
  );
  const tasks = [
    task('install', []),
    ...builds,
    ...builds.map(({ id }, n) => task(`test${n}`, [id])),
    ...builds.slice(1).map((_, n) => task(`lint${n}`, ['install'])),
  ];
  const scale = boundMs / lowerBound(tasks);
  return tasks.map((one) => ({ ...one, ms: Math.round(one.ms * scale) }));
}

/** No schedule beats the longest path, nor the install followed by all other work spread evenly. */
function lowerBound([install, ...rest]) {
  const ends = new Map([[install.id, install.ms]]);
  for (const { id, needs, ms } of rest) ends.set(id, ms + Math.max(...needs.map((need) => ends.get(need))));
  return Math.max(...ends.values(), install.ms + rest.reduce((sum, { ms }) => sum + ms, 0) / SLOTS);
}

async function againstPeers(graphs, boundMs) {
  const results = [];
  for (let seed = 1; seed <= graphs; seed++) {
    const timed = likeCi(seed, boundMs);
    const tasks = timed.map(({ id, needs, ms }) => printing({ id, needs, run: `sleep ${ms / 1000}` }));
    const folder = temporaryFolder(graphFile(tasks));
    const dagrun = () => cli(folder, ['--concurrency', String(SLOTS)]);
    const times = await compare(
      { 'dagrun, first run': dagrun, 'dagrun, second run': dagrun, ...peerContenders(tasks, SLOTS) },
      { runs: 1, warmups: 0, check: (output, name) => expectRan(tasks.length, output, name) },
    );
    results.push(Object.entries(times).map(([name, ms]) => [name, ms / lowerBound(timed)]));
  }
  const ratios = Object.fromEntries(results[0].map(([name], n) => [name, results.map((all) => all[n][1])]));
  printTable(
    `48 sleeping tasks on ${SLOTS} slots: time above the lower bound of ${figure(boundMs, 'ms')}, start-up included`,
    ['Contender', ...results.map((_, n) => `Graph ${n + 1}`), 'Mean'],
    Object.entries(ratios).map(([name, all]) => [name, ...[...all, mean(all)].map(percentAbove)]),
  );
  const ours = mean(ratios['dagrun, second run']);
  return [
    { name: 'Second run against the lower bound', value: ours, atMost: 1.05 },
    ...Object.keys(ratios)
      .filter((name) => !name.startsWith('dagrun'))
      .map((name) => ({ name: `Speed against ${name}`, value: mean(ratios[name]) / ours, atLeast: 1 })),
  ];
}

/** Makes scripts that do a fixed amount of work, which takes about that long on a free core. */
async function spinner() {
  const program = (count) => `BEGIN { for (i = 0; i < ${Math.round(count)}; i++) x += i }`;
  const sample = 1e7;
  const { ms: sampleMs } = await run({ argv: ['awk', program(sample)] });
  return (ms) => `awk '${program((sample * ms) / sampleMs)}'`;
}

/** A chain that needs a core all along, work for the other cores, and tasks that only wait. */
async function mixed(unitMs) {
  const spin = await spinner();
  const several = (count, name, define) =>
    Array.from({ length: count }, (_, n) => printing({ id: `${name}${n}`, ...define(n) }));
  return [
    ...several(12, 'wait', (n) => ({ run: `sleep ${((1 + (n % 3)) * unitMs) / 1000}` })),
    ...several(5 * (os.availableParallelism() - 1), 'compute', () => ({ run: spin(0.7 * unitMs) })),
    ...several(4, 'chain', (n) => ({ needs: n > 0 ? [`chain${n - 1}`] : [], run: spin(unitMs) })),
  ];
}

async function autoAgainstFixed(unitMs, runs) {
  const tasks = await mixed(unitMs);
  const cores = os.availableParallelism();
  // `auto` learns from its own runs alone. The fixed counts share a history, which saves first runs.
  const [own, shared] = [0, 1].map(() => temporaryFolder(graphFile(tasks)));
  for (const folder of [own, shared]) await run(cli(folder));
  const counts = [cores + 2, cores + 6, cores + 10, tasks.length];
  const fixed = counts.map((slots) => [
    `${slots} slots`,
    () => cli(shared, ['--concurrency', String(slots)]),
  ]);
  const times = await compare(
    { auto: () => cli(own), ...Object.fromEntries(fixed) },
    { runs, warmups: 0, check: (output, name) => expectRan(tasks.length, output, name) },
  );
  printTimes(`${tasks.length} CPU-bound and waiting tasks, with history`, times);
  const bestMs = Math.min(...fixed.map(([name]) => times[name]));
  return { name: '`auto` against the best fixed count', value: times.auto / bestMs, atMost: 1.1 };
}

export default async function schedule({ quick }) {
  printTargets('Targets', [
    againstOptima(process.env.STG_DIR),
    ...(await againstPeers(quick ? 1 : 5, quick ? 300 : 5000)),
    await autoAgainstFixed(quick ? 50 : 1000, quick ? 1 : 2),
  ]);
}
