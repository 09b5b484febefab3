import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { CacheServer } from '../support/cache-server';
import { Project, temporaryFolder } from '../support/project';

const HISTORY = 'dagrun-history-';
const warningsOf = ({ stdout }) => stdout.match(/^::(warning|error).*/gm) ?? [];

test.concurrent.each(['v1', 'v2'])('%s: a job stores its timings silently', async (protocol) => {
  const server = await CacheServer.start(protocol);
  const temp = temporaryFolder();
  const first = await new Project().action(
    { tasks: 'a: "true"' },
    { env: { ...server.env(), RUNNER_TEMP: temp } },
  );
  expect(first).toMatchObject({ code: 0, stderr: '' });
  // The first line masks the token, which a task may ask for.
  expect(first.stdout.replace(/^::add-mask::.*\n/, '')).not.toMatch(/cache|\btar\b|::debug|::add-mask/i);
  expect(fs.readdirSync(temp).filter((name) => name.includes('transfers'))).toEqual([]);
  expect(server.count('reserve', HISTORY)).toBe(1);
});

test.concurrent('a job that failed or is read-only stores none', async () => {
  const server = await CacheServer.start();
  await new Project().action({ tasks: 'a: exit 1' }, { env: server.env({ pullRequest: 1 }) });
  await new Project().action({ tasks: 'b: "true"', cache: 'read-only' }, { env: server.env() });
  expect(server.count('reserve', HISTORY)).toBe(0);
});

test.concurrent("a pull request's plan is balanced by the report of an earlier run on main", async () => {
  const server = await CacheServer.start();
  const project = new Project('{ a: "true", b: "true", c: "true", d: "true" }');
  const sameRun = { GITHUB_RUN_ID: '100' };
  const { report } = await project.action({}, { env: { ...server.env({ job: 'leg' }), ...sameRun } });
  for (const task of report.tasks) task.durationMs = task.id === 'c' ? 90_000 : 20_000;
  project.write({ 'leg.json': report });
  await project.action(
    { mode: 'report', reports: 'leg.json' },
    { env: { ...server.env({ job: 'report' }), ...sameRun } },
  );
  const plan = await project.action(
    { mode: 'plan', shards: '2', concurrency: '1' },
    { env: server.env({ job: 'plan', pullRequest: 1 }) },
  );
  expect(JSON.parse(plan.outputs.matrix).include.map(({ targets }) => targets)).toContain('c');
  expect(server.count('reserve', HISTORY)).toBe(2);
});

test.concurrent('a 429 is one warning, and the run passes', async () => {
  const server = await CacheServer.start();
  server.fail(429);
  const result = await new Project().action({ tasks: 'a: "true"' }, { env: server.env({ pullRequest: 1 }) });
  expect(result.code).toBe(0);
  expect(warningsOf(result)).toEqual([expect.stringContaining('rate limit')]);
});

test.concurrent('tasks run while the service hangs, and the run can be cancelled', async () => {
  const server = await CacheServer.start();
  server.fail('hang');
  const project = new Project();
  const running = project.startAction(
    { tasks: '{ a: "true", b: { needs: a, run: touch up; sleep 600 } }' },
    { env: server.env() },
  );
  while (running.child.exitCode === null && !project.exists('up')) await sleep(20);
  // A repeated signal skips the seconds that a cancelled run gives the service.
  const signals = setInterval(() => running.child.kill('SIGINT'), 100);
  const result = await running.done.finally(() => clearInterval(signals));
  expect(result.outputs.result).toBe('cancelled');
  expect(project.exists('up')).toBe(true);
});
