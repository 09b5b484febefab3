import * as fc from 'fast-check';
import { renderComment } from '../../src/report/comment';
import { renderPlanMarkdown } from '../../src/report/plan';
import { renderSummary } from '../../src/report/summary/summary';
import { diagrams, FAILED, failuresOf, NO_TEXTS, report, scheduled, task } from './support';

const many = (count, make) => Array.from({ length: count }, (_, i) => make(i));

function expectWithinLimits(markdown) {
  expect(Buffer.byteLength(markdown)).toBeLessThan(1024 * 1024);
  for (const diagram of diagrams(markdown)) {
    expect(diagram.length).toBeLessThan(50_000);
    expect(diagram.split(/->|~~~/).length).toBeLessThan(500);
  }
  return markdown;
}

test('a thousand failures with long output are all named, before anything else', () => {
  const tasks = many(1000, (i) => task(`t${i}`, FAILED));
  const output = `${'错误：找不到模块 😀 '.repeat(40)}\n`.repeat(60);
  const texts = new Map(tasks.map(({ id }) => [id, output]));
  const summary = expectWithinLimits(
    renderSummary(report(tasks), { failures: failuresOf(texts), summaries: texts }),
  );
  const errors = summary.slice(summary.indexOf('### Errors'), summary.indexOf('### Tasks by level'));
  expect(new Set(errors.match(/`t\d+`/g)).size).toBe(1000);
  expect(errors).toContain('错误：找不到模块');
  expect(summary.slice(-100)).toMatch(/_What \d+ tasks wrote did not fit in the job summary\._\n$/);
});

test('a chain of 15,000 tasks keeps the row of its one failure', () => {
  const tasks = scheduled(
    many(15_000, (i) => task(`t${i}`, { needs: i ? [`t${i - 1}`] : [], ...(i === 14_999 && FAILED) })),
  );
  const summary = expectWithinLimits(renderSummary(report(tasks), NO_TEXTS));
  expect(summary).toContain('2,000 of the 15,000 tasks');
  expect(summary).toContain('| 15,000 | `t14999` | ❌');
  expect(summary).toContain('`t3` → 14,992 more → `t14996`');
  expectWithinLimits(renderPlanMarkdown({ title: 'ci', notices: [], tasks }));
});

test('a task with 5,000 needs names a few', () => {
  const roots = many(5000, (i) => task(`t${i}`));
  const tasks = scheduled([...roots, task('all', { ...FAILED, needs: roots.map(({ id }) => id) })]);
  expect(expectWithinLimits(renderSummary(report(tasks), NO_TEXTS))).toContain(
    ', `t8`, `t9` and 4,990 more |',
  );
});

test("a huge summary of one task is cut at a line's end, and leaves the others whole", () => {
  const summaries = new Map([
    ['a', `\`\`\`\n${'a whole line\n'.repeat(200_000)}\`\`\``],
    ['b', 'small'],
  ]);
  const summary = expectWithinLimits(
    renderSummary(report([task('a'), task('b')]), { ...NO_TEXTS, summaries }),
  );
  expect(summary.length).toBeGreaterThan(900_000);
  expect(summary.slice(-300)).toMatch(
    /\na whole line\n```\n[^]*_The rest did not fit[^]*### From `b`\n\nsmall\n$/,
  );
});

test('no mix of sizes passes a limit or loses the errors', async () => {
  const text = fc
    .tuple(
      fc.constantFrom('a', '构', '😀', '| ', '` a ', '<b>', '错误 \n', '```\n'),
      fc.constantFrom(1, 50, 3000),
    )
    .map(([piece, times]) => piece.repeat(times));
  const shape = fc.record({
    count: fc.constantFrom(1, 20, 50, 300),
    needs: fc.constantFrom(0, 1, 50),
    families: fc.constantFrom(0, 3, 50),
    failEvery: fc.constantFrom(1, 9),
    name: text,
    words: text,
    output: text,
  });
  await fc.assert(
    fc.property(shape, ({ count, needs, families, failEvery, name, words, output }) => {
      const id = (i) => `${name.slice(0, 150).toWellFormed()}${i}`;
      const tasks = many(count, (i) =>
        task(id(i), {
          name,
          level: needs ? i + 1 : 1,
          needs: many(Math.min(i, needs), (back) => id(i - back - 1)),
          family: families ? id(i % families) : undefined,
          cache: { miss: `${i} ${words}` },
          note: words,
          ...(i % failEvery === 0
            ? { ...FAILED, reason: words }
            : { blockedBy: id(i - (i % failEvery)), status: 'cancelled' }),
        }),
      );
      const run = report(tasks, { title: words, notices: many(30, () => words) });
      const texts = new Map(tasks.map(({ id }) => [id, output.repeat(5).split('\n', 60).join('\n')]));
      const legs = many(256, (shard) => ({ shard, tasks: tasks.slice(shard % 7, 9).map(({ id }) => id) }));

      expect(
        expectWithinLimits(renderSummary(run, { failures: failuresOf(texts), summaries: texts })),
      ).toContain('\n### Errors\n');
      expectWithinLimits(renderPlanMarkdown({ ...run, legs }));
      expect(renderComment(run, { baseline: new Map() }).length).toBeLessThan(60_000);
    }),
    { seed: 1, numRuns: 8 },
  );
});
