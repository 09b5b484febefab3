// What observation adds to a report: races, and needs that nothing passed over.
import { mergeReports } from '../../src/report/merge';
import { readReport } from '../../src/report/read';
import { renderSummary } from '../../src/report/summary/summary';
import { unusedNeeds } from '../../src/report/unused-needs';
import { NO_TEXTS, NOT_STARTED, report, scheduled, task } from './support';

describe('unused needs', () => {
  const tasks = scheduled([
    task('install', { durationMs: 1000 }),
    task('lint', { needs: ['install'], durationMs: 4000 }),
    task('build', { needs: ['install'], durationMs: 1500 }),
    task('test', { needs: ['lint', 'build'], durationMs: 5000 }),
  ]);

  test('save the time until another chain is the longest', () => {
    expect(unusedNeeds(tasks, (_, need) => need === 'install')).toEqual([
      { task: 'test', need: 'lint', savesMs: 2500 },
    ]);
  });

  test('are none where something passed', () => expect(unusedNeeds(tasks, () => true)).toEqual([]));

  test('are found through a join, and a delay stays', () => {
    const joined = [
      task('a', { durationMs: 3000 }),
      task('all', { ...NOT_STARTED, status: 'success', needs: ['a'] }),
      task('b', { needs: ['all'], startMs: 3500, durationMs: 4000 }),
    ];
    expect(unusedNeeds(joined, () => false)).toEqual([{ task: 'b', need: 'all', savesMs: 3000 }]);
  });

  test('never lead to a service', () => {
    const served = scheduled([
      task('db', { readyAfterMs: 900, durationMs: 3000 }),
      task('migrate', { needs: ['db'] }),
      task('test', { needs: ['migrate'] }),
    ]);
    expect(unusedNeeds(served, () => false)).toEqual([]);
  });
});

test('races and unused needs are read, merged and shown', () => {
  const race = { kind: 'read-write', writer: 'gen', other: 'test', file: 'a|b.ts', advice: 'needs: [gen]' };
  const races = [race, { ...race, file: 'c.ts' }, { ...race, kind: 'write-write', file: 'out' }];
  const unused = [{ task: 'test', need: 'lint', savesMs: 2500 }];
  const leg = report([task('gen'), task('test')], { races, unusedNeeds: unused });
  const merged = mergeReports([readReport(JSON.stringify(leg), 'a.json'), leg], { title: 'ci' });
  expect(merged).toMatchObject({ races, unusedNeeds: unused });

  const summary = renderSummary(merged, NO_TEXTS);
  expect(summary).toContain(`### Races

- ⚠️ \`test\` reads \`a|b.ts\`, \`c.ts\`, which \`gen\` writes, and nothing puts them in order. Add to \`test\`: \`needs: [gen]\`
- ⚠️ \`test\` and \`gen\` both write \`out\`, and nothing`);
  expect(summary).toMatch(/`test` needs `lint`, but used no file or value of it\. .* 2\.5s\./);
  expect(() => readReport(JSON.stringify({ ...leg, races: [{}] }), 'a.json')).toThrow('races[0].kind');
});
