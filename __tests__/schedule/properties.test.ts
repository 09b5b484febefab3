import * as fc from 'fast-check';
import { ALWAYS, NEVER, ON_FAILURE, play, SERVICE } from './rig';

const SEEDED = { seed: 20270102, numRuns: Number(process.env.PROPERTY_RUNS ?? 700) };
const rarely = (value, freq = 5) =>
  fc.oneof({ weight: freq, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary: value });
const between = (min, max) => fc.integer({ min, max });
const picks = fc.array(fc.nat(30), { maxLength: 3 });
const defined = (record) =>
  Object.fromEntries(Object.entries(record).filter(([, value]) => value !== undefined));
const earlier = (numbers, index) => (index === 0 ? [] : [...new Set(numbers.map((n) => `t${n % index}`))]);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

test('each task runs once, after its needs and within the slots, and the first in rank never waits needlessly', async () => {
  const task = fc.record({
    needs: picks,
    ms: between(1, 20),
    priority: rarely(between(-1, 1), 2),
    weight: rarely(between(1, 4), 2),
  });
  const property = fc.property(
    fc.array(task, { maxLength: 30, size: 'max' }),
    between(1, 4),
    (list, slots) => {
      const specs = Object.fromEntries(
        list.map((spec, i) => [`t${i}`, defined({ ...spec, needs: earlier(spec.needs, i) })]),
      );
      const weight = ({ weight = 1 }) => Math.min(weight, slots);
      const priority = (run, { id, priority: own = 0 }) =>
        Math.max(
          own,
          ...[...run.graph.withDescendants([id])].map((other) => run.graph.get(other).priority ?? -Infinity),
        );
      const rank = (run) => (a, b) =>
        priority(run, b) - priority(run, a) || run.policy.urgency(b) - run.policy.urgency(a);
      const ready = (run) =>
        run.graph.tasks
          .filter(({ id, needs }) => !(id in run.startMs) && needs.every((need) => need in run.outcomes))
          .sort(rank(run));

      const run = play(specs, {
        slots,
        onStart(started, run) {
          expect(ready(run)).toContain(started);
          expect(rank(run)(ready(run)[0], started)).toBeCloseTo(0);
        },
        check(run) {
          const free = slots - sum([...run.running.keys()].map((id) => weight(run.graph.get(id))));
          expect(free).toBeGreaterThanOrEqual(0);
          const [first] = ready(run);
          if (first) expect(weight(first)).toBeGreaterThan(free);
        },
      });
      expect(run.starts.toSorted()).toEqual(Object.keys(specs).toSorted());
    },
  );
  await fc.assert(property, { ...SEEDED, numRuns: SEEDED.numRuns / 5 });
});

const anyTask = fc.record({
  needs: picks,
  ms: between(0, 20),
  kind: fc.constantFrom(
    'plain',
    'plain',
    'plain',
    'service',
    'service',
    'on-demand',
    'consumer',
    'join',
    'hit',
  ),
  priority: rarely(between(-1, 1)),
  weight: rarely(between(1, 4)),
  light: rarely(fc.constant(true)),
  memory: rarely(between(10, 120), 2),
  locks: rarely(fc.subarray(['x', 'y', 'z']), 2),
  limits: rarely(fc.constant([{ name: 'm', size: 2 }]), 3),
  delayMs: rarely(between(1, 40)),
  cancels: rarely(picks, 10),
  condition: rarely(fc.constantFrom(ALWAYS, ON_FAILURE, NEVER), 8),
  retry: rarely(fc.record({ count: between(1, 2), delayMs: between(0, 9), backoff: between(1, 2) })),
  fails: rarely(between(1, 3), 12),
  continueOnError: rarely(fc.constant(true)),
  diesAfter: rarely(between(0, 30), 10),
  stopMs: rarely(between(1, 9), 2),
});

/** Leaves out what the checks before a run refuse. */
function toSpecs(list) {
  const specs = {};
  for (const [i, { kind, needs, cancels, ...rest }] of list.entries()) {
    const others = cancels?.map((n) => `t${n % list.length}`).filter((id) => id !== `t${i}`);
    const spec = (specs[`t${i}`] = defined({ ...rest, needs: earlier(needs, i), cancels: others }));
    const producer = specs[`t${i - 1}`];
    if (kind === 'service') spec.service = SERVICE;
    else if (kind === 'on-demand') spec.onDemand = true;
    else if (kind === 'join') spec.run = undefined;
    else if (kind === 'hit') spec.hit = true;
    else if (kind === 'consumer' && producer && ['plain', 'consumer'].includes(list[i - 1].kind)) {
      // Needing only what the group already needs keeps it free of loops.
      Object.assign(spec, { stdin: [`t${i - 1}`], needs: producer.needs.slice(1), locks: [], limits: [] });
      for (const member of [spec, producer]) Object.assign(member, { retry: undefined, delayMs: 0 });
    }
  }
  return specs;
}

test('with every feature at once, every run ends, each task ends once, and no budget is exceeded', async () => {
  const options = fc.record({
    slots: between(1, 4),
    failFast: fc.boolean(),
    slowDecisions: fc.boolean(),
    cancelAt: rarely(between(0, 80)),
  });
  const property = fc.property(fc.array(anyTask, { maxLength: 16, size: 'max' }), options, (list, chosen) => {
    const specs = toSpecs(list);
    const problems = [];
    const onStart = ({ id, needs }, run) => {
      const met = (need) => need in run.outcomes || run.serving.has(need) || specs[need].service;
      if (!needs.every(met)) problems.push(`${id} started before its needs`);
      const dormant = [...run.graph.withAncestors([id])].filter(
        (other) => other !== id && specs[other].onDemand && !met(other),
      );
      if (dormant.length > 0) problems.push(`${id} started before ${dormant}`);
    };
    const check = (run) => {
      const live = [...run.running.keys()].map((id) => run.graph.get(id));
      const active = live.filter(({ id }) => !run.serving.has(id));
      const units = [...new Set(active.map(({ id }) => run.running.get(id)))];
      const slotsOf = (unit) =>
        Math.min(chosen.slots, Math.max(...unit.map((task) => run.policy.demand(task).slots)));
      if (sum(units.map(slotsOf)) > chosen.slots) problems.push('over the slots');
      if (sum(live.map(({ memory = 0 }) => memory)) > 100 && units.length > 1)
        problems.push('over the memory');
      if (active.filter(({ limits }) => limits.length > 0).length > 2) problems.push('over max-parallel');
      const locks = live.flatMap((task) => task.locks);
      if (new Set(locks).size < locks.length) problems.push('a lock is held twice');
    };
    const run = play(specs, { ...chosen, onStart, check });
    expect(problems).toEqual([]);
    expect(Object.keys(run.outcomes).toSorted()).toEqual(Object.keys(specs).toSorted());
    expect(run.running.size).toBe(0);

    // Only the lock of a service can be impossible to get.
    const stuck = Object.values(run.outcomes).filter(({ cause }) => cause?.type === 'deadlock');
    if (!Object.values(specs).some(({ service, locks }) => service && locks?.length > 0))
      expect(stuck).toEqual([]);
    for (const { cause } of stuck) expect(cause.lock).toBeDefined();
  });
  await fc.assert(property, SEEDED);
});
