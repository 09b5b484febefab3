import { parentNodes, type TaskNode } from './node';
import { shortestPath, stronglyConnected, edgesWithin } from '../digraph';
import { listed } from '../wording';

interface Cut {
  readonly task: string;
  readonly need: string;
}

/**
 * A package often has one of its own dependents as a dev dependency, which makes a cycle. It is cut between tasks and
 * not between packages, so that a `test` still waits for the `build` of every dev dependency.
 */
export function cutDevCycles(nodes: readonly TaskNode[]): Cut[] {
  return stronglyConnected(nodes, parentNodes).flatMap((component) => {
    const devEdges = [...component].flatMap((from) =>
      [...from.needs]
        .filter(([to, { dev }]) => dev && component.has(to))
        .map(([to, edge]) => ({ from, to, edge })),
    );
    for (const { from, to } of devEdges) from.needs.delete(to);
    const cuts: Cut[] = [];
    for (const { from, to, edge } of devEdges) {
      if (to === from || shortestPath(to, (node) => node === from, edgesWithin(component, parentNodes))) {
        cuts.push({ task: from.id, need: to.id });
      } else from.needs.set(to, edge);
    }
    return cuts;
  });
}

export function cutsNotice(cuts: readonly Cut[]): string[] {
  const edges = cuts.map(({ task, need }) => `${task} does not wait for ${need}`);
  return edges.length === 0
    ? []
    : [`Packages depend on each other in a loop, which is cut at dev dependencies: ${listed(edges)}.`];
}
