// Tells the user what, if anything, keeps a graph from being split well.
import type { Graph } from '../graph/graph';
import type { Task } from '../graph/model';
import { quoted } from '../graph/wording';
import { groupBy, maxBy, sum } from '../report/lists';
import type { Bundle } from './bundles';
import type { Costs } from './costs';

/** A bundle is worth a notice from this many times a leg's fair share. */
const OVERSIZE = 1.5;

export function bottleneck(graph: Graph, bundles: readonly Bundle[], costs: Costs, shards: number): string[] {
  const work = (tasks: readonly Task[]): number => sum(tasks, (task) => costs.workMs(task));
  const owners = ownersOf(graph, bundles);
  const owned = [...groupBy(graph.tasks, ({ id }) => owners.get(id))];
  const [bundle, tasks = []] = maxBy(owned, ([owner, own]) => (owner ? work(own) : 0)) ?? [];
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

/** By task, the only bundle that needs it, or null if several do. */
function ownersOf(graph: Graph, bundles: readonly Bundle[]): Map<string, Bundle | null> {
  const owners = new Map<string, Bundle | null>();
  const claim = (id: string, owner: Bundle | null | undefined): void => {
    if (owner !== undefined) owners.set(id, owners.has(id) && owners.get(id) !== owner ? null : owner);
  };
  for (const bundle of bundles) for (const { id } of bundle.tasks) claim(id, bundle);
  for (const { id } of graph.ordered.toReversed()) {
    for (const child of graph.children(id)) claim(id, owners.get(child.id));
  }
  return owners;
}
