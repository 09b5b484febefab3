import { parentNodes, type TaskNode } from '../expand/node';
import { findCycles } from '../digraph';
import type { Source } from '../parse/source';
import { quoted } from '../wording';

/** Reports each cycle, and says whether there was none. */
export function checkCycles(nodes: readonly TaskNode[], source: Source): boolean {
  const found = findCycles(nodes, parentNodes);
  for (const cycle of found) {
    const [first, second] = cycle;
    if (!first || !second) continue;
    const at = (first.needs.get(second) ?? first.stdin.get(second))?.at;
    const reads = cycle.some((node, index) => cycle[index - 1]?.stdin.has(node));
    const verb = reads ? 'needs or reads' : 'needs';
    if (first === second)
      source.report(at, `${quoted(first.id)} ${reads ? 'reads' : 'needs'} itself: ${path(cycle)}.`);
    else
      source.report(
        at,
        `These tasks form a cycle, in which each ${verb} the next: ${path(cycle)}.${packageAdvice(cycle)}`,
      );
  }
  return found.length === 0;
}

function path(cycle: readonly TaskNode[]): string {
  const ids = cycle.map(({ id }) => id);
  return (
    ids.length > 40 ? [...ids.slice(0, 20), `… ${ids.length - 30} more …`, ...ids.slice(-10)] : ids
  ).join(' → ');
}

function packageAdvice(cycle: readonly TaskNode[]): string {
  const acrossPackages = cycle.every((node) => node.package && node.family === cycle[0]?.family);
  return acrossPackages
    ? ' Remove one of the dependencies between their packages, or make it a dev dependency.'
    : '';
}
