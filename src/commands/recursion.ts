// A task may call dagrun, but a run that would start that very task again would never end.
import { createHash } from 'node:crypto';
import { type Selection, tasksThatMayRun } from '../graph/select';
import { ConfigError } from '../system/errors';
import { realPathOf } from '../system/files';
import type { Variables } from '../system/variables';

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
