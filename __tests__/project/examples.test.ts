import fs from 'node:fs';
import path from 'node:path';
import { Project, ROOT } from '../support/project';

const EXAMPLES = path.join(ROOT, 'examples');
const graphs = fs.readdirSync(EXAMPLES).filter((file) => file.endsWith('.yml'));

/** Runs an example as the README does: from the top of a clone, with nothing installed. */
async function runExample(file, args = [], options = {}) {
  const project = new Project();
  fs.cpSync(EXAMPLES, project.path('examples'), { recursive: true });
  return { project, ...(await project.run(['-f', `examples/${file}`, ...args], options)) };
}

const statuses = ({ report }) => Object.fromEntries(report.tasks.map((task) => [task.id, task.status]));
// From the log, since quick tasks share a millisecond in the report.
const passOrder = ({ stdout }) => stdout.match(/(?<=^✓ )\S+(?= \()/gm);

// What an example's comments promise, beyond passing.
const promises = {
  'levels.yml': ({ report, summary }) => {
    const levels = [];
    for (const task of report.tasks) (levels[task.level - 1] ??= []).push(Number(task.id));
    expect(levels.map((ids) => ids.sort((a, b) => a - b))).toEqual([
      [1, 6],
      [2, 3, 9, 10],
      [4, 5, 11, 12],
      [7, 13, 14],
      [8],
    ]);
    expect(summary).toContain('部署服务');
  },
  'streams.yml': ({ project }) => {
    const sums = [11, 12, 13, 14, 15, 1101, 1102, 1103, 1104, 1105];
    const numbers = (file) =>
      project
        .lines(file)
        .map(Number)
        .sort((a, b) => a - b);
    expect([numbers('out1.txt'), numbers('out2.txt')]).toEqual([sums, sums]);
    expect([project.lines('out1.txt'), project.lines('out2.txt')]).toEqual([
      expect.arrayContaining(['00011']),
      expect.arrayContaining(['0xb']),
    ]);
  },
  'batches.yml': ({ tasks }) =>
    expect(tasks.lint.stream).toEqual({ linesIn: graphs.length, batches: Math.ceil(graphs.length / 4) }),
  'values.yml': ({ stdout }) =>
    expect(stdout).toContain('Version 1.4.0 (beta). Fixes "quotes" and $(brackets)'),
  'conditions.yml': (run) =>
    expect(statuses(run)).toMatchObject({ docs: 'skipped', diagnose: 'skipped', 'clean-up': 'success' }),
  'for-each.yml': ({ tasks }) => expect(Object.keys(tasks)).toContain('check/examples/workflows/service.yml'),
  'retry.yml': ({ tasks }) => expect(tasks.download).toMatchObject({ attempts: 3, flaky: true }),
  'watchdog.yml': ({ tasks }) => expect(tasks.watchdog).toMatchObject({ status: 'cancelled', startMs: null }),
  'service.yml': ({ stdout }) =>
    expect(stdout.match(/Got \S+/g).sort()).toEqual(['Got /orders', 'Got /users']),
  'matrix.yml': ({ tasks }) =>
    expect(Object.keys(tasks).filter((id) => id.startsWith('test/'))).toEqual([
      'test/postgres/en',
      'test/postgres/zh',
      'test/sqlite/en',
      'test/mysql/en',
    ]),
  'groups.yml': ({ tasks, stdout }) => {
    expect(tasks.step3.level).toBe(tasks.step1.level);
    expect(tasks.step2.level).toBeGreaterThan(tasks.step1.level);
    expect(tasks.step4.level).toBeGreaterThan(tasks.step2.level);
    expect(stdout).toContain('Step 2 of preview');
  },
};

test.each([...new Set([...graphs, ...Object.keys(promises)])])(
  '%s passes and does what it says',
  async (file) => {
    const run = await runExample(file);
    expect(run).toMatchObject({ code: 0, stderr: '' });
    promises[file]?.(run);
  },
);

test('priorities.yml runs as 3, 6, 2, 4, 1, 5 on one slot', async () => {
  expect(passOrder(await runExample('priorities.yml', ['-j', '1']))).toEqual(['3', '6', '2', '4', '1', '5']);
});

test('conditions.yml runs its hooks after a failure', async () => {
  const run = await runExample('conditions.yml', [], { env: { BREAK: '1' } });
  expect(run.code).toBe(1);
  expect(statuses(run)).toMatchObject({ test: 'failure', diagnose: 'success', 'clean-up': 'success' });
});

test.each(['dagrun.yml', ...graphs.map((file) => `examples/${file}`)])(
  '%s points editors to the schema',
  (name) => {
    const file = path.join(ROOT, name);
    const schema = /^# yaml-language-server: \$schema=(.+)$/m.exec(fs.readFileSync(file, 'utf8'))?.[1] ?? '';
    expect(path.resolve(path.dirname(file), schema)).toBe(path.join(ROOT, 'schema.json'));
  },
);

test("dagrun's own graph is valid", async () => {
  const { code, stdout } = await new Project().cli(['plan', '-f', path.join(ROOT, 'dagrun.yml')]);
  expect(code).toBe(0);
  expect(stdout).toContain('eslint');
});
