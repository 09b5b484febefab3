import os from 'node:os';
import type { Machine } from './schedule/policy';

/** What this process may use: a cgroup's limits count. */
export const MACHINE: Machine = {
  cores: os.availableParallelism(),
  memory: Math.min(os.totalmem(), process.constrainedMemory() || Infinity),
};
