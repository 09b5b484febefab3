import fc from 'fast-check';
import { expectedDurations } from '../../src/schedule/policy';
import { learned, measured, SERVICE, several } from './support';

/** On two slots, longest first takes 7 units, and 3 + 3 beside 2 + 2 + 2 takes 6. */
const awkward = (unit) => ({
  ...several(2, 'long', { s: 3 * unit }),
  ...several(3, 'short', { s: 2 * unit }),
});

test('six 1 s tasks listed before a 6 s one take 6 s on two slots', () => {
  expect(learned({ ...several(6, 'short', { s: 1 }), long: { s: 6 } }, 2).seconds).toBe(6);
});

describe('the path ahead', () => {
  const rival = { rival: { s: 5 } };

  test('counts a delay', () => {
    const specs = { ...rival, a: { s: 1 }, b: { s: 1, needs: ['a'], delayMs: 9000 } };
    expect(learned(specs, 1)).toMatchObject({ first: ['a'], seconds: 11 });
  });

  test('leaves out a watchdog', () => {
    const specs = {
      a: { s: 1 },
      work: { s: 1, needs: ['a'], cancels: ['watchdog'] },
      watchdog: { needs: ['a'], delayMs: 600_000 },
      ...rival,
    };
    expect(learned(specs, 1)).toMatchObject({ first: ['rival'], seconds: 7 });
  });

  test('leaves out a skipped task', () => {
    const specs = { a: { s: 1 }, b: { s: 9, needs: ['a'] }, ...rival };
    expect(learned(specs, 1).first).toEqual(['a']);
    expect(learned(specs, 1, { skipped: new Set(['b']) }).first).toEqual(['rival']);
  });

  test('counts the tasks of a stream once, as they overlap', () => {
    const specs = { from: { s: 3 }, to: { s: 4, stdin: ['from'] }, ...rival };
    expect(learned(specs, 1)).toMatchObject({ first: ['rival'], seconds: 9 });
  });

  test("leads from a consumer's need to what follows its producer", () => {
    const specs = {
      ...rival,
      from: { s: 1 },
      setup: { s: 1 },
      to: { s: 1, stdin: ['from'], needs: ['setup'] },
      after: { s: 9, needs: ['from'] },
    };
    expect(learned(specs, 1).first).toEqual(['setup']);
  });

  test("counts a service's time to get ready", () => {
    const specs = { ...rival, db: { s: 4, service: SERVICE }, tests: { s: 2, needs: ['db'] } };
    expect(learned(specs, 1).first).toEqual(['db']);
  });
});

test('a new task is taken to be like its family, or else like the whole graph', () => {
  const { graph, timings } = measured({
    ...several(3, 'lint', { s: 2 }),
    old: { s: 60, family: 'test' },
    member: { family: 'test' },
    other: {},
    join: { run: undefined, needs: ['other'] },
  });
  const durations = ['member', 'other', 'join'].map((id) => expectedDurations(graph, timings)(graph.get(id)));
  expect(durations).toEqual([60_000, 2000, 0]);
});

describe('the search', () => {
  test('finds an order that beats longest path first', () => {
    expect(learned(awkward(10), 2)).toMatchObject({ seconds: 60, secondsByPath: 70 });
  });

  test('follows delays', () => {
    const late = { late: { s: 1, needs: ['long0'], delayMs: 20_000, weight: 1 } };
    const run = learned({ ...awkward(10), ...late }, 2);
    expect(run.seconds).toBeLessThan(run.secondsByPath);
  });

  test.each([
    ['without history', { ...several(5, 'a', {}), b: { needs: ['a4'] } }],
    ['when the order is already the best', several(6, 'a', { s: 10 })],
    ['for a run too short to pay for it', awkward(0.01)],
    [
      'for a gain that is lost in the run',
      { ...awkward(1), last: { s: 900, needs: Object.keys(awkward(1)) } },
    ],
    ['for a very large graph', { ...awkward(100), ...several(1000, 'tiny', { s: 0.01 }) }],
  ])('changes nothing %s', (_, specs) => {
    expect(learned(specs, 2).keptPathOrder).toBe(true);
  });

  test('never overrides a priority', () => {
    const specs = { ...awkward(10), ...several(2, 'long', { s: 30, priority: 1 }) };
    expect(learned(specs, 2)).toMatchObject({ first: ['long0', 'long1'], seconds: 70 });
  });

  test('is repeatable, and never worse than longest path first', () => {
    const spec = fc.record({
      s: fc.integer({ min: 1, max: 60 }),
      parents: fc.array(fc.nat(), { maxLength: 3 }),
      cores: fc.constantFrom(undefined, 0, 0.3, 1, 5),
      weight: fc.constantFrom(undefined, undefined, undefined, 2, 9),
      priority: fc.constantFrom(undefined, undefined, undefined, 1),
      delayMs: fc.constantFrom(0, 0, 0, 5000),
      locks: fc.constantFrom([], [], [], ['db']),
    });
    let improved = 0;
    const property = fc.property(
      fc.array(spec, { minLength: 8, maxLength: 30 }),
      fc.constantFrom(2, 3, 'auto'),
      (list, slots) => {
        const needsOf = (parents, n) =>
          n === 0 ? [] : [...new Set(parents.map((parent) => `t${parent % n}`))];
        const specs = Object.fromEntries(
          list.map((one, n) => [`t${n}`, { ...one, needs: needsOf(one.parents, n) }]),
        );
        const run = learned(specs, slots);
        expect(learned(specs, slots).starts).toEqual(run.starts);
        if (run.keptPathOrder) return;
        expect(run.seconds).toBeLessThan(run.secondsByPath);
        improved++;
      },
    );
    fc.assert(property, { seed: 1, numRuns: 150 });
    expect(improved).toBeGreaterThan(10);
  });
});
