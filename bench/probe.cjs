// Preloaded into dagrun. At exit, writes the main thread's longest stall and the process's peak memory.
const fs = require('node:fs');
const { isMainThread } = require('node:worker_threads');

const file = process.env.BENCH_PROBE_FILE;

/** A timer of our own, since `monitorEventLoopDelay` misses a stall before its first sample or after its last. */
function watch() {
  let last = performance.now();
  let stallMs = 0;
  const tick = () => {
    const now = performance.now();
    stallMs = Math.max(stallMs, now - last);
    last = now;
  };
  setInterval(tick, 5).unref();
  process.on('exit', () => {
    tick();
    const peakMb = (process.resourceUsage().maxRSS * 1024) / 1e6;
    fs.writeFileSync(file, JSON.stringify({ stallMs, peakMb }));
  });
}

if (isMainThread && file) {
  // Tasks must neither load this file nor have these variables in their keys.
  delete process.env.NODE_OPTIONS;
  delete process.env.BENCH_PROBE_FILE;
  // Loading the bundle is no stall: no task runs yet.
  process.nextTick(watch);
}
