// Selected tasks that would start no process in a single run either. No leg names them, since that would wake
// an on-demand task, and a leg of nothing else would waste a runner.
import type { Graph } from '../graph/graph';
import { isJoin } from '../graph/model';
import { quoted } from '../graph/wording';

interface Idle {
  /** By id, why the task does not run. */
  readonly reasons: ReadonlyMap<string, string>;
  /** Delayed tasks that an idle one cancels. In a leg, which lacks that one, they would go off. */
  readonly cancelledTimers: ReadonlySet<string>;
}

export function idleTasks(graph: Graph, skipped: ReadonlySet<string>): Idle {
  const reasons = new Map([...skipped].map((id) => [id, 'named in skip']));
  const cancelledTimers = new Set<string>();
  const mark = (id: string, reason: string): void => void reasons.set(id, reasons.get(id) ?? reason);

  for (let known = -1; known < cancelledTimers.size;) {
    known = cancelledTimers.size;
    for (const id of graph.withDescendants(cancelledTimers)) {
      if (!graph.get(id).condition?.checksStatus) mark(id, 'needs a task that is called off');
    }
    for (const id of dormantTasks(graph, reasons)) mark(id, 'on demand, and nothing needs it');
    // Even a task that does not run cancels its watchdogs.
    for (const id of reasons.keys()) {
      for (const other of graph.get(id).cancels) {
        if (graph.get(other).delayMs === 0 || reasons.has(other)) continue;
        cancelledTimers.add(other);
        mark(other, `called off by ${quoted(id)}, which does not run`);
      }
    }
  }
  return { reasons, cancelledTimers };
}

/** The on-demand tasks that nothing wakes, if the `spared` tasks do not have to run. */
export function dormantTasks(graph: Graph, spared: { has(id: string): boolean }): string[] {
  const onDemand = graph.tasks.filter((task) => task.onDemand).map(({ id }) => id);
  if (onDemand.length === 0) return [];
  const running = graph.tasks.filter((task) => !task.onDemand && !isJoin(task) && !spared.has(task.id));
  const awake = graph.withAncestors(running.map(({ id }) => id));
  return onDemand.filter((id) => !awake.has(id));
}
