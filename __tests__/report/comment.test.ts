import { renderComment } from '../../src/report/comment';
import { FAILED, report, task } from './support';

test('the whole comment', () => {
  const tasks = [
    task('install', { status: 'cached', durationMs: 20, cache: { savedMs: 8000 } }),
    task('build', { durationMs: 15_000, cache: { miss: 'a.ts changed' } }),
    task('lint', { durationMs: 2000 }),
    task('e2e', { ...FAILED, cause: { type: 'timeout' }, exitCode: null, durationMs: 30_000 }),
    task('test', { flaky: true, attempts: 2, durationMs: 9000 }),
  ];
  const usual = { durationMs: 10_000, spreadMs: 200, runs: 9 };
  const baseline = new Map(tasks.map(({ id }) => [id, usual])).set('whole run', {
    ...usual,
    durationMs: 42_000,
  });
  expect(
    renderComment(report(tasks), { baseline, runUrl: 'https://github.com/o/r/actions/runs/7' }),
  ).toMatchSnapshot();
});

test('it holds no reason, notice or cause of a miss', () => {
  const tasks = [
    task('a', { ...FAILED, exitCode: 0, reason: 'cannot read the line hunter2', cache: { miss: 'hunter2' } }),
    task('b', {
      ...FAILED,
      reason: 'timed out in batch 2: hunter2',
      cause: { type: 'timeout', message: 'hunter2' },
    }),
  ];
  const comment = renderComment(report(tasks, { notices: ['hunter2'] }), { baseline: new Map() });
  expect(comment).toContain('| ❌ `a` | see the run | 1s |');
  expect(comment).not.toContain('hunter2');
});

test.each([
  ['within its spread', 15_000, { durationMs: 10_000, spreadMs: 2000, runs: 9 }, false],
  ['beyond its spread', 17_000, { durationMs: 10_000, spreadMs: 2000, runs: 9 }, true],
  ['that is a small share', 105_000, { durationMs: 100_000, spreadMs: 0, runs: 9 }, false],
  ['of a few milliseconds', 300, { durationMs: 50, spreadMs: 1, runs: 9 }, false],
  ['of a fifth, from one run', 12_000, { durationMs: 10_000, spreadMs: 0, runs: 1 }, false],
  ['of a half, from one run', 15_000, { durationMs: 10_000, spreadMs: 0, runs: 1 }, true],
])('a change %s', (_, durationMs, usual, shown) => {
  expect(renderComment(report([task('a', { durationMs })]), { baseline: new Map([['a', usual]]) })).toContain(
    `Against the base branch: ${shown ? '1 task slower' : 'no change beyond the usual noise'}.`,
  );
});

test('a changed task shows though it is not among the slowest', () => {
  const tasks = Array.from({ length: 9 }, (_, i) => task(`t${i}`, { durationMs: 2000 * (i + 1) }));
  const baseline = new Map([['t0', { durationMs: 1000, spreadMs: 0, runs: 5 }]]);
  expect(renderComment(report(tasks), { baseline }).match(/t\d/g)).toEqual([
    't8',
    't7',
    't6',
    't5',
    't4',
    't0',
  ]);
});
