// What dagrun itself costs: many trivial tasks, start-up, planning, and memory under heavy output.
import { expectRan, graphFile, peerContenders } from './same-graph.mjs';
import {
  action,
  cli,
  compare,
  ENV,
  figure,
  peakMemory,
  printTargets,
  printTimes,
  temporaryFolder,
} from './support.mjs';

export const peers = ['wireit'];

export const options = { runs: { default: 3, quick: 1, help: 'Turns for each contender on 1,000 tasks' } };

const SLOTS = 2;
const LEVELS = 20;
const FRONT_ENDS = ['command line', 'Action'];

/** Tasks in equal levels. Each needs two of the level before, and prints its own id. */
function layered(count) {
  const width = count / LEVELS;
  const id = (level, index) => `t${level}x${index % width}`;
  return Array.from({ length: count }, (_, n) => {
    const [level, index] = [Math.floor(n / width), n % width];
    const needs = level === 0 ? [] : [id(level - 1, index), id(level - 1, index + 1)];
    return { id: id(level, index), needs, run: `/bin/echo ran-${id(level, index)}` };
  });
}

/** Contenders for both front ends. The command line keeps its state between turns; each Action is a new job. */
function frontEnds(tasks, { mode = 'run', label = 'dagrun' } = {}) {
  const folder = temporaryFolder(graphFile(tasks));
  return {
    [`${label}, command line`]: () => cli(folder, [mode, '--concurrency', String(SLOTS)]),
    [`${label}, Action`]: () => action(folder, { mode, concurrency: SLOTS }),
  };
}

const forBoth = (target) => FRONT_ENDS.map((end) => target(`dagrun, ${end}`, end));

/** Task slows down with every variable, so their number is fixed. A hosted Ubuntu runner has just over 100. */
const VARIABLES = 100;

/** Replaces the benchmark's own environment with one of that size. */
function variables(count) {
  const dropped = Object.keys(ENV).map((name) => [name, undefined]);
  const kept = ['PATH', 'HOME', 'LANG'].map((name) => [name, ENV[name]]);
  const filler = Array.from({ length: count - kept.length }, (_, n) => [`TOOL_${n}`, `/opt/tools/tool-${n}`]);
  return Object.fromEntries([...dropped, ...kept, ...filler]);
}

async function againstPeers(count, runs) {
  const tasks = layered(count);
  const contenders = { ...frontEnds(tasks), ...peerContenders(tasks, SLOTS) };
  const within = (command) => command && { ...command, env: { ...variables(VARIABLES), ...command.env } };
  const times = await compare(
    Object.fromEntries(Object.entries(contenders).map(([name, prepare]) => [name, () => within(prepare())])),
    { runs, check: (output, name) => expectRan(count, output, name) },
  );
  printTimes(
    `${count} /bin/echo tasks in ${LEVELS} levels on ${SLOTS} slots, with ${VARIABLES} variables`,
    times,
  );
  return Object.entries({ Task: 1, Wireit: 1.5 }).flatMap(([rival, atLeast]) =>
    forBoth((name, end) => ({
      name: `Speed against ${rival}, ${end}`,
      value: times[rival] / times[name],
      atLeast,
    })),
  );
}

/** Every task writes a value. All but the first level read one, in a condition and in a variable. */
function withFlowControl({ id, needs, run }) {
  const value = `needs.${needs[0]}.outputs.value`;
  const reads = needs.length > 0 && { if: `${value} != ''`, env: `{ VALUE: { from: ${value} } }` };
  return { id, needs, ...reads, retry: 2, run: `${run}; echo value=${id} >> "$GITHUB_OUTPUT"` };
}

async function growth(count, runs) {
  const labels = {
    plain: `${count} plain`,
    flow: `${count} with if, values and retry`,
    large: `${10 * count} plain`,
  };
  const times = await compare(
    {
      ...frontEnds(layered(count), { label: labels.plain }),
      ...frontEnds(layered(count).map(withFlowControl), { label: labels.flow }),
      ...frontEnds(layered(10 * count), { label: labels.large }),
    },
    { runs, warmups: 0, check: (output, name) => expectRan(parseInt(name), output, name) },
  );
  printTimes('Flow control, and ten times the tasks', times);
  return FRONT_ENDS.map((end) => ({
    name: `Time for ten times the tasks, ${end}`,
    value: times[`${labels.large}, ${end}`] / times[`${labels.plain}, ${end}`],
    atMost: 11,
  }));
}

async function startUp(runs) {
  const folder = temporaryFolder({ 'empty.js': '' });
  const times = await compare(
    {
      'bare Node': () => ({ argv: [process.execPath, 'empty.js'], cwd: folder }),
      ...frontEnds([{ id: 'only', run: '/bin/echo ran-only' }]),
    },
    { runs, check: (output, name) => expectRan(name === 'bare Node' ? 0 : 1, output, name) },
  );
  printTimes('One task', times);
}

async function planning(count, runs) {
  const chain = Array.from({ length: count }, (_, n) => ({
    id: `t${n}`,
    needs: n > 0 ? [`t${n - 1}`] : [],
    run: '/bin/echo',
  }));
  const times = await compare(frontEnds(chain, { mode: 'plan' }), { runs, warmups: 0 });
  return forBoth((name, end) => ({
    name: `\`plan\` on a chain of ${count}, ${end}`,
    value: times[name],
    unit: 'ms',
    atMost: 5000,
  }));
}

async function memory(bytes) {
  const line = 'A line of ordinary length, such as a compiler or a test runner might print.';
  const contenders = frontEnds([{ id: 'loud', run: `yes '${line}' | head -c ${bytes}` }]);
  const peaks = {};
  for (const [name, command] of Object.entries(contenders)) peaks[name] = await peakMemory(command());
  return forBoth((name, end) => ({
    name: `Peak memory while a task prints ${figure(bytes / 1e6, 'MB')}, ${end}`,
    value: peaks[name],
    unit: 'MB',
    atMost: 150,
  }));
}

export default async function overhead({ quick, runs }) {
  const count = quick ? 40 : 1000;
  await startUp(10 * runs);
  printTargets('Targets', [
    ...(await againstPeers(count, runs)),
    ...(await growth(count, Math.ceil(runs / 3))),
    ...(await planning(50 * count, runs)),
    ...(await memory(count * 1e6)),
  ]);
}
