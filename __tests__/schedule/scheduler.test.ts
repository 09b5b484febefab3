import { ALWAYS, NEVER, ON_CANCEL, ON_FAILURE, play, SERVICE as service } from './rig';

describe('failure', () => {
  const specs = {
    bad: { fails: 1 },
    slow: { ms: 50 },
    child: { needs: ['bad'] },
    later: { needs: ['slow'] },
  };

  test('skips only the descendants', () => {
    const { statuses, outcomes } = play(specs);
    expect(statuses).toEqual({ bad: 'failure', child: 'skipped', slow: 'success', later: 'success' });
    expect(outcomes.child).toEqual({
      status: 'skipped',
      cause: { type: 'ancestor', task: 'bad', status: 'failure' },
      blockedBy: 'bad',
    });
  });

  test('with fail-fast, stops everything but the hooks', () => {
    const hooks = {
      clean: { needs: ['slow'], condition: ALWAYS },
      alarm: { needs: ['child'], condition: ON_FAILURE },
    };
    const run = play({ ...specs, ...hooks }, { failFast: true });
    expect(run.statuses).toEqual({
      bad: 'failure',
      child: 'skipped',
      slow: 'cancelled',
      later: 'cancelled',
      clean: 'success',
      alarm: 'success',
    });
    expect(run.endMs.slow).toBe(10);
  });

  test('with fail-fast, the freed slot starts nothing', () => {
    expect(play({ bad: { fails: 1 }, next: {} }, { slots: 1, failFast: true }).starts).toEqual(['bad']);
  });

  test('continue-on-error lets dependents run, and does not trip fail-fast', () => {
    const { statuses } = play({ ...specs, bad: { fails: 1, continueOnError: true } }, { failFast: true });
    expect(statuses).toEqual({ bad: 'failure', child: 'success', slow: 'success', later: 'success' });
  });

  test('reaches past a hook that passed', () => {
    const { statuses } = play({
      bad: { fails: 1 },
      hook: { needs: ['bad'], condition: ALWAYS },
      deploy: { needs: ['hook'] },
    });
    expect(statuses).toMatchObject({ hook: 'success', deploy: 'skipped' });
  });
});

test('a false condition skips the descendants, but is no failure', () => {
  const { statuses } = play({
    a: { condition: NEVER },
    b: { needs: ['a'] },
    c: { needs: ['b'], condition: ON_FAILURE },
  });
  expect(statuses).toEqual({ a: 'skipped', b: 'skipped', c: 'skipped' });
});

test('a task named in skip counts as passed', () => {
  const run = play({ a: { condition: NEVER }, b: { needs: ['a'] } }, { skip: ['a'] });
  expect(run.starts).toEqual(['b']);
  expect(run.outcomes.a.excused).toBe('skip');
});

test('cancellation runs the hooks, until the run is abandoned', () => {
  const hook = (condition, ms) => ({ needs: ['work'], condition, ms });
  const specs = {
    work: { ms: 99 },
    next: { needs: ['work'] },
    quick: hook(ON_CANCEL, 5),
    slow: hook(ALWAYS, 999),
    alarm: hook(ON_FAILURE, 5),
  };
  const { statuses, now } = play(specs, { cancelAt: 20 });
  expect(statuses).toEqual({
    work: 'cancelled',
    next: 'cancelled',
    quick: 'success',
    slow: 'cancelled',
    alarm: 'cancelled',
  });
  expect(now).toBe(120);
});

describe('timers', () => {
  test('retries back off, and hold no slot meanwhile', () => {
    const run = play(
      { flaky: { fails: 2, retry: { count: 2, delayMs: 100, backoff: 2 } }, other: {} },
      { slots: 1 },
    );
    expect(run.startMs).toEqual({ flaky: [0, 110, 320], other: [10] });
    expect(run.statuses.flaky).toBe('success');
  });

  test('a task fails once its retries are spent', () => {
    const run = play({ bad: { fails: 9, retry: { count: 1, delayMs: 0, backoff: 1 } } });
    expect([run.starts.length, run.statuses.bad]).toEqual([2, 'failure']);
  });

  test('a watchdog fires only if the tests outlast it', () => {
    const specs = (ms) => ({ tests: { ms, cancels: ['dog'] }, dog: { delayMs: 100, cancels: ['tests'] } });
    expect(play(specs(50))).toMatchObject({ now: 50, statuses: { tests: 'success', dog: 'cancelled' } });
    expect(play(specs(500))).toMatchObject({ now: 110, statuses: { tests: 'cancelled', dog: 'success' } });
  });

  test('a task that is skipped calls off its watchdog, but cancels no real work', () => {
    expect(play({ tests: { condition: NEVER, cancels: ['dog'] }, dog: { delayMs: 100 } }).now).toBe(0);
    expect(play({ tests: {}, dog: { condition: NEVER, cancels: ['tests'] } }).statuses.tests).toBe('success');
  });
});

describe('services', () => {
  test('hold no slot once ready, and end after their last descendant', () => {
    const run = play(
      { db: { service }, a: { needs: ['db'] }, b: { needs: ['a'] }, other: { priority: -1 } },
      { slots: 1 },
    );
    expect(run.endMs).toEqual({ a: 20, b: 30, db: 30, other: 40 });
    expect(run.statuses.db).toBe('success');
  });

  test('that die stop their descendants, but not the hooks', () => {
    const specs = {
      db: { service, diesAfter: 15 },
      a: { needs: ['db'] },
      b: { needs: ['a'] },
      c: { needs: ['b'] },
    };
    const run = play({ ...specs, logs: { needs: ['c'], condition: ON_FAILURE } });
    expect(run.statuses).toEqual({
      db: 'failure',
      a: 'success',
      b: 'cancelled',
      c: 'skipped',
      logs: 'success',
    });
    expect(run.outcomes.b.blockedBy).toBe('db');
  });

  test('that a descendant cancels leave the rest to run', () => {
    const run = play({ db: { service }, a: { needs: ['db'], cancels: ['db'] }, b: { needs: ['a'] } });
    expect([run.endMs.db, run.statuses.b]).toEqual([20, 'success']);
  });

  test('keep their lock and memory, and whoever waits for those holds nobody back', () => {
    for (const held of [{ locks: ['port'] }, { memory: 60 }]) {
      const specs = {
        db: { service, ...held },
        gate: { ms: 5 },
        rival: { ...held, needs: ['gate'], priority: 1 },
        user: { needs: ['db'] },
      };
      expect(play(specs).startMs).toMatchObject({ user: [10], rival: [20] });
    }
  });

  test('do not take a lock that their own work still needs', () => {
    const run = play({
      db: { service, locks: ['l'] },
      seed: { locks: ['l'] },
      tests: { needs: ['db', 'seed'] },
    });
    expect(run.starts).toEqual(['seed', 'db', 'tests']);
  });

  test('take turns when each holds a lock that the work of the other needs', () => {
    const run = play({
      s1: { service, locks: ['x'] },
      s2: { service, locks: ['y'] },
      t1: { needs: ['s1'], locks: ['y'] },
      t2: { needs: ['s2'], locks: ['x'] },
    });
    expect(run.starts).toEqual(['s1', 't1', 's2', 't2']);
  });

  test('let their own descendant run, even if the two exceed the memory', () => {
    const run = play({
      db: { service, memory: 60 },
      tests: { needs: ['db'], memory: 60 },
      dog: { delayMs: 999 },
    });
    expect(run.startMs.tests).toEqual([10]);
  });
});

describe('on demand', () => {
  const specs = (hit) => ({
    install: { onDemand: true },
    build: { needs: ['install'], hit: true },
    tests: { needs: ['build'], hit },
  });

  test('stays dormant while nothing has to run', () => {
    const run = play(specs(true));
    expect([run.starts, run.outcomes.install.excused]).toEqual([[], 'on-demand']);
  });

  test('runs first when a descendant has to, even behind a cached task', () => {
    const { startMs, wokenBy } = play(specs(false));
    expect(startMs).toEqual({ install: [0], tests: [10] });
    expect(wokenBy).toEqual({ install: 'tests' });
  });

  test('runs when its values are read', () => {
    const condition = { source: '', reads: ['install'], checksStatus: false, holds: () => true };
    expect(play({ ...specs(true), build: { needs: ['install'], hit: true, condition } }).starts).toEqual([
      'install',
    ]);
  });

  test('skips the task that woke it, if it fails', () => {
    const run = play({ ...specs(false), install: { onDemand: true, fails: 1 } });
    expect(run.outcomes.tests).toMatchObject({ status: 'skipped', blockedBy: 'install' });
  });
});

describe('streams', () => {
  test('start together in one slot, once all their needs are met', () => {
    const { startMs } = play(
      { gate: { ms: 30 }, source: {}, sink: { stdin: ['source'], needs: ['gate'] } },
      { slots: 1 },
    );
    expect(startMs).toEqual({ gate: [0], source: [30], sink: [30] });
  });

  test('pass no consumer of a producer that fails, even one that has exited', () => {
    const run = play({
      source: { fails: 1 },
      head: { stdin: ['source'], ms: 1 },
      sink: { stdin: ['head'], ms: 2 },
      after: { needs: ['sink'] },
    });
    expect(run.statuses).toEqual({
      source: 'failure',
      head: 'cancelled',
      sink: 'cancelled',
      after: 'skipped',
    });
  });

  test('fail the consumers of a failed producer that has continue-on-error, unless they have it too', () => {
    const specs = (continueOnError) => ({
      source: { fails: 1, continueOnError: true },
      head: { stdin: ['source'], ms: 1, continueOnError },
      sink: { stdin: ['head'], ms: 50, continueOnError },
      after: { needs: ['sink'] },
    });
    expect(play(specs(false)).statuses).toMatchObject({
      head: 'failure',
      sink: 'cancelled',
      after: 'skipped',
    });
    expect(play(specs(true)).statuses).toMatchObject({ head: 'failure', sink: 'failure', after: 'success' });
  });

  test('go on without a consumer that is skipped', () => {
    const run = play({
      source: {},
      off: { stdin: ['source'], condition: NEVER },
      below: { stdin: ['off'] },
      on: { stdin: ['source'] },
    });
    expect(run.starts).toEqual(['source', 'on']);
  });
});
