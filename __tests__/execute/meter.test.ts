import { Meter } from '../../src/execute/meter';
import { addUsage } from '../../src/execute/usage-sampler';

/** No process has this id, so only the figures given here count. */
const member = (cpuMs, memoryBytes) => ({ pid: -1, cpuMs, memoryBytes });

test('a reading is the highest total of the tree', () => {
  const meter = new Meter(0);
  meter.sample([member(100, 5), member(50, 7)], 200);
  meter.sample([member(300, 2)], 400);
  meter.end(450);
  expect(meter.reading).toMatchObject({ cpuMs: 300, peakMemoryBytes: 12 });
});

test('samples that missed most of a task do not make it look idle', () => {
  const meter = new Meter(0);
  meter.sample([member(10, 5)], 20);
  meter.end(900);
  const usage = {};
  addUsage(usage, meter.reading, undefined);
  expect(usage).toEqual({ peakMemoryBytes: 5 });
});

test("an attempt's commands add up, and CPU that samples missed waited like the rest", () => {
  const usage = {};
  addUsage(usage, { cpuMs: 100, waitRatio: 2, peakMemoryBytes: 9 }, 400);
  addUsage(usage, { cpuMs: 50, waitRatio: 1, peakMemoryBytes: 4 }, 5);
  expect(usage).toEqual({ cpuMs: 450, cpuWaitMs: 850, peakMemoryBytes: 9 });
});
