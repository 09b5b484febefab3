// A selection that holds only `on-demand` tasks would pass without doing anything.
import type { Loaded } from '../graph/load';
import { isJoin } from '../graph/model';
import { listSome } from '../system/format';
import type { Settings } from './settings';

/** What to tell the user, if no selected task can wake the others and neither `skip` nor `affected` is why. */
export function dormantProblem(
  { graph, whole, skipped }: Loaded,
  { affected }: Settings,
): string | undefined {
  const scripts = graph.tasks.filter((task) => !isJoin(task));
  if (scripts.length === 0 || scripts.some(({ onDemand }) => !onDemand) || skipped.size > 0) return undefined;
  const packagesLeftOut = whole.tasks.some((task) => task.package !== undefined && !graph.has(task.id));
  if (affected !== false && packagesLeftOut) return undefined;
  const ids = listSome(scripts, 5, ({ id }) => id);
  return `Nothing runs: every task is on-demand, and no task with a script needs one (${ids}). Name the tasks to run as targets, or take on-demand off them.`;
}
