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

test.each([
  ['it read BUILD_HOST.', 'it read `BUILD_HOST`.'],
  [
    'A_B changed (also C_D, E_F), in the ancestor @a/b#c',
    '`A_B` changed (also `C_D`, `E_F`), in the ancestor `@a/b#c`',
  ],
  ['it wrote a file (a_b.ts): no', 'it wrote a file (`a_b.ts`): no'],
  ['(shop)/a_b.ts changed (also my_app/(shop))', '`(shop)/a_b.ts` changed (also `my_app/(shop)`)'],
])('the punctuation of a cause or a notice is outside its code: %s', (miss, shown) => {
  const summary = render([task('a', { cache: { miss } })], {}, { notices: [miss] });
  expect(summary).toContain(`cache miss: ${shown} |`);
  expect(summary).toContain(`ℹ️ ${shown}\n`);
});

test('a command with a line break is left to the log', () => {
  const failures = new Map([['a', { excerpt: '', links: [], rerun: "dagrun run a -- 'x\n\n# y'" }]]);
  expect(render([task('a', FAILED)], { failures })).not.toContain('dagrun run');
});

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

describe('a monorepo', () => {
  const hit = { status: 'cached', durationMs: 10, cache: { savedMs: 900 } };
  const build = (name, needs, fields) => task(`@acme/${name}#build`, { family: 'build', needs, ...fields });
  const many = (count, name, needs, fields) =>
    Array.from({ length: count }, (_, i) => build(`${name}${i}`, needs, fields));
  const summary = render(
    scheduled([
      task('install', { wokenBy: '@acme/acme-core#build' }),
      build('acme-core', ['install'], { ...FAILED, cache: { miss: 'a.ts changed' } }),
      ...many(31, 'lib', ['install'], hit),
      ...many(12, 'app', ['@acme/acme-core#build']),
      ...many(20, 'tool', ['@acme/lib0#build'], { durationMs: 100, cache: { miss: 'lockfile changed' } }),
    ]),
  );
  const bands = diagrams(summary)[0]
    .split('subgraph')
    .slice(1)
    .map((band) => [...band.matchAll(/\("(.*)"\)/g)].map(([, label]) => label.replaceAll('#35;', '#')));

  test('has a band for each level, which names failures and all they blocked, and folds the rest', () => {
    expect(bands.slice(0, 2)).toEqual([
      ['✅ install<br>1s<br>needed by core#build'],
      ['❌ core#build<br>1s<br>a.ts changed', '💾 +31 cached'],
    ]);
    expect(bands[2].filter((label) => /^⏭️ app\d+#build$/.test(label))).toHaveLength(12);
    expect(bands[2].at(-1)).toMatch(/^✅ \+\d+ passed$/);
    expect(summary).toContain('style t0x0 stroke-width:4px');
  });

  test('has a row for each level, and says why tasks ran', () => {
    expect(summary).toContain('| 2 | ❌ 1 failed: `core#build`<br>💾 31 cached | 1.3s |');
    expect(summary).toMatch(/\| lockfile changed \| `tool0#build`, .* and 14 more \|/);
    expect(summary).toContain('on demand, needed by `@acme/acme-core#build`');
  });

  test('has the same names and colours in its timeline', () => {
    expect(diagrams(summary)[1]).toMatch(/❌ core#35;build · 1s :crit, failed\d+,[^]*rect\[id\*=failed\]/);
  });

  test('keeps the scopes of packages that would look alike', () => {
    const tasks = ['@a/ui', '@b/ui', '@a/db'].map((name) => task(`${name}#test`, { family: 'test' }));
    expect(diagrams(render(tasks))[0].match(/(?<=✅ )[^#]+/g)).toEqual(['@a/ui', '@b/ui', 'db']);
  });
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
    const summary = render([task('a', { ...FAILED, reason: 'cannot read pa|ss_w*rd.' })]);
    expect(summary.match(/pa\S+/g).filter((word) => word.includes('|'))).toEqual(['pa|ss_w*rd.`']);
  });
});
