import { mistakes } from './support';

const range = (count) => Array.from({ length: count }, (_, index) => index);
const matrix = (id, keys = '') =>
  `${id}: { run: x, ${keys} matrix: { a: [${range(100)}], b: [${range(100)}] } }`;
const nested = (count, wrap) =>
  range(count)
    .map((index) => `.${index + 1}: &a${index + 1} ${wrap(`*a${index}`)}`)
    .join('\n');

test.each([
  ['text', `a: ${'x'.repeat(8_000_000)}`, 'The graph is longer than the limit of 8,000,000 characters.'],
  [
    'aliases',
    `.0: &a0 x\n${nested(30, (alias) => `[${Array(10).fill(alias)}]`)}`,
    '7:38 Aliases repeat more than the limit of 1,000,000 values.',
  ],
  [
    'nesting',
    `a: ${'['.repeat(100)}${']'.repeat(100)}`,
    '1:68 This is nested deeper than the limit of 64 levels.',
  ],
  [
    'nesting through aliases',
    `.0: &a0 x\n${nested(100, (alias) => `[${alias}]`)}`,
    '65:12 This is nested deeper than the limit of 64 levels.',
  ],
  [
    'combinations',
    `a:\n  run: x\n  matrix: { ${range(40).map((key) => `k${key}: [0, 1]`)} }`,
    '3:11 This matrix has more than the limit of 10,000 combinations.',
  ],
  [
    'includes',
    `a:\n  run: x\n  matrix:\n    include: [${range(1001).map((value) => `{ v: ${value} }`)}]`,
    '4:14 "include" has more than the limit of 1,000 entries.',
  ],
  [
    'tasks',
    range(20)
      .map((index) => matrix(`m${index}`))
      .join('\n'),
    '11:1 The graph has more than the limit of 100,000 tasks.',
  ],
  [
    'edges',
    `${matrix('a')}\n${matrix('b', 'needs: a,')}`,
    '2:1 The graph has more than the limit of 2,000,000 edges. Between two large sets of tasks, put one task that only has "needs".',
  ],
  [
    'patterns',
    range(2001)
      .map((index) => `a${index}-: x\nb${index}: { needs: 'a${index}-*' }`)
      .join('\n'),
    'More than the limit of 2,000 different patterns hold a "*".',
  ],
])('too much: %s', async (_, text, message) => {
  expect(await mistakes(text)).toEqual([message]);
});

test('checking stops after a hundred mistakes', async () => {
  const found = await mistakes(
    range(500)
      .map((index) => `t${index}: { needs: missing }`)
      .join('\n'),
  );
  expect([found.length, found.at(-1)]).toEqual([101, 'Stopped after 100 mistakes.']);
});
