import * as fc from 'fast-check';
import { LineCounter } from '../../src/stream/lines';
import { RateLimiter } from '../../src/stream/rate-limit';

test('lines are counted exactly, in any bytes', async () => {
  const bytes = fc.array(fc.constantFrom(0x0a, 0x0a, 0x00, 0x0b, 0x8a, 0xff), {
    maxLength: 300,
    size: 'max',
  });
  const property = fc.property(fc.array(bytes), (parts) => {
    const counter = new LineCounter();
    for (const part of parts) counter.add(Buffer.from(part));
    expect(counter.lines).toBe(
      Buffer.from(parts.flat())
        .toString('latin1')
        .match(/[^\n]*\n|[^\n]+/g)?.length ?? 0,
    );
  });
  await fc.assert(property, { seed: 1 });
});

test('a rate spreads turns evenly, and an idle spell earns no burst', () => {
  const limiter = new RateLimiter({ count: 5, perMs: 1000 });
  expect([0, 0, 200, 10_000, 10_000].map((nowMs) => limiter.reserve(nowMs))).toEqual([0, 200, 200, 0, 195]);
});
