import { causeFromReason, describeCause } from '../../src/report/cause';

// The texts are those that 0.2 wrote.
test.each([
  ['exit code 3', { type: 'error', message: 'exit code 3' }],
  ['timed out after 5s', { type: 'timeout', message: 'timed out after 5s' }],
  ['flaky: passed after 2 attempts', { type: 'flaky', attempts: 2 }],
  ['restored from the cache', { type: 'cache-hit' }],
  ['named in skip, so it counts as passed', { type: 'skip' }],
  ['on demand, and nothing that needs it had to run', { type: 'dormant' }],
  ["its condition is false: env.A == 'b: c'", { type: 'condition', source: "env.A == 'b: c'" }],
  ['@a/b#build failed', { type: 'ancestor', task: '@a/b#build', status: 'failure' }],
  ['lint was skipped', { type: 'ancestor', task: 'lint', status: 'skipped' }],
  ['its input comes from ls, which was cancelled', { type: 'producer', task: 'ls', status: 'cancelled' }],
  ['cancelled by test/1', { type: 'cancelled-by', task: 'test/1' }],
  ['lint failed, and fail-fast is on', { type: 'fail-fast', task: 'lint' }],
  ['the run was cancelled', { type: 'run-cancelled' }],
  [
    'it waits for the lock "db", which a service holds until this task has run',
    { type: 'deadlock', lock: 'db' },
  ],
  ['planned for leg 2, but no leg ran it', { type: 'unreported', shard: 2, legReported: true }],
])('the reason "%s" and its cause give each other', (reason, cause) => {
  expect(causeFromReason(reason, 'failure', 2)).toEqual(cause);
  expect(describeCause(cause)).toBe(reason);
});
