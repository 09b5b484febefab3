import { formatDuration, plural } from '../../src/system/format';

test.each([
  [0, '0ms'],
  [999.4, '999ms'],
  [999.5, '1s'],
  [12_340, '12.3s'],
  [59_949, '59.9s'],
  [59_950, '1m'],
  [125_000, '2m 5s'],
  [3_599_600, '1h'],
  [4_800_000, '1h 20m'],
])('%d ms is %s', (ms, text) => expect(formatDuration(ms)).toBe(text));

test('plural', () => {
  expect([plural(1, 'task'), plural(0, 'task'), plural(1_234_567, 'batch')]).toEqual([
    '1 task',
    '0 tasks',
    '1,234,567 batches',
  ]);
});
