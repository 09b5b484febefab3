import * as fc from 'fast-check';
import { mergeReports } from '../../src/report/merge';
import { renderTrace } from '../../src/report/trace';
import { NOT_STARTED, report, task } from './support';

const eventsOf = (run) => JSON.parse(renderTrace(run)).traceEvents;

test('a task that ran is one complete event, in microseconds', () => {
  const run = report([task('a', { startMs: 2.5 }), task('b', NOT_STARTED)], { criticalPath: ['a'] });
  expect(eventsOf(run)).toMatchObject([
    { ph: 'M', name: 'process_name', pid: 1, args: { name: 'ci' } },
    { ph: 'M', name: 'thread_name', pid: 1, tid: 1 },
    {
      ph: 'X',
      name: 'a',
      pid: 1,
      tid: 1,
      ts: 2500,
      dur: 1_000_000,
      args: { status: 'success', critical: true },
    },
  ]);
});

test('there are as many lanes as tasks ran at once, and none overlap on one', async () => {
  await fc.assert(
    fc.property(
      fc.array(fc.tuple(fc.nat(30), fc.integer({ min: 1, max: 10 })), { minLength: 1 }),
      (spans) => {
        const tasks = spans.map(([startMs, durationMs], i) => task(`t${i}`, { startMs, durationMs }));
        const slices = eventsOf(report(tasks)).filter(({ ph }) => ph === 'X');
        const running = slices.map((at) => slices.filter(({ ts, dur }) => ts <= at.ts && at.ts < ts + dur));
        expect(slices).toHaveLength(tasks.length);
        for (const together of running)
          expect(new Set(together.map(({ tid }) => tid)).size).toBe(together.length);
        expect(new Set(slices.map(({ tid }) => tid)).size).toBe(
          Math.max(...running.map(({ length }) => length)),
        );
      },
    ),
    { seed: 1 },
  );
});

test('each leg is a process, with its own copy of a repeated task', () => {
  const merged = mergeReports([report([task('install')]), report([task('install')])], { title: 'ci' });
  expect(eventsOf(merged).filter(({ ph }) => ph === 'X')).toMatchObject([{ pid: 1 }, { pid: 2 }]);
});
