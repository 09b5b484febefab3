import os from 'node:os';

export interface Machine {
  readonly cores: number;
  /** In bytes. */
  readonly memory: number;
}

/** What this process may use: a cgroup's limits count. */
export const MACHINE: Machine = {
  cores: os.availableParallelism(),
  memory: Math.min(os.totalmem(), process.constrainedMemory() || Infinity),
};
