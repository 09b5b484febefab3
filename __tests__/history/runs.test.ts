// From real processes into the history, and from the history into the next run.
import fs from 'node:fs';
import os from 'node:os';
import { parseHistory, printHistory } from '../../src/history/file';
import { CLI, CLEAN_ENV, Project, start } from '../support/project';
import { several } from '../schedule/support';

const MB = 2 ** 20;
const onLinux = fs.existsSync('/proc/self/schedstat') ? test : test.skip;

const historyFile = (project) => `.dagrun/history/${fs.readdirSync(project.path('.dagrun/history'))[0]}`;
const historyOf = (project) => parseHistory(project.read(historyFile(project)));

/** A project that has run once, and whose history then says what `timings` does. */
async function withHistory(timings) {
  const project = new Project({
    'dagrun.yml': Object.fromEntries(Object.keys(timings).map((id) => [id, 'true'])),
  });
  const first = await firstWave(project, ['-j', '2']);
  const stored = Object.entries(timings).map(([id, timing]) => [id, { spreadMs: 0, runs: 1, ...timing }]);
  project.write({ [historyFile(project)]: printHistory(new Map(stored)) });
  return { project, first };
}

/** The tasks that started before any had finished. */
async function firstWave(project, args) {
  expect((await project.run(args)).code).toBe(0);
  const run = fs.readdirSync(project.path('.dagrun/runs')).sort().at(-1);
  const events = project.lines(`.dagrun/runs/${run}/events.jsonl`).map((line) => JSON.parse(line));
  const firstEnd = events.findIndex(({ type }) => type === 'task-finished');
  return events.slice(0, firstEnd).flatMap(({ type, id }) => (type === 'task-started' ? id : []));
}

test('on the second run, a long task that is listed last starts first, and plan knows the time', async () => {
  const { project, first } = await withHistory({
    ...several(6, 'short', { durationMs: 1000 }),
    long: { durationMs: 6000 },
  });
  expect(first).toEqual(['short0', 'short1']);
  expect((await project.cli(['plan', '-j', '2'])).stdout).toMatch(/About 6(\.0+)? ?s on 2 slots/);
  expect(await firstWave(project, ['-j', '2'])).toEqual(['long', 'short0']);
});

test('auto starts more waiting tasks than it has slots', async () => {
  const count = 2 * Math.max(4, os.availableParallelism());
  const { project } = await withHistory(several(count + 1, 'wait', { durationMs: 9000, cores: 0 }));
  expect(await firstWave(project, [])).toHaveLength(count);
});

test('tasks that together exceed the memory of the machine run apart', async () => {
  const { project } = await withHistory(
    several(2, 'big', { durationMs: 9000, peakMemoryBytes: os.totalmem() / 2 }),
  );
  expect(await firstWave(project, ['-j', '2'])).toEqual(['big0']);
});

/** Holds 100 MB, and works until it has had that much CPU time. */
const HOG = `
  const held = Buffer.alloc(100 * 2 ** 20, 1);
  while (process.cpuUsage().user < process.argv[2] * 1000) held.indexOf(2, -1e6);
`;

onLinux('the CPU and memory of a whole process tree reach the history', async () => {
  const project = new Project({
    'hog.js': HOG,
    'dagrun.yml': 'busy: node hog.js 800 & node hog.js 800; wait\nidle: sleep 1',
  });
  const { tasks } = await project.run();
  const history = historyOf(project);
  expect(tasks.busy.cpuMs).toBeGreaterThan(1500);
  expect(history.get('busy').cores).toBeGreaterThan(1);
  expect(history.get('busy').peakMemoryBytes).toBeGreaterThan(200 * MB);
  expect(history.get('idle').cores).toBeLessThan(0.1);
  expect(history.get('idle').peakMemoryBytes ?? 0).toBeLessThan(20 * MB);
});

onLinux('tasks that compete for one core are still known to need a core each', async () => {
  const project = new Project({ 'hog.js': HOG, 'dagrun.yml': several(4, 't', 'node hog.js 300') });
  const core = /^Cpus_allowed_list:\s*(\d+)/m.exec(fs.readFileSync('/proc/self/status', 'utf8'))[1];
  const { done } = start(['taskset', '-c', core, process.execPath, CLI], {
    cwd: project.dir,
    env: CLEAN_ENV,
  });
  expect((await done).code).toBe(0);
  // By CPU time alone, they would add up to one.
  expect([...historyOf(project).values()].reduce((sum, { cores }) => sum + cores, 0)).toBeGreaterThan(2);
});
