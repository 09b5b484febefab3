import * as fc from 'fast-check';
import { LONGEST_MS, parseDuration, parseRate, parseSize } from '../../src/graph/schema/units';

const SEEDED = { seed: 1, numRuns: 500 };

test.each([
  ['0', 0],
  ['500ms', 500],
  ['1.5s', 1500],
  ['1m30s', 90_000],
  ['1h 5m', 3_900_000],
  ['30 s', 30_000],
])('the duration %s', (text, ms) => {
  expect(parseDuration(text)).toBe(ms);
});

test.each(['', '10', 's', '-1s', '1m30', '5M', '1,5s', '1e3s', '1d', '577h'])('%j is no duration', (text) => {
  expect(parseDuration(text)).toBeUndefined();
});

test.each([
  ['3GB', 3 * 2 ** 30],
  ['512 MiB', 2 ** 29],
  ['1.5g', 1.5 * 2 ** 30],
  ['2Gi', 2 ** 31],
  ['10B', 10],
  ['512', undefined],
  ['0GB', undefined],
  ['1,5GB', undefined],
])('the size %s', (text, bytes) => {
  expect(parseSize(text)).toBe(bytes);
});

test.each([
  ['5/s', { count: 5, perMs: 1000 }],
  ['100 / m', { count: 100, perMs: 60_000 }],
  ['1/10s', { count: 1, perMs: 10_000 }],
  ['0.5/s', { count: 1, perMs: 2000 }],
  ['5', undefined],
  ['0/s', undefined],
  ['1/0s', undefined],
])('the rate %s', (text, rate) => {
  expect(parseRate(text)).toEqual(rate);
});

test('a duration is the sum of its parts', async () => {
  const property = fc.property(fc.nat(500), fc.nat(99), fc.nat(99), fc.nat(9999), (h, m, s, ms) => {
    expect(parseDuration(`${h}h${m}m${s}s${ms}ms`)).toBe(((h * 60 + m) * 60 + s) * 1000 + ms);
  });
  await fc.assert(property, SEEDED);
});

test('any text gives a usable number or nothing', async () => {
  const texts = fc.string({
    unit: fc.constantFrom(
      '0',
      '1',
      '9'.repeat(200),
      '.',
      ' ',
      '-',
      '/',
      'e',
      'ms',
      's',
      'm',
      'h',
      'G',
      'B',
      'i',
    ),
    maxLength: 5,
  });
  const property = fc.property(texts, (text) => {
    const [ms = 0, bytes = 1, { count, perMs } = { count: 1, perMs: 1 }] = [
      parseDuration(text),
      parseSize(text),
      parseRate(text),
    ];
    expect([ms, bytes, count].filter((each) => !Number.isSafeInteger(each))).toEqual([]);
    expect(ms >= 0 && ms <= LONGEST_MS && bytes > 0 && count > 0 && perMs > 0).toBe(true);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 2000 });
});
