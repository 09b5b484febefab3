import { renderPlanMarkdown, renderPlanText } from '../../src/report/plan';

const plan = {
  title: 'ci',
  notices: ['Everything is affected.'],
  tasks: [
    {
      id: 'install',
      name: 'install',
      level: 1,
      needs: [],
      expectedMs: 8000,
      note: 'cached',
      spared: 'cached',
    },
    { id: 'list', name: 'list', level: 2, needs: ['install'] },
    { id: 'test', name: '测试', level: 2, needs: ['install'], expectedMs: 20_000 },
    { id: 'lint', name: 'lint', level: 3, needs: [], stdin: ['list'], expectedMs: 3000 },
  ],
  estimate: { shortestMs: 28_000, slots: 1, onSlotsMs: 31_000 },
  legs: [
    { shard: 1, tasks: ['install', 'test'], expectedMs: 28_000 },
    { shard: 2, tasks: ['install', 'list', 'lint'], expectedMs: 11_000 },
  ],
};

test('as Markdown', () => expect(renderPlanMarkdown(plan)).toMatchSnapshot());

test('as text', () => expect(renderPlanText(plan)).toMatchSnapshot());

test('with nothing to run', () => {
  const empty = { title: 'ci', notices: [], tasks: [], legs: [] };
  expect(renderPlanText(empty)).toBe('There is nothing to run.\n');
  expect(renderPlanMarkdown(empty)).toBe('## 📋 ci: plan\n\nThere is nothing to run.\n');
});

test('a name cannot colour the terminal or start a line', () => {
  const tasks = [{ id: 'a', name: '\u001b[31mx\ny', level: 1, needs: [] }];
  expect(renderPlanText({ title: 'ci', notices: [], tasks })).toBe(
    'Level 1\n  a  x y\n\n1 task in 1 level.\n',
  );
});

test('lists what a task was last seen to read and write', () => {
  const reads = ['src/a.ts', '```\n<b>.ts', ...Array.from({ length: 300 }, (_, index) => `lib/${index}.ts`)];
  const seen = { ...plan, files: [{ id: 'test', reads, writes: [] }] };
  const text = renderPlanText(seen);
  expect(text).toContain('test was last seen to read 302 files:\n  src/a.ts\n  ``` <b>.ts\n');
  expect(text).toContain('  lib/197.ts\n  And 102 more.\ntest was last seen to write 0 files.\n');
  const markdown = renderPlanMarkdown(seen);
  expect(markdown).toContain('### Files\n\n`test` was last seen to read 302 files.');
  expect(markdown).toContain('````text\nsrc/a.ts\n``` <b>.ts\n');
});
