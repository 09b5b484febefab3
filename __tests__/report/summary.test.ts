import { renderSummary } from '../../src/report/summary/summary';
import { diagrams, FAILED, failuresOf, NO_TEXTS, NOT_STARTED, report, scheduled, task } from './support';

const render = (tasks, texts = {}, fields = {}) =>
  renderSummary(report(tasks, fields), { ...NO_TEXTS, ...texts }).replaceAll('\u00a0', ' ');
const shownOf = (tail) =>
  /^(`+)text\n([^]*)\n\1$/m.exec(render([task('a', FAILED)], { failures: failuresOf([['a', tail]]) }))[2];

const pipeline = (build) =>
  scheduled(
    [
      task('install', { durationMs: 8200 }),
      task('build', { needs: ['install'], durationMs: 12_400, ...build }),
      task('lint', { name: 'Check style', needs: ['install'], durationMs: 5100 }),
      task('test', { needs: ['build', 'install'], durationMs: 9300 }),
    ],
    1,
  );

test('a passing run', () => {
  expect(render(pipeline({}), {}, { slots: 1, notices: ['Everything runs.'] })).toMatchSnapshot();
});

test('a failing run', () => {
  const links = [{ place: 'a.ts:3', url: 'https://github.com/o/r/blob/abc/a.ts#L3' }];
  const failures = new Map([
    ['build', { excerpt: 'error in a.ts\n\n1 error', links, rerun: 'dagrun run build' }],
  ]);
  const summaries = new Map([['lint', '**3** warnings\n']]);
  expect(render(pipeline(FAILED), { failures, summaries })).toMatchSnapshot();
});

test('sections with nothing to say are left out', () => {
  expect(render([task('a')])).toBe(`## ✅ ci: passed

✅ 1 passed\\
⏱️ **1s** for 1s of task time

### Tasks by level

| Level | Task | Status | Time |
| :-- | :-- | :-- | --: |
| 1 | \`a\` | ✅ passed | 1s |
`);
  expect(render([], {}, { result: 'cancelled' })).toBe('## 🚫 ci: cancelled\n\nThere was nothing to run.\n');
});

test.each([
  [{ flaky: true, attempts: 3 }, '| 🔁 flaky | 1s | 3 attempts |'],
  [{ ...FAILED, tolerated: true }, '| ⚠️ failed (allowed) | 1s | exit code 1 |'],
  [{ readyAfterMs: 200 }, '| ✅ passed | 200ms | service, up for 1s |'],
  [{ status: 'cached', durationMs: 5, cache: { savedMs: 9000 } }, '| 💾 cached | 5ms | saved 9s |'],
  [{ cache: { miss: 'src/a.ts changed' } }, '| ✅ passed | 1s | cache miss: src/a.ts changed |'],
  [{ ...NOT_STARTED, excused: 'skip', reason: 'named in skip' }, '| 💤 not run | named in skip |'],
  [{ startMs: 500, queuedMs: 500 }, '| ✅ passed | 1s | waited 500ms |'],
])('the row of a task with %j', (fields, row) =>
  expect(render([task('a', fields)])).toContain(`| 1 | \`a\` ${row}\n`),
);

test('cache hits and the time they saved', () => {
  const hit = { status: 'cached', cache: { savedMs: 45_000 } };
  expect(
    render([task('a', hit), task('b', hit), task('c', { cache: { miss: 'no entry' } }), task('d')]),
  ).toContain('💾 2 cache hits, 1 miss, 1m 30s of task time saved');
});

test('stream edges differ from needs, and show lines and batches', () => {
  const summary = render([
    task('list', { stream: { linesOut: 1200 } }),
    task('check', { level: 2, stdin: ['list'], stream: { linesIn: 1200, batches: 60 } }),
  ]);
  expect(summary).toContain('t0 -.->|"1,200 lines"| t1');
  expect(summary).toContain('t1("✅ check<br>1s · 60 batches")');
  expect(summary).toContain('| ⇢ stream from `list` | 1,200 lines in · 60 batches |');
});

test('the error log tells cancelled from skipped, and puts allowed failures last', () => {
  const summary = render([
    task('audit', { ...FAILED, tolerated: true }),
    task('a', { ...FAILED, attempts: 2 }),
    task('b', { status: 'cancelled', blockedBy: 'a' }),
    task('c', { ...NOT_STARTED, blockedBy: 'a' }),
  ]);
  expect(summary).toContain(`#### ❌ \`a\`

**Why:** exit code 1 · ran for 1s · 2 attempts

**Cancelled because of it:** \`b\`\\
**Skipped because of it:** \`c\`

#### ⚠️ \`audit\`
`);
});

test('package tasks fold into a row and a box for each family', () => {
  const packages = Array.from({ length: 200 }, (_, i) => `p${i}`);
  const miss = (i) => ({ cache: { miss: i < 199 ? 'lockfile changed' : 'a.ts changed' } });
  const summary = render(
    scheduled([
      ...packages.map((p, i) => task(`${p}#build`, { family: 'build', ...miss(i), ...(i === 7 && FAILED) })),
      ...packages.map((p) => task(`${p}#test`, { family: 'test', needs: [`${p}#build`] })),
    ]),
  );
  expect(summary)
    .toContain(`| 1 | \`build\` ×200 | ❌ 1 failed<br>✅ 199 passed | 3m 20s |  | ❌ \`p7#build\` |
| 2 | \`test\` ×200 | ⏭️ 1 skipped<br>✅ 199 passed | 3m 19s | \`build\` ×200 |  |

<details><summary>All 400 tasks</summary>`);
  expect(summary).toContain('| lockfile changed | `build` ×199 |\n| a.ts changed | `p199#build` |');
  expect(diagrams(summary)[0].match(/^ {2}t\d.*/gm)).toEqual([
    '  t0("build ×200<br>❌ 1 failed<br>✅ 199 passed"):::failed',
    '  t1("test ×200<br>⏭️ 1 skipped<br>✅ 199 passed"):::skipped',
    '  t0 --> t1',
  ]);
});

test('many plain tasks fold into a row for each level', () => {
  const tasks = Array.from({ length: 60 }, (_, i) => task(`t${i}`, { needs: i < 2 ? [] : ['t0'] }));
  expect(render(scheduled(tasks))).toContain(`| 1 | \`t0\`, \`t1\` | ✅ 2 passed | 2s |  |
| 2 | \`t2\`, \`t3\`, \`t4\`, \`t5\` and 54 more | ✅ 58 passed | 58s | \`t0\` |`);
});

describe('output stays as the runner can mask it', () => {
  test('nothing is escaped', () => {
    const output = 'a|b <script> &amp; \\* ```\n````\n  $x$ @me';
    expect(shownOf(output)).toBe(output);
  });

  test('a huge line is cut between words, or left out', () => {
    expect(shownOf(`first\n${'s3cr3t-t0ken '.repeat(9000)}\n${'x'.repeat(90_000)}\nlast`)).toMatch(
      /^first\n(s3cr3t-t0ken )+…\n…\nlast$/,
    );
  });

  test('a reason that quotes the task is never escaped', () => {
    const summary = render([task('a', { ...FAILED, reason: 'cannot read pa|ss_w*rd' })]);
    expect(summary.match(/pa\S+/g).filter((word) => word.includes('|'))).toEqual(['pa|ss_w*rd`']);
  });
});
