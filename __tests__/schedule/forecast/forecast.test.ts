import { Forecast } from '../../../src/schedule/forecast/forecast';
import { learned, measured, SERVICE, several } from '../support';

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
  const durations = ['member', 'other', 'join'].map((id) =>
    new Forecast(graph, timings).durationOf(graph.get(id)),
  );
  expect(durations).toEqual([60_000, 2000, 0]);
});
