import { measure, smooth } from '../../src/history/smooth';

const GB = 2 ** 30;

test('a task that was killed as it grew teaches its new peak, but not its time', () => {
  const history = new Map([['a', { durationMs: 9000, spreadMs: 0, runs: 5, cores: 1, peakMemoryBytes: GB }]]);
  const after = (peakMemoryBytes) => {
    const killed = {
      id: 'a',
      status: 'failure',
      startMs: 0,
      durationMs: 100,
      attempts: 1,
      cpuMs: 5,
      peakMemoryBytes,
    };
    return smooth(history, measure([killed], history)).get('a');
  };
  expect(after(7 * GB)).toMatchObject({ durationMs: 9000, cores: 1, peakMemoryBytes: 7 * GB });
  expect(after(GB / 2)).toEqual(history.get('a'));
});
