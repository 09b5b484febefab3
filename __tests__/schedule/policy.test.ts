import { GB, learned, SERVICE, several } from './support';

const atOnce = (spec, concurrency, machine) =>
  learned(several(100, 't', spec), concurrency, machine).first.length;

test.each([
  ['never measured', {}, [4, 4, 4, 16]],
  ['measured without CPU', { s: 9 }, [4, 4, 4, 16]],
  ['too short to measure', { s: 0.05, cores: 0 }, [4, 4, 4, 16]],
  ['waiting', { s: 9, cores: 0.02 }, [8, 8, 8, 32]],
  ['light', { s: 9, cores: 0.15 }, [7, 8, 8, 32]],
  ['half busy', { s: 9, cores: 0.5 }, [2, 4, 8, 32]],
  ['busy on one core', { s: 9, cores: 0.98 }, [1, 2, 4, 17]],
  ['busy on a core and a half', { s: 9, cores: 1.5 }, [1, 2, 3, 11]],
  ['busy on every core', { s: 9, cores: 40 }, [1, 2, 2, 2]],
  ['busy, with a written weight', { s: 9, cores: 40, weight: 1 }, [4, 4, 4, 16]],
  ['waiting, with a written weight', { s: 9, cores: 0, weight: 2 }, [2, 2, 2, 8]],
])('auto on 1, 2, 4 and 16 cores, with tasks that are %s', (_, spec, counts) => {
  expect([1, 2, 4, 16].map((cores) => atOnce(spec, 'auto', { cores }))).toEqual(counts);
});

test.each([0, 1, 8])('a fixed count stays fixed for tasks that use %d cores', (cores) => {
  expect(atOnce({ s: 9, cores }, 3)).toBe(3);
});

test('waiting tasks run beside busy ones, and the critical path keeps its core', () => {
  const busy = { s: 10, cores: 1 };
  const run = learned(
    {
      ...several(3, 'side', busy),
      ...several(6, 'wait', { s: 25, cores: 0 }),
      a: busy,
      b: { ...busy, needs: ['a'] },
      c: { ...busy, needs: ['b'] },
    },
    'auto',
  );
  expect(run.seconds).toBe(30);
  expect(run.starts).toMatchObject({ a: 0, b: 10, c: 20, wait5: 0, side0: 0, side1: 10, side2: 20 });
});

test('busy tasks leave a slot for a short step of the critical path', () => {
  const specs = {
    ...several(2, 'busy', { s: 20, cores: 1 }),
    wait: { s: 1, cores: 0 },
    short: { s: 0.1, cores: 1, needs: ['wait'] },
    deploy: { s: 30, cores: 0, needs: ['short'] },
  };
  expect(learned(specs, 'auto').starts.short).toBe(1);
});

test('streams and services keep a slot, however idle', () => {
  const idle = { s: 9, cores: 0 };
  const { policy } = learned(
    { from: idle, to: { ...idle, stdin: ['from'] }, db: { ...idle, service: SERVICE } },
    'auto',
  );
  expect(policy.forecast.graph.tasks.map((task) => policy.demand(task).slots)).toEqual([1, 1, 1]);
});

describe.each(['auto', 8])('memory, with concurrency %s', (concurrency) => {
  const machine = { cores: 8, memory: 16 * GB };

  test.each([
    ['a measured peak counts, with a margin', { peak: 4 * GB }, 3],
    ['also for a task that waits', { peak: 6 * GB, cores: 0 }, 2],
    ['a task too large for the machine runs alone', { peak: 20 * GB }, 1],
    ['what is written wins', { peak: 20 * GB, memory: 4 * GB }, 4],
  ])('%s', (_, spec, count) => {
    expect(atOnce({ s: 9, ...spec }, concurrency, machine)).toBe(count);
  });

  test('a new member of a family is taken to need what the others do', () => {
    const specs = { old: { s: 9, peak: 6 * GB, family: 'test' }, ...several(3, 'new', { family: 'test' }) };
    expect(learned(specs, concurrency, machine).first).toHaveLength(2);
  });

  test('a service and its dependent run, even if their peaks do not fit together', () => {
    const specs = {
      db: { s: 1, peak: 10 * GB, service: SERVICE },
      tests: { s: 2, peak: 10 * GB, needs: ['db'] },
    };
    expect(learned(specs, concurrency, machine).starts).toEqual({ db: 0, tests: 1 });
  });
});
