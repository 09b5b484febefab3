// Runs of dagrun's command line that also tell which tasks ran, and how its own process fared.
import fs from 'node:fs';
import path from 'node:path';
import { cli, run, temporaryFolder, writeFiles } from './support.mjs';

const PROBE = path.join(import.meta.dirname, 'probe.cjs');

/** Gives `ms`, and the ids of the tasks that `ran` and of those that were `cached`. */
export async function runDagrun(cwd, args = [], env = {}) {
  const report = path.join(temporaryFolder(), 'report.json');
  const { ms, output } = await run(cli(cwd, [...args, '--report', report], env));
  const { tasks } = JSON.parse(fs.readFileSync(report, 'utf8'));
  const having = (status) => tasks.filter((task) => task.status === status).map(({ id }) => id);
  return { ms, output, ran: having('success'), cached: having('cached') };
}

/** As `runDagrun`, and the longest stall of the main thread, `stallMs`, and the peak resident size, `peakMb`. */
export async function probeDagrun(cwd, args, env) {
  const file = path.join(temporaryFolder(), 'probe.json');
  const probe = { NODE_OPTIONS: `--require ${JSON.stringify(PROBE)}`, BENCH_PROBE_FILE: file };
  const result = await runDagrun(cwd, args, { ...env, ...probe });
  return { ...result, ...JSON.parse(fs.readFileSync(file, 'utf8')) };
}

/** Throws unless that many tasks ran, since the time would be that of other work. */
export function expectRuns(count, result) {
  if (result.ran.length === count) return result;
  throw new Error(`${result.ran.length} tasks ran, not ${count}:\n${result.output().slice(-2000)}`);
}

/** Where it cannot observe, dagrun falls back to wide keys. Only an observed task ignores an unread file. */
export async function warnUnlessObserved() {
  const cwd = temporaryFolder({ 'dagrun.yml': { check: { run: 'true', cache: true } }, unread: 'before' });
  await runDagrun(cwd);
  const { cached } = await runDagrun(writeFiles(cwd, { unread: 'after the edit' }));
  if (cached.length === 0) console.log('\n**dagrun cannot observe here, so no figure below is observed.**');
}
