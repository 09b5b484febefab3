// How well `plan` splits monorepo graphs, on the real scheduler with a simulated clock, and how long it takes.
import { generateMonorepo, SHAPES } from './generate-monorepo.mjs';
import { source } from './source.mjs';
import { cli, compare, figure, median, printTable, printTargets, run, temporaryFolder } from './support.mjs';

const { Graph } = source('graph/graph');
const { plainTask } = source('graph/model');
const { makePolicy } = source('schedule/policy');
const { simulate } = source('schedule/forecast/simulate');
const { split } = source('shard/split');

const SLOTS = 4;
const MACHINE = { cores: SLOTS, memory: 16e9 };
const LEGS = [2, 3, 4, 8, 16];
/** With a long tail, one task often sets the bound. Even times leave no small tasks to fill the gaps. */
const TIMES = [
  { seed: 21, skew: 1 },
  { seed: 22, skew: 0.6 },
  { seed: 23, skew: 0.2 },
];

/** Which tasks are cache hits. */
const CACHES = {
  'Prerequisites cached': (id) => id === 'install' || id.endsWith('#build'),
  'Builds cached, install not': (id) => id.endsWith('#build'),
  'Nothing cached': () => false,
};

class Case {
  constructor(tasks, isHit) {
    this.graph = new Graph(tasks.map(({ id, needs }) => ({ ...plainTask(id), run: 'true', needs })));
    this.timings = new Map(tasks.map(({ id, ms }) => [id, { durationMs: ms, spreadMs: 0, runs: 5 }]));
    this.hits = new Set(tasks.map(({ id }) => id).filter(isHit));
  }

  msOf = ({ id }) => (this.hits.has(id) ? 0 : this.timings.get(id).durationMs);

  /** @param legs each leg's targets */
  slowest(legs) {
    const times = legs.map((targets) => {
      const ids = this.graph.withAncestors(targets);
      const leg = new Graph(this.graph.tasks.filter(({ id }) => ids.has(id)));
      return simulate(leg, makePolicy(leg, this.timings, SLOTS, MACHINE), this.msOf, this.hits).durationMs;
    });
    return Math.max(...times);
  }

  planned(shards) {
    const { timings, hits } = this;
    const request = { shards, timings, hits, concurrency: SLOTS, machine: MACHINE };
    const { legs } = split(this.graph, { ...request, skipped: new Set(), woken: new Set() });
    return legs.map(({ targets }) => targets);
  }

  /** The tasks that nothing needs, dealt out in file order. */
  roundRobin(shards) {
    const last = this.graph.tasks.map(({ id }) => id).filter((id) => this.graph.children(id).length === 0);
    return Array.from({ length: shards }, (_, leg) => last.filter((_, index) => index % shards === leg));
  }

  /** The longest path, or the install and then all other work spread over every slot, with nothing repeated. */
  lowerBound(shards) {
    const ends = new Map();
    for (const task of this.graph.ordered)
      ends.set(task.id, Math.max(0, ...task.needs.map((id) => ends.get(id))) + this.msOf(task));
    const installMs = ends.get('install');
    const workMs = this.graph.tasks.reduce((ms, task) => ms + this.msOf(task), -installMs);
    return Math.max(...ends.values(), installMs + workMs / (shards * SLOTS));
  }

  measure(shards) {
    const [ours, plain] = [this.planned(shards), this.roundRobin(shards)].map((legs) => this.slowest(legs));
    const bound = this.lowerBound(shards);
    return { ours: ours / bound, plain: plain / bound, against: ours / plain };
  }
}

const worst = (results, field) => Math.max(...results.map((result) => result[field]));
const spread = (results, field) =>
  `${median(results.map((result) => result[field])).toFixed(2)} / ${worst(results, field).toFixed(2)}`;

function measureBalance(title, isHit, sizes) {
  const all = [];
  const rows = sizes.flatMap((size) => {
    const cases = Object.keys(SHAPES).flatMap((shape) =>
      TIMES.map((times) => new Case(generateMonorepo(shape, size, times), isHit)),
    );
    return LEGS.map((shards) => {
      const results = cases.map((one) => one.measure(shards));
      all.push(...results);
      return [size, shards, ...['ours', 'plain', 'against'].map((field) => spread(results, field))];
    });
  });
  const header = ['Tasks', 'Legs', 'dagrun ÷ bound', 'Round robin ÷ bound', 'dagrun ÷ round robin'];
  printTable(`${title}: the slowest leg, median / worst`, header, rows);
  return all;
}

/** A project whose history has these times, put there as a workflow's report job would. */
async function measuredProject(tasks) {
  const ran = { level: 1, status: 'success', reason: '', startMs: 0, exitCode: 0, attempts: 1 };
  const whole = {
    version: 1,
    title: '',
    result: 'success',
    startedAt: '',
    durationMs: 0,
    slots: 1,
    cores: 1,
  };
  const folder = temporaryFolder({
    'dagrun.yml': tasks
      .map(({ id, needs }) => `"${id}": ${JSON.stringify({ run: 'true', needs })}\n`)
      .join(''),
    'report.json': {
      ...whole,
      criticalPath: [],
      notices: [],
      tasks: tasks.map(({ id, needs, ms }) => ({ id, name: id, needs, durationMs: ms, ...ran })),
    },
  });
  await run(cli(folder, ['report', 'report.json']));
  return folder;
}

async function measureSpeed(size, chainSize, runs) {
  const contenders = {};
  for (const shape of Object.keys(SHAPES)) {
    const folder = await measuredProject(generateMonorepo(shape, size, TIMES[0]));
    contenders[`${size} tasks, ${shape}, 16 legs`] = () => cli(folder, ['plan', '--shards=16', `-j${SLOTS}`]);
  }
  const links = Array.from({ length: chainSize }, (_, i) => ({
    id: `t${i}`,
    needs: i > 0 ? [`t${i - 1}`] : [],
    ms: 1000,
  }));
  const chain = await measuredProject(links);
  contenders[`A chain of ${chainSize} tasks`] = () => cli(chain, ['plan']);

  const check = (output, name) => {
    if (!output.includes('shortest possible')) throw new Error(`${name} was planned without timings`);
  };
  const times = Object.entries(await compare(contenders, { runs, check }));
  const rows = times.map(([name, ms]) => [name, figure(ms, 'ms')]);
  printTable('The whole of `dagrun plan`, with timings', ['Graph', 'Median'], rows);
  return Math.max(...times.slice(0, -1).map(([, ms]) => ms));
}

export default async ({ quick }) => {
  const sizes = quick ? [100] : [500, 5000];
  const [cached, ...others] = Object.entries(CACHES).map(([title, isHit]) =>
    measureBalance(title, isHit, sizes),
  );
  const planMs = await measureSpeed(sizes.at(-1), quick ? 1000 : 50_000, quick ? 1 : 3);
  printTargets('Targets', [
    { name: 'Against round robin, at worst', value: worst([cached, ...others].flat(), 'against'), atMost: 1 },
    {
      name: 'Against the bound with cached prerequisites, at worst',
      value: worst(cached, 'ours'),
      atMost: 1.15,
    },
    { name: `Planning ${sizes.at(-1)} tasks, at worst`, value: planMs, unit: 'ms', atMost: 2000 },
  ]);
};
