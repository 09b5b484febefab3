// Tells the user what, if anything, keeps a graph from being split well.
import type { Graph } from '../graph/graph';
import type { Task } from '../graph/model';
import { quoted } from '../graph/wording';
import { maxBy, sum } from '../system/lists';
import type { Bundle } from './bundles';
import type { Costs } from './costs';

/** A bundle is worth a notice from this many times a leg's fair share. */
const OVERSIZE = 1.5;
const NEARLY_ALL = 0.9;

export function bottleneck(
  graph: Graph,
  owned: ReadonlyMap<Bundle, readonly Task[]>,
  costs: Costs,
  shards: number,
): string[] {
  const work = (tasks: readonly Task[]): number => sum(tasks, (task) => costs.workMs(task));
  const shareOf = (tasks: readonly Task[]): number => work(tasks) / work(graph.tasks);
  const amount = (tasks: readonly Task[]): string => `${Math.round(shareOf(tasks) * 100)}% of the work`;
  // A chain would take as long in any number of legs.
  const isWide = (tasks: readonly Task[], last: Task): boolean =>
    sum(tasks, (task) => costs.ownMs(task)) >= OVERSIZE * costs.pathMs(last);

  const [largest, own = []] = maxBy(owned, ([, tasks]) => work(tasks)) ?? [];
  const [last] = largest?.tasks ?? [];
  if (largest && last && shareOf(own) > OVERSIZE / shards) {
    if (largest.constraint !== undefined) return [`${largest.constraint} keeps ${amount(own)} in one leg.`];
    if (!isWide(own, last)) return [];
    return [
      `${quoted(last.id)} needs ${amount(own)}, which keeps that in one leg. To split it, add ${quoted(`!${last.id}`)} to "targets", and run the task in a later job.`,
    ];
  }

  const latest = maxBy(
    [...owned.keys()].flatMap(({ tasks }) => tasks),
    (task) => costs.pathMs(task),
  );
  const needed = [...graph.withAncestors(latest ? [latest.id] : [])].map((id) => graph.get(id));
  if (!latest || !(shareOf(needed) > NEARLY_ALL) || !isWide(needed, latest)) return [];
  return [
    `${quoted(latest.id)} needs ${amount(needed)}, and other tasks need much of it too. Each of their legs repeats it. Leave them out of "targets" with "!" and run them in a later job, or cache what they need in an earlier one.`,
  ];
}
