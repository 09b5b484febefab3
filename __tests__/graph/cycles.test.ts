import * as fc from 'fast-check';
import { mistakes } from './support';

const edges = fc.array(fc.tuple(fc.nat(7), fc.nat(7)), { maxLength: 10 });
const IDS = [0, 1, 2, 3, 4, 5, 6, 7];
const targets = (list, id) => list.filter(([from]) => from === id).map(([, to]) => to);
const graphOf = (needs, stdin = []) =>
  IDS.map((id) => `${id}: { run: x, needs: [${targets(needs, id)}], stdin: [${targets(stdin, id)}] }`).join(
    '\n',
  );

function reachable(list, start) {
  const found = new Set(targets(list, start));
  for (const id of found) for (const next of targets(list, id)) found.add(next);
  return found;
}

test('every loop that is printed is real, and every tangle has one', async () => {
  const property = fc.property(edges, async (needs) => {
    const loops = (await mistakes(graphOf(needs))).map((message) =>
      /\d( → \d)+/.exec(message)[0].split(' → ').map(Number),
    );
    for (const loop of loops) {
      expect(loop.at(-1)).toBe(loop[0]);
      loop.slice(1).forEach((to, index) => expect(targets(needs, loop[index])).toContain(to));
    }
    const looping = IDS.filter((id) => reachable(needs, id).has(id));
    const shown = looping.filter((id) =>
      loops.some(([first]) => reachable(needs, id).has(first) && reachable(needs, first).has(id)),
    );
    expect(shown).toEqual(looping);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a graph with streams is accepted exactly when all of it can start', async () => {
  const few = fc.array(
    fc.tuple(fc.nat(7), fc.nat(7)).filter(([from, to]) => from > to),
    { maxLength: 5 },
  );
  const property = fc.property(few, few, async (needs, stdin) => {
    const connected = [...stdin, ...stdin.map(([from, to]) => [to, from])];
    const done = new Set();
    for (let round = 0; round < IDS.length; round++) {
      for (const id of IDS) {
        if (
          [id, ...reachable(connected, id)].every((member) =>
            targets(needs, member).every((need) => done.has(need)),
          )
        )
          done.add(id);
      }
    }
    expect((await mistakes(graphOf(needs, stdin))).length === 0).toBe(done.size === IDS.length);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a very long loop is shortened', async () => {
  const text = Array.from(
    { length: 20_000 },
    (_, index) => `${index}: { needs: ${(index + 1) % 20_000} }`,
  ).join('\n');
  expect(await mistakes(text)).toEqual([
    expect.stringMatching(/: 0 → 1 → .* → 19 → … 19971 more … → 19991 → .* → 19999 → 0\.$/),
  ]);
});
