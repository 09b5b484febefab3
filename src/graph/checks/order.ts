// Tasks that can never start, because of what they wait for.
import type { Graph } from '../graph';
import { spanOf } from '../schema/definitions';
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

/** A task that waits for the one that cancels it never starts, and being cancelled does not fail the run. */
export function checkCancels(nodes: readonly TaskNode[], graph: Graph, source: Source): void {
  for (const { id, definition, cancels } of nodes) {
    // With a status function, a task can still run when the other one is skipped.
    const later = cancels.filter(
      (other) => graph.level(other.id) > graph.level(id) && !graph.get(other.id).condition?.checksStatus,
    );
    // The dependents of a service, and the readers of a stream, start before it ends.
    if (later.length === 0 || definition.spec.service) continue;
    const waiting = graph.withDescendants(
      graph
        .children(id)
        .filter(({ needs }) => needs.includes(id))
        .map((child) => child.id),
    );
    const stuck = later.find((other) => waiting.has(other.id))?.definition.id.text;
    if (stuck === undefined) continue;
    source.report(
      spanOf(definition, 'cancels'),
      `${quoted(stuck)} can never run: it waits for ${quoted(definition.id.text)}, which cancels it on ending.`,
    );
  }
}
