// The top of the summary and of the comment. The title is the only user's text in it.
import { formatDuration, joinParts, listSome, plural } from '../system/format';
import { runsOf } from './merge';
import { sum } from '../system/lists';
import { blocks, LINE_BREAK, inlineName } from './markdown';
import type { Leg, Report, Result } from './model';
import { countsOf, workMs } from './outcome';

export const RESULTS: Readonly<Record<Result, { icon: string; words: string }>> = {
  success: { icon: '✅', words: 'passed' },
  failure: { icon: '❌', words: 'failed' },
  cancelled: { icon: '🚫', words: 'cancelled' },
};

export function titleOf({ title }: { readonly title: string }): string {
  return inlineName(title, 200) || 'dagrun';
}

export function taskMs(run: Leg): number {
  return sum(run.tasks, workMs);
}

export function header(report: Report, hashes: string): string {
  const { icon, words } = RESULTS[report.result];
  const counts = countsOf(report.tasks).map((count) => `${count.icon} ${count.text}`);
  return blocks(
    `${hashes} ${icon} ${titleOf(report)}: ${words}`,
    report.tasks.length === 0
      ? 'There was nothing to run.'
      : joinParts([joinParts(counts), times(report), cacheHits(report)], LINE_BREAK),
    missingLegs(report),
  );
}

function times(report: Report): string {
  const runs = runsOf(report);
  if (runs.length === 0) return '';
  const totalMs = sum(runs, taskMs);
  const ratio = totalMs / report.durationMs;
  return joinParts(
    [
      `⏱️ **${formatDuration(report.durationMs)}**`,
      runs.length > 1 && `on the slowest of ${plural(runs.length, 'leg')},`,
      `for ${formatDuration(totalMs)} of task time`,
      ratio >= 1.05 && ratio < Infinity && `(${ratio.toFixed(1)}×)`,
    ],
    ' ',
  );
}

function cacheHits({ tasks }: Report): string {
  const hits = tasks.filter(({ status }) => status === 'cached');
  const misses = tasks.filter(({ cache }) => cache?.miss !== undefined).length;
  if (hits.length + misses === 0) return '';
  const savedMs = sum(hits, ({ cache }) => cache?.savedMs ?? 0);
  return joinParts(
    [
      `💾 ${plural(hits.length, 'cache hit')}`,
      misses > 0 && plural(misses, 'miss'),
      savedMs > 0 && `${formatDuration(savedMs)} of task time saved`,
    ],
    ', ',
  );
}

function missingLegs({ missingShards = [] }: Report): string {
  if (missingShards.length === 0) return '';
  return `**No report came from ${missingShards.length === 1 ? 'leg' : 'legs'} ${listSome(missingShards, 20, String)}.**`;
}
