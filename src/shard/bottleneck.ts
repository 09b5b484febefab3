// Tells the user what, if anything, keeps a graph from being split well.
import type { Graph } from '../graph/graph';
import type { Task } from '../graph/model';
import { quoted } from '../graph/wording';
import { maxBy, sum } from '../report/lists';
import type { Bundle } from './bundles';
import type { Costs } from './costs';

/** A bundle is worth a notice from this many times a leg's fair share. */
const OVERSIZE = 1.5;

export function bottleneck(
  graph: Graph,
  owned: ReadonlyMap<Bundle, readonly Task[]>,
  costs: Costs,
  shards: number,
): string[] {
  const work = (tasks: readonly Task[]): number => sum(tasks, (task) => costs.workMs(task));
  const [bundle, tasks = []] = maxBy(owned, ([, own]) => work(own)) ?? [];
  const share = work(tasks) / work(graph.tasks);
  const [last] = bundle?.tasks ?? [];
  if (!bundle || !last || !(share > OVERSIZE / shards)) return [];

  const amount = `${Math.round(share * 100)}% of the work`;
  if (bundle.tie !== undefined) return [`${bundle.tie} keeps ${amount} in one leg.`];
  // A chain would take as long in any number of legs.
  if (sum(tasks, (task) => costs.ownMs(task)) < OVERSIZE * costs.pathMs(last)) return [];
  return [
    `${quoted(last.id)} needs ${amount}, which keeps that in one leg. To split it, add ${quoted(`!${last.id}`)} to "targets", and run the task in a later job.`,
  ];
}
