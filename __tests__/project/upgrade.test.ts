// dagrun 0.2.2 wrote these files, on Linux x64, in one run of the graph beside them. Later releases must open them whole.
import fs from 'node:fs';
import path from 'node:path';
import { Project } from '../support/project';

const project = new Project();
fs.cpSync(path.join(__dirname, 'written-by-0.2.2'), project.dir, { recursive: true });
const stored = JSON.parse(project.read('report.json'));
const withState = { env: { DAGRUN_DIR: project.path('state') } };

test('its report merges with every field, and is shown as before', async () => {
  const { code } = await project.cli(['report', 'report.json', '--report=all.json', '--summary=all.md']);
  const { legs, tasks } = JSON.parse(project.read('all.json'));
  expect([code, legs]).toMatchObject([1, [stored]]);
  expect(tasks.flatMap(({ cause }) => cause?.type ?? []).sort()).toEqual(['cancelled-by', 'timeout']);
  expect(project.read('all.md')).toContain('**Why:** timed out after 300ms');
});

test("its journal gives every task's state", async () => {
  const lines = (await project.cli(['status'], withState)).stdout.trimEnd().split('\n');
  expect(lines[0]).toContain(`${stored.startedAt}: failure`);
  expect(lines.slice(1).map((line) => line.split(/[ ,]+/, 2))).toEqual(
    stored.tasks.map(({ id, status }) => [id, status]),
  );
});

// The name of a history holds the system.
const onItsSystem = process.platform === 'linux' && process.arch === 'x64' ? test : test.skip;

onItsSystem('its history is found, and gives the plan its times', async () => {
  const { stdout } = await project.cli(['plan'], withState);
  for (const id of ['build', 'list', 'batches', 'test/1']) {
    const { durationMs } = stored.tasks.find((task) => task.id === id);
    expect(stdout).toMatch(new RegExp(`^  ${id} +≈${durationMs}ms`, 'm'));
  }
});
