import { estimateRun } from '../../../src/schedule/forecast/simulate';
import { TimeLeft } from '../../../src/schedule/forecast/time-left';
import { GB, learned, measured, SERVICE, several } from '../support';

describe("plan's estimate", () => {
  const estimate = (specs, concurrency, skipped) => {
    const { graph, timings } = measured(specs);
    return estimateRun(graph, timings, concurrency, { cores: 2, memory: 16 * GB }, skipped);
  };

  test('is absent until a task has been measured', () => {
    expect(estimate({ a: {} }, 2)).toBeUndefined();
  });

  test.each([
    ['slots', several(6, 't', { s: 10 }), 2, [10, 2, 30]],
    ['cores', several(6, 't', { s: 10, cores: 1 }), 'auto', [10, 4, 30]],
    ['memory', several(3, 't', { s: 10, peak: 9 * GB }), 4, [10, 4, 30]],
    ['a lock, which no machine eases', several(3, 't', { s: 10, locks: ['db'] }), 4, [30, 4, 30]],
    ['a stream', { a: { s: 10 }, b: { s: 11, stdin: ['a'] } }, 1, [11, 1, 11]],
    [
      'a service',
      { db: { s: 2, service: SERVICE }, t: { s: 5, needs: ['db'], delayMs: 1000 } },
      1,
      [8, 1, 8],
    ],
  ])('allows for %s', (_, specs, concurrency, [shortest, slots, onSlots]) => {
    expect(estimate(specs, concurrency)).toEqual({
      shortestMs: shortest * 1000,
      slots,
      onSlotsMs: onSlots * 1000,
    });
  });

  test('leaves out skipped tasks', () => {
    expect(estimate({ a: { s: 10 }, b: { s: 1, needs: ['a'] } }, 2, new Set(['a'])).onSlotsMs).toBe(1000);
  });
});

describe('the time left', () => {
  /** Events are `[seconds, type, id, untilSeconds]`. Gives the seconds left at `now`. */
  function left(specs, events, now) {
    const timeLeft = new TimeLeft(learned(specs, 2).policy);
    for (const [at, type, id, until] of events) {
      timeLeft.onEvent({ type: `task-${type}`, id, atMs: at * 1000, untilMs: until * 1000 });
    }
    const ms = timeLeft.at(now * 1000);
    return ms && ms / 1000;
  }
  const chain = { a: { s: 10 }, b: { s: 20, needs: ['a'] } };
  const started = [0, 'started', 'a'];

  test.each([
    ['counts down along the longest path', chain, [started], 4, 26],
    ['stands still while a task is overdue', chain, [started], 15, 20],
    ['drops when a task is cached', chain, [[0, 'finished', 'a']], 0, 20],
    ['starts over with a retry', chain, [started, [8, 'retrying', 'a'], [8, 'started', 'a']], 9, 29],
    [
      'is the work left, when slots are the limit',
      { a: { s: 10 }, ...several(5, 't', { s: 10 }) },
      [started, [0, 'started', 't0']],
      4,
      26,
    ],
    ['allows for a lock', several(3, 't', { s: 10, locks: ['db'] }), [[0, 'started', 't0']], 4, 26],
    ['counts down a delay', { a: { s: 10, delayMs: 5000 } }, [[0, 'delayed', 'a', 5]], 2, 13],
    [
      'ignores a watchdog',
      { a: { s: 10, cancels: ['dog'] }, dog: { delayMs: 600_000 } },
      [started, [0, 'delayed', 'dog', 600]],
      4,
      6,
    ],
    [
      'is done with a service once it is ready',
      { ...chain, a: { s: 10, service: SERVICE } },
      [started, [1, 'ready', 'a']],
      1,
      20,
    ],
    [
      'lasts as long as the slowest task of a stream',
      { a: { s: 1 }, b: { s: 10, stdin: ['a'] } },
      [started, [0, 'started', 'b'], [1, 'finished', 'a']],
      4,
      6,
    ],
    ['is unknown without history', { a: {} }, [started], 0, undefined],
    ['is unknown once the run has outlasted its history', { a: { s: 10 } }, [started], 11, undefined],
  ])('%s', (_, specs, events, now, seconds) => {
    expect(left(specs, events, now)).toBe(seconds);
  });
});
