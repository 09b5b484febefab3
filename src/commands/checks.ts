// Runs that are refused although their graph is sound: one that would do nothing, and one that would never end.
import { createHash } from 'node:crypto';
import { isJoin } from '../graph/model';
import { type Selection, tasksThatMayRun } from '../graph/select';
import { ConfigError } from '../system/errors';
import { realPathOf } from '../system/files';
import { listSome } from '../system/format';
import type { Variables } from '../system/variables';
import type { Settings } from './settings';

/** What to tell the user, if no selected task can wake the others and neither `skip` nor `affected` is why. */
export function dormantProblem(
  { graph, whole, skipped }: Selection,
  { affected }: Settings,
): string | undefined {
  const scripts = graph.tasks.filter((task) => !isJoin(task));
  if (scripts.length === 0 || scripts.some(({ onDemand }) => !onDemand) || skipped.size > 0) return undefined;
  const packagesLeftOut = whole.tasks.some((task) => task.package !== undefined && !graph.has(task.id));
  if (affected !== false && packagesLeftOut) return undefined;
  const ids = listSome(scripts, 5, ({ id }) => id);
  return `Nothing runs: every task is on-demand, and no task with a script needs one (${ids}). Name the tasks to run as targets, or take on-demand off them.`;
}

/**
 * Throws if this run includes a task that it was itself started by. Otherwise gives the variable that lets a nested
 * run make the same check: one line for each run above it, with that run's graph and the task that started the next.
 */
export function checkRecursion(root: string, selection: Selection, env: Variables): Variables {
  const scripts = selection.whole.tasks.map(({ id, run }) => [id, run]);
  const graphId = createHash('sha256')
    .update(JSON.stringify([realPathOf(root), scripts]))
    .digest('hex')
    .slice(0, 16);
  const lines = env.DAGRUN_CALLERS ? `${env.DAGRUN_CALLERS} ${env.DAGRUN_TASK ?? ''}`.split('\n') : [];
  const callers = lines.map((line) => line.slice(graphId.length + 1));

  const running = tasksThatMayRun(selection);
  const first = callers.findIndex((id, index) => lines[index]?.startsWith(graphId) && running.has(id));
  if (first >= 0) {
    const loop = [...callers.slice(first), callers[first]].join(' → dagrun → ');
    throw new ConfigError(
      `A task calls dagrun for itself again: ${loop}. Make its script do the work itself.`,
    );
  }
  return { DAGRUN_CALLERS: [...lines, graphId].join('\n') };
}
