import { parentDrafts, type Draft } from '../expand/draft';
import { loops } from '../loops';
import type { Source } from '../parse/source';
import { quoted } from '../wording';

/** Reports each loop, and says whether there was none. */
export function checkCycles(drafts: readonly Draft[], source: Source): boolean {
  const found = loops(drafts, parentDrafts);
  for (const loop of found) {
    const [first, second] = loop;
    if (!first || !second) continue;
    const at = (first.needs.get(second) ?? first.stdin.get(second))?.at;
    const reads = loop.some((draft, index) => loop[index - 1]?.stdin.has(draft));
    const verb = reads ? 'needs or reads' : 'needs';
    if (first === second)
      source.report(at, `${quoted(first.id)} ${reads ? 'reads' : 'needs'} itself: ${path(loop)}.`);
    else
      source.report(
        at,
        `These tasks form a cycle, in which each ${verb} the next: ${path(loop)}.${packageAdvice(loop)}`,
      );
  }
  return found.length === 0;
}

function path(loop: readonly Draft[]): string {
  const ids = loop.map(({ id }) => id);
  return (
    ids.length > 40 ? [...ids.slice(0, 20), `… ${ids.length - 30} more …`, ...ids.slice(-10)] : ids
  ).join(' → ');
}

function packageAdvice(loop: readonly Draft[]): string {
  const acrossPackages = loop.every((draft) => draft.package && draft.family === loop[0]?.family);
  return acrossPackages
    ? ' Remove one of the dependencies between their packages, or make it a dev dependency.'
    : '';
}
