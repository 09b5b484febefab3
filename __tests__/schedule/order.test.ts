import { play } from './rig';

const one = { slots: 1 };

test('priorities go first, then file order', () => {
  const specs = Object.fromEntries(
    [-1, 0, 1, 0, -1, 1].map((priority, index) => [`t${index + 1}`, { priority }]),
  );
  expect(play(specs, one).starts).toEqual(['t3', 't6', 't2', 't4', 't1', 't5']);
});

test('a written priority lifts what the task needs, and a default one does not', () => {
  expect(
    play({ other: {}, base: { priority: -1 }, top: { needs: ['base'], priority: 1 } }, one).starts,
  ).toEqual(['base', 'top', 'other']);
  expect(play({ base: { priority: -1 }, top: { needs: ['base'] }, other: {} }, one).starts).toEqual([
    'other',
    'base',
    'top',
  ]);
});

test('the longest remaining path goes first', () => {
  expect(
    play({ short: {}, a: {}, b: { needs: ['a'] }, c: { needs: ['b'] } }, one).starts.slice(0, 2),
  ).toEqual(['a', 'b']);
});

test('a chain goes straight on in its slot, unless a ready task outranks it', () => {
  expect(play({ lone: {}, a: {}, b: { needs: ['a'] } }, one).starts).toEqual(['a', 'b', 'lone']);
  expect(play({ a: {}, b: { needs: ['a'] }, x: {}, y: { needs: ['x'] } }, one).starts).toEqual([
    'a',
    'x',
    'y',
    'b',
  ]);
});

test('levels are no barrier', () => {
  const { startMs } = play({ slow: { ms: 100 }, a: {}, b: { needs: ['a'] } });
  expect(startMs.b).toEqual([10]);
});

test('a join takes no slot and no time', () => {
  const run = play({ a: {}, busy: { ms: 100 }, all: { run: undefined, needs: ['a'] } }, one);
  expect(run.starts).not.toContain('all');
  expect(run.endMs.all).toBe(run.endMs.a);
});

test('a chain of 15,000 tasks is run, and skipped, without a deep stack', () => {
  const chain = (first) =>
    Object.fromEntries(
      Array.from({ length: 15_000 }, (_, i) => [`t${i}`, i ? { needs: [`t${i - 1}`] } : first]),
    );
  expect(play(chain({})).starts).toHaveLength(15_000);
  expect(play(chain({ fails: 1 })).outcomes.t14999).toMatchObject({ status: 'skipped', blockedBy: 't0' });
});

describe('resources', () => {
  test('light tasks never starve a heavy one', () => {
    const { startMs } = play({ a: { ms: 5 }, heavy: { weight: 2 }, b: {}, c: {} });
    expect(startMs).toEqual({ a: [0], heavy: [5], b: [15], c: [15] });
  });

  test('a weight is capped at all the slots', () => {
    expect(play({ huge: { weight: 99 }, a: {} }).startMs).toEqual({ huge: [0], a: [10] });
  });

  test('tasks that exceed the memory together run apart, and one that exceeds it alone runs alone', () => {
    expect(play({ a: { memory: 60 }, b: { memory: 60 } }).startMs).toEqual({ a: [0], b: [10] });
    expect(play({ a: {}, giant: { memory: 500 }, b: {} }).startMs).toEqual({ a: [0], giant: [10], b: [20] });
  });

  test('a task that waits for a lock holds no slot', () => {
    expect(play({ a: { locks: ['db'] }, b: { locks: ['db'] }, c: {} }).startMs).toEqual({
      a: [0],
      c: [0],
      b: [10],
    });
  });

  test('a task with two locks is not starved by tasks that take them in turn', () => {
    const [x, y] = [{ locks: ['x'] }, { locks: ['y'] }];
    const specs = { x1: { ...x, ms: 5 }, y1: y, both: { locks: ['x', 'y'] }, x2: x, y2: y, x3: x, y3: y };
    expect(play(specs, { slots: 4 }).startMs.both).toEqual([10]);
  });

  test('max-parallel limits its members alone', () => {
    const limits = [{ name: 'm', size: 2 }];
    const { startMs } = play({ a: { limits }, b: { limits }, c: { limits }, other: {} }, { slots: 8 });
    expect(startMs).toEqual({ a: [0], b: [0], other: [0], c: [10] });
  });

  test('a task that takes no slot passes one that waits for a slot, but not one of higher priority', () => {
    expect(play({ a: {}, b: {}, idle: { light: true } }, one).startMs.idle).toEqual([0]);
    expect(play({ a: {}, b: {}, idle: { light: true, priority: -1 } }, one).startMs.idle).toEqual([10]);
  });
});
