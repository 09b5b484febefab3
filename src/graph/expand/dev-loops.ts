import { parentDrafts, type Draft } from './draft';
import { shortestPath, tangles, within } from '../loops';
import { listed } from '../wording';

export interface Cut {
  readonly task: string;
  readonly need: string;
}

/**
 * Packages often test themselves with their own dependents. Such a loop is cut between tasks and not between
 * packages, so that a `test` still waits for the `build` of every dev dependency.
 */
export function cutDevLoops(drafts: readonly Draft[]): Cut[] {
  return tangles(drafts, parentDrafts).flatMap((tangle) => {
    const devEdges = [...tangle].flatMap((from) =>
      [...from.needs]
        .filter(([to, { dev }]) => dev && tangle.has(to))
        .map(([to, edge]) => ({ from, to, edge })),
    );
    for (const { from, to } of devEdges) from.needs.delete(to);
    const cuts: Cut[] = [];
    for (const { from, to, edge } of devEdges) {
      if (to === from || shortestPath(to, (draft) => draft === from, within(tangle, parentDrafts))) {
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
