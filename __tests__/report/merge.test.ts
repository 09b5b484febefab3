import fs from 'node:fs';
import path from 'node:path';
import * as fc from 'fast-check';
import { ConfigError } from '../../src/system/errors';
import { renderComment } from '../../src/report/comment';
import { mergeReports } from '../../src/report/merge';
import { readReport } from '../../src/report/read';
import { renderSummary } from '../../src/report/summary/summary';
import { FAILED, NO_TEXTS, NOT_STARTED, report, scheduled, task } from './support';

const SKIP = { ...NOT_STARTED, excused: 'skip' };
const DORMANT = { ...NOT_STARTED, excused: 'on-demand' };
const merge = (reports, planned) => mergeReports(reports, { title: 'all', planned });
const legOf = (id, fields) =>
  report(scheduled([task('install'), task(id, { needs: ['install'], ...fields })]));
const planOf = (...ids) => ids.map((id, i) => ({ shard: i + 1, tasks: ['install', id] }));
const reasons = ({ tasks }) => Object.fromEntries(tasks.map(({ id, reason }) => [id, reason]));

describe('readReport', () => {
  // Users store reports, so every later release must open this file as it is.
  const stored = fs.readFileSync(path.join(__dirname, 'report-version-1.json'), 'utf8');

  test('a stored version 1 report opens, merges and renders', () => {
    const read = readReport(stored, 'r.json');
    expect(read).toMatchObject(JSON.parse(stored));
    expect(renderSummary(merge([read]), NO_TEXTS)).toContain('## ❌ all: failed');
  });

  test('so does a merge of two legs of three, as 0.2 wrote it', () => {
    const text = fs.readFileSync(path.join(__dirname, 'captured-merge.json'), 'utf8');
    const read = readReport(text, 'r.json');
    expect(read).toMatchObject(JSON.parse(text));
    expect(renderSummary(merge([read]), NO_TEXTS)).toContain('**No report came from leg 3.**');
  });

  test('a byte-order mark, CRLF and unknown fields change nothing', () => {
    const saved = `\ufeff${stored.replace('{', '{"later": 1,').replaceAll('\n', '\r\n')}`;
    expect(readReport(saved, 'r.json')).toMatchObject(JSON.parse(stored));
  });

  test.each([
    ['', 'it is empty'],
    [stored.slice(0, 200), 'it is not valid JSON, or was cut short'],
    ['null', 'it has no version number'],
    ['{"name": "a", "version": "1.0.0"}', 'it has no version number'],
    ['{"version": 1}', 'title is missing or not valid'],
    [
      JSON.stringify(report([task('a'), task('b', { status: 'ok' })])),
      'tasks[1].status is missing or not valid',
    ],
    [
      JSON.stringify(report([task('a', { cache: { savedMs: -1 } })])),
      'tasks[0].cache.savedMs is missing or not valid',
    ],
  ])('refusal %#', (text, why) => {
    expect(() => readReport(text, 'r.json')).toThrow(ConfigError);
    expect(() => readReport(text, 'r.json')).toThrow(`r.json is not a dagrun report: ${why}`);
  });

  test('a later version says what to do', () => {
    expect(() => readReport('{"version": 2}', 'r.json')).toThrow(
      'r.json is a report of version 2, and this dagrun reads version 1: use the release that wrote it, or a later one',
    );
  });
});

describe('mergeReports', () => {
  test('a repeated task appears once, as its worst run, in whatever order the reports come', async () => {
    const worstFirst = [
      FAILED,
      { ...FAILED, tolerated: true },
      { status: 'cancelled' },
      NOT_STARTED,
      { flaky: true },
      {},
      { status: 'cached' },
      DORMANT,
      SKIP,
    ];
    await fc.assert(
      fc.property(fc.shuffledSubarray([...worstFirst.keys()], { minLength: 1 }), (picks) => {
        const worst = Math.min(...picks);
        const merged = merge(picks.map((pick) => report([task('a', worstFirst[pick])])));
        expect(merged.tasks).toEqual([{ ...task('a', worstFirst[worst]), leg: picks.indexOf(worst) }]);
        expect(merged.result).toBe(worst === 0 ? 'failure' : 'success');
      }),
      { seed: 1 },
    );
  });

  test('a cancelled leg cancels the whole, unless another failed', () => {
    const cancelled = { ...legOf('a'), result: 'cancelled' };
    expect(merge([legOf('b'), cancelled]).result).toBe('cancelled');
    expect(merge([legOf('b', FAILED), cancelled]).result).toBe('failure');
  });

  test('reports are matched to their legs, and a job outside the plan is kept', () => {
    const merged = merge([legOf('b'), report([task('install')]), legOf('a')], planOf('a', 'b'));
    expect(merged.result).toBe('success');
    expect(merged.legs.map(({ shard, tasks }) => [shard, tasks.at(-1).id])).toEqual([
      [1, 'a'],
      [2, 'b'],
      [undefined, 'install'],
    ]);
  });

  test('a missing leg fails, and a first job that ran its prerequisites does not stand in for it', () => {
    const merged = merge([report([task('install')]), legOf('a')], planOf('a', 'b'));
    expect(merged).toMatchObject({ result: 'failure', missingShards: [2] });
    expect(reasons(merged)).toEqual({ install: '', a: '', b: 'planned for leg 2, which sent no report' });
    expect(renderSummary(merged, NO_TEXTS)).toContain('**Why:** planned for leg 2, which sent no report');
    expect(renderComment(merged, { baseline: new Map() })).toContain('**No report came from leg 2.**');
  });

  test('a missing leg fails even if others ran all of its tasks', () => {
    const planned = [
      { shard: 1, tasks: ['install'] },
      { shard: 2, tasks: ['install', 'a'] },
    ];
    expect(merge([legOf('a')], planned)).toMatchObject({ result: 'failure', missingShards: [1] });
  });

  test('a planned task counts if its leg skipped it by `if` or left it dormant, but not by `skip`', () => {
    const leg = report([task('if', NOT_STARTED), task('dormant', DORMANT), task('named', SKIP)]);
    const planned = { shard: 1, targets: 'x', tasks: ['if', 'dormant', 'named', 'absent'] };
    const merged = merge([{ ...leg, origin: { targets: 'x' } }], [planned]);
    const why = 'planned for leg 1, but no leg ran it';
    expect(merged.result).toBe('failure');
    expect(reasons(merged)).toEqual({ if: '', dormant: '', named: why, absent: why });
  });

  test('no legs and no reports pass, but planned legs and no reports fail', () => {
    expect(renderSummary(merge([], []), NO_TEXTS)).toBe('## ✅ all: passed\n\nThere was nothing to run.\n');
    expect(renderSummary(merge([], planOf('a', 'b')), NO_TEXTS)).toContain(
      '**No report came from legs 1, 2.**',
    );
  });

  test('times are those of the slowest leg, never of a mix of machines', () => {
    const slow = { ...legOf('b', { durationMs: 9000 }), criticalPath: ['install', 'b'] };
    const merged = merge(
      [report([task('install', { durationMs: 5000 }), task('a')]), slow],
      planOf('a', 'b'),
    );
    expect(merged).toMatchObject({ durationMs: 10_000, criticalPath: ['install', 'b'] });
    const summary = renderSummary(merged, NO_TEXTS);
    expect(summary).toContain('**10s** on the slowest of 2 legs, for 16s of task time');
    expect(summary).toContain(
      '### Timeline of the slowest: Leg 2\n\n**Critical path, 10s:** `install` → `b`',
    );
    expect(summary).toContain('The next slowest leg took 5s.');
    expect(summary).not.toContain('Slack');
  });

  test('an error says which leg has its output', () => {
    const merged = merge([legOf('a'), legOf('b', FAILED)], planOf('a', 'b'));
    expect(renderSummary(merged, NO_TEXTS)).toContain('**Why:** exit code 1 · ran for 1s · in leg 2\n');
  });

  test('a merged report can be stored and merged again, and stays failed', () => {
    const merged = merge([legOf('a')], planOf('a', 'b'));
    expect(merge([readReport(JSON.stringify(merged), 'r.json')])).toEqual(merged);
  });
});
