import * as fc from 'fast-check';
import { advise } from '../../src/report/summary/advice';
import { analyse, criticalPath } from '../../src/report/critical-path';
import { NOT_STARTED, report, scheduled, task } from './support';

const timed = (id, durationMs, needs = [], fields = {}) => task(id, { durationMs, needs, ...fields });

function facts(tasks) {
  const { path, pathMs, waitedMs, slackMs } = analyse(tasks);
  return { path: path.map(({ id }) => id), pathMs, waitedMs, slack: Object.fromEntries(slackMs) };
}

test('waiting for a slot is not part of the path', () => {
  const tasks = scheduled([timed('a', 100), timed('b', 300, ['a']), timed('c', 200, ['a'])], 1);
  expect(facts(tasks)).toEqual({
    path: ['a', 'b'],
    pathMs: 400,
    waitedMs: 200,
    slack: { a: 0, b: 0, c: 100 },
  });
});

test('a delay is part of it', () => {
  const tasks = [timed('long', 500), timed('late', 100, [], { startMs: 900 })];
  expect(facts(tasks)).toMatchObject({ path: ['late'], pathMs: 1000, waitedMs: 0 });
});

test('a service counts until it is ready', () => {
  const tasks = scheduled([timed('db', 950, [], { readyAfterMs: 100 }), timed('e2e', 800, ['db'])]);
  expect(facts(tasks)).toEqual({ path: ['db', 'e2e'], pathMs: 900, waitedMs: 0, slack: { db: 0, e2e: 0 } });
});

test('connected tasks overlap, and all wait for the needs of each', () => {
  const tasks = [
    timed('list', 300, [], { startMs: 200 }),
    timed('setup', 200),
    timed('count', 50, ['list'], { startMs: 500 }),
    timed('check', 400, ['setup'], { startMs: 200, stdin: ['list'] }),
  ];
  expect(facts(tasks)).toEqual({
    path: ['setup', 'list', 'check'],
    pathMs: 600,
    waitedMs: 0,
    slack: { list: 0, setup: 0, count: 50, check: 0 },
  });
});

test('a task that ran until another cancelled it is not on it', () => {
  const monitor = timed('monitor', 210, [], {
    status: 'cancelled',
    cause: { type: 'cancelled-by', task: 'test' },
  });
  expect(facts([timed('test', 200), monitor])).toMatchObject({ path: ['test'], slack: { test: 0 } });
});

test('it reaches through a task that never started', () => {
  const tasks = [
    timed('a', 100),
    task('b', { ...NOT_STARTED, needs: ['a'] }),
    timed('cleanup', 10, ['b'], { startMs: 100 }),
  ];
  expect(criticalPath(tasks)).toEqual(['a', 'cleanup']);
  expect(criticalPath([task('a', NOT_STARTED)])).toEqual([]);
});

test('the path is the run on unlimited slots, and a task can use its slack but no more', async () => {
  const graphs = fc
    .array(fc.tuple(fc.integer({ min: 1, max: 50 }), fc.array(fc.nat(), { maxLength: 3 })), { minLength: 1 })
    .map((specs) =>
      specs.map(([ms, picks], i) => timed(`t${i}`, ms, i ? picks.map((n) => `t${n % i}`) : [])),
    );
  const wallMs = (tasks, slots = tasks.length) => report(scheduled(tasks, slots)).durationMs;
  await fc.assert(
    fc.property(graphs, fc.integer({ min: 1, max: 3 }), (tasks, slots) => {
      const { path, pathMs, waitedMs, slackMs } = analyse(scheduled(tasks, slots));
      expect(pathMs).toBe(wallMs(tasks));
      expect(pathMs + waitedMs).toBe(wallMs(tasks, slots));
      expect(path.reduce((total, { durationMs }) => total + durationMs, 0)).toBe(pathMs);
      for (const [id, slack] of slackMs) {
        const longer = (ms) => tasks.map((t) => (t.id === id ? { ...t, durationMs: t.durationMs + ms } : t));
        expect([wallMs(longer(slack)), wallMs(longer(slack + 1))]).toEqual([pathMs, pathMs + 1]);
      }
    }),
    { seed: 1 },
  );
});

describe('advice', () => {
  const adviceOn = (tasks, slots = 4) => advise(report(tasks, { slots, cores: 2 }), analyse(tasks));

  test.each([
    ['busy cores', { cpuMs: 950 }, 2, 2, '💡 More cores could save up to 1s: the 2 cores were 95% busy.'],
    [
      'idle cores',
      { cpuMs: 100 },
      2,
      2,
      '💡 A higher `concurrency` could save up to 1s: the 2 cores were 10% busy.',
    ],
    ['no CPU times', {}, 2, 2, '💡 More cores, or a higher `concurrency`, could save up to 1s.'],
    [
      'free slots',
      {},
      1,
      4,
      '💡 Tasks waited while slots were free: easing `lock`, `weight`, `memory` or `max-parallel`, or a larger machine, could save up to 3s.',
    ],
    ['no waiting', {}, 4, 4, '💡 Shortening any one task would gain little.'],
    [
      'shared cores',
      { cpuMs: 500 },
      4,
      4,
      '💡 Shortening any one task would gain little. More cores may help too: the 2 cores were 100% busy.',
    ],
  ])('on four equal tasks with %s', (_, fields, used, slots, line) => {
    const tasks = ['a', 'b', 'c', 'd'].map((id) => timed(id, 1000, [], fields));
    expect(adviceOn(scheduled(tasks, used), slots)).toBe(line);
  });

  test('on busy tasks that auto held back, in a run that is idle otherwise', () => {
    const busy = ['a', 'b', 'c', 'd'].map((id) => timed(id, 1000, [], { cpuMs: 1000 }));
    const tasks = [...busy, timed('upload', 2000, ['a', 'b', 'c', 'd'], { cpuMs: 0 })];
    expect(adviceOn(scheduled(tasks, 2))).toBe(
      '💡 More cores could save up to 1s: tasks waited while the 2 cores had work.',
    );
  });

  test('names the slow stage of a stream, not the last', () => {
    const tasks = [
      timed('list', 100),
      timed('check', 900, [], { stdin: ['list'] }),
      timed('log', 150, [], { stdin: ['list'] }),
      timed('count', 910, [], { stdin: ['check'] }),
    ];
    expect(facts(tasks).slack).toEqual({ list: 0, check: 0, log: 760, count: 0 });
    expect(adviceOn(tasks)).toBe(
      '💡 A shorter `check`, or a faster reader of its output, would help most, by up to 800ms.',
    );
  });

  test('allows that batches may have waited for slots', () => {
    const tasks = [timed('list', 100), timed('check', 900, [], { stdin: ['list'], stream: { batches: 8 } })];
    expect(adviceOn(tasks, 1)).toBe(
      '💡 A shorter `check`, or more of its batches at once, would help most, by up to 800ms.',
    );
  });

  test.each([
    [2000, '💡 A shorter `test` would help most, by up to 7s.'],
    [8500, '💡 A shorter `install` would help most, by up to 3s.'],
  ])('allows for a task of %d ms beside the longest', (lintMs, line) => {
    const tasks = [
      timed('install', 3000),
      timed('test', 9000, ['install']),
      timed('lint', lintMs, ['install']),
    ];
    expect(adviceOn(scheduled(tasks))).toBe(line);
  });
});
