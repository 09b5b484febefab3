// Stands for the computing that a generated compiler or test would do.

/** A statement that uses this much CPU time, however fast the machine is and however many share a core. */
export function computeFor(ms) {
  const used = 'Object.values(process.cpuUsage(start)).reduce((user, system) => user + system)';
  return `for (const start = process.cpuUsage(); ${used} < ${ms * 1000}; );`;
}
