import * as fc from 'fast-check';
import { Graph } from '../../src/graph/graph';
import { isJoin } from '../../src/graph/model';
import { streamGroups } from '../../src/graph/stream-groups';
import { makePolicy } from '../../src/schedule/policy';
import { simulate } from '../../src/schedule/forecast/simulate';
import { mistakes } from '../graph/support';
import { splitOf } from './support';

const rarely = (arbitrary) =>
  fc.oneof({ weight: 7, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary });
const place = fc.nat(100);

const anyTask = fc.record({
  needs: fc.array(place, { maxLength: 2 }),
  kind: fc.constantFrom(...Array(5).fill('plain'), 'join', 'service', 'on-demand', 'reader', 'limited'),
  other: place,
  lock: rarely(fc.constantFrom('a', 'b')),
  cancels: rarely(place),
  delayed: rarely(fc.constant(true)),
  seconds: fc.integer({ min: 1, max: 60 }),
  choice: fc.constantFrom(...Array(12).fill(''), 'skip', 'exclude', 'name'),
});

function graphOf(tasks) {
  const entries = tasks.map(({ kind, other, lock, delayed, ...task }, i) => {
    const needs = i === 0 ? [] : [...new Set(task.needs.map((n) => `t${n % i}`))];
    const victim = task.cancels % tasks.length;
    const cancels = task.cancels === undefined || victim === i ? undefined : `t${victim}`;
    if (kind === 'join' && needs.length > 0) return [`t${i}`, { needs, cancels }];
    const keys = {
      service: { service: true },
      'on-demand': { 'on-demand': true },
      reader: i > 0 && { stdin: `t${other % i}` },
      limited: { matrix: { n: [1, 2, 3] }, 'max-parallel': 2 + (other % 2) },
    }[kind];
    return [`t${i}`, { run: 'x', needs, lock, cancels, delay: delayed && '100h', ...keys }];
  });
  return JSON.stringify(Object.fromEntries(entries));
}

const idsOf = (graph) => graph.tasks.map(({ id }) => id);

function started({ graph, skipped }) {
  const policy = makePolicy(graph, new Map(), 100, { cores: 100, memory: 1e12 });
  return [...simulate(graph, policy, () => 1000, skipped).startMs.keys()];
}

test('the legs cover the selection, hold all that they need, and keep every promise of the graph', async () => {
  const graphs = fc.array(anyTask, { minLength: 1, maxLength: 14, size: 'max' });
  const property = fc.property(graphs, fc.integer({ min: 1, max: 5 }), async (tasks, shards) => {
    const text = graphOf(tasks);
    const chosen = (choice) => tasks.flatMap((task, i) => (task.choice === choice ? [`t${i}`] : []));
    const targets = ['*', ...chosen('name'), ...chosen('exclude').map((id) => `!${id}`)].join(' ');
    const options = { targets, skip: chosen('skip').join(' ') };
    fc.pre((await mistakes(text, options)).length === 0);
    const seconds = Object.fromEntries(tasks.map((task, i) => [`t${i}`, task.seconds]));

    const { loaded, legs, jobs, leftOut, problem } = await splitOf(text, { ...options, shards, seconds });

    const { graph, skipped } = loaded;
    const legsWith = (id) => jobs.filter((job) => job.graph.has(id));
    expect(problem).toBeUndefined();
    expect(legs.length).toBeLessThanOrEqual(shards);
    for (const [index, job] of jobs.entries()) {
      // The job loaded its own graph from `targets`, with all that those need.
      expect(idsOf(job.graph).sort()).toEqual(legs[index].tasks.toSorted());
      expect(job.graph.tasks.some((task) => !isJoin(task) && !skipped.has(task.id))).toBe(true);
      for (const { id, onDemand } of job.graph.tasks.filter((task) => !skipped.has(task.id)))
        expect(onDemand).toBe(graph.get(id).onDemand);
    }
    for (const id of idsOf(graph)) expect(legsWith(id).length === 0).toBe(leftOut.has(id));

    // The legs start what a single run starts, apart from where `cancels` makes that a race.
    const inLegs = new Set(jobs.flatMap(started));
    const victims = graph.withDescendants(graph.tasks.flatMap(({ cancels }) => cancels));
    const raced = graph.withAncestors(victims);
    const isSure = (id) => !victims.has(id) && !(graph.get(id).onDemand && raced.has(id));
    expect([...inLegs].filter(isSure).sort()).toEqual(started(loaded).filter(isSure).sort());

    const running = graph.tasks.filter(({ id }) => inLegs.has(id));
    const copiesOf = (group) => group.flatMap(({ id }) => legsWith(id));
    for (const lock of ['a', 'b']) {
      const holders = running.filter(({ locks }) => locks.includes(lock));
      expect(new Set(copiesOf(holders)).size).toBeLessThanOrEqual(1);
    }
    for (const { name, size } of running.flatMap(({ limits }) => limits)) {
      const copies = copiesOf(running.filter(({ limits }) => limits.some((limit) => limit.name === name)));
      expect(new Set(copies).size === 1 || copies.length <= size).toBe(true);
    }
    for (const group of streamGroups(running))
      for (const job of copiesOf(group)) expect(group.every(({ id }) => job.graph.has(id))).toBe(true);
    for (const { id, cancels } of running) {
      for (const job of cancels.filter((other) => inLegs.has(other)).flatMap(legsWith))
        expect(job.graph.has(id)).toBe(true);
    }
    // Only a prerequisite is ever repeated.
    for (const { id } of running.filter((task) => graph.children(task.id).length === 0))
      expect(legsWith(id)).toHaveLength(1);
  });
  await fc.assert(property, { seed: 8, numRuns: 200 });
});

test('the slowest leg is never slower than with round robin', async () => {
  const task = fc.record({
    needs: fc.array(place, { maxLength: 2 }),
    seconds: fc.integer({ min: 1, max: 99 }),
  });
  const graphs = fc.array(task, { minLength: 2, maxLength: 30, size: 'max' });
  const few = (min) => fc.integer({ min, max: 4 });
  const property = fc.property(graphs, few(2), few(1), async (tasks, shards, slots) => {
    const seconds = Object.fromEntries(tasks.map((one, i) => [`t${i}`, one.seconds]));
    const { loaded, slowest } = await splitOf(graphOf(tasks), { shards, slots, seconds });

    const { graph } = loaded;
    const msOf = ({ id }) => seconds[id] * 1000;
    const timings = new Map(
      graph.tasks.map((one) => [one.id, { durationMs: msOf(one), spreadMs: 0, runs: 3 }]),
    );
    const last = idsOf(graph).filter((id) => graph.children(id).length === 0);
    const times = Array.from({ length: shards }, (_, leg) => {
      const ids = graph.withAncestors(last.filter((_, index) => index % shards === leg));
      const own = new Graph(graph.tasks.filter(({ id }) => ids.has(id)));
      return simulate(own, makePolicy(own, timings, slots, { cores: slots, memory: 16e9 }), msOf).durationMs;
    });
    expect(slowest).toBeLessThanOrEqual(Math.max(...times) / 1000);
  });
  await fc.assert(property, { seed: 8, numRuns: 100 });
});
