// The smallest pieces that a graph can be split into without changing what it does.
import type { Graph } from '../graph/graph';
import { append } from '../system/lists';
import { parentsOf, type Task } from '../graph/model';
import { streamGroups } from '../graph/stream-groups';
import { quoted } from '../graph/wording';
import { groupBy } from '../system/lists';

/** Goes to one leg, with all that it needs. Only what it needs may be in other legs too. */
export interface Bundle {
  readonly tasks: readonly Task[];
  /** What holds it together, in words. Absent for a task by itself. */
  readonly tie?: string;
}

/** These tasks run in one leg only, and so does all that needs them. */
interface Tie {
  readonly tasks: readonly Task[];
  readonly words: string;
}

/**
 * In file order.
 * @param wanted the tasks that some leg must have
 * @param runs whether a task starts a process or ends another, in some leg
 */
export function bundlesOf(graph: Graph, wanted: readonly Task[], runs: (task: Task) => boolean): Bundle[] {
  const { present, cancellers } = withCancellers(graph, wanted, runs);
  const tasks = graph.tasks.filter(({ id }) => present.has(id));
  const childrenOf = (task: Task): Task[] => graph.children(task.id).filter(({ id }) => present.has(id));
  const active = tasks.filter(runs);

  const ties = [...poolTies(active), ...streamTies(active, childrenOf)];
  for (const [victim, others] of cancellers) {
    const bound = others.filter((other) => !canBeRepeatedAlone(other, childrenOf(other)));
    ties.push({ tasks: [victim, ...bound], words: `The cancelling of ${quoted(victim.id)}` });
  }

  const clusters = new Clusters();
  for (const { tasks: tied } of ties) clusters.unite(tied);
  for (const task of graph.ordered) if (clusters.has(task)) clusters.unite([task, ...childrenOf(task)]);
  for (const [victim, others] of cancellers)
    clusters.unite([victim, ...others.filter((other) => clusters.has(other))]);

  const members = new Map<Task, Task[]>();
  for (const task of tasks) {
    if (childrenOf(task).length > 0 && !clusters.has(task)) continue;
    for (const member of [task, ...(cancellers.get(task) ?? [])])
      append(members, clusters.leaderOf(task), member);
  }
  // The largest tie of a bundle comes last, and names it.
  ties.sort((a, b) => a.tasks.length - b.tasks.length);
  const words = new Map(
    ties.flatMap(({ tasks: [task], words }) => (task ? [[clusters.leaderOf(task), words]] : [])),
  );
  return [...members].map(([leader, own]) => ({ tasks: [...new Set(own)], tie: words.get(leader) }));
}

/** For each bundle, the tasks that no other bundle needs. */
export function ownTasks(graph: Graph, bundles: readonly Bundle[]): Map<Bundle, Task[]> {
  const owners = new Map<string, Bundle | 'shared'>();
  const claim = (id: string, owner: Bundle | 'shared' | undefined): void => {
    if (owner) owners.set(id, (owners.get(id) ?? owner) === owner ? owner : 'shared');
  };
  for (const bundle of bundles) for (const { id } of bundle.tasks) claim(id, bundle);
  const owned = new Map<Bundle, Task[]>();
  for (const task of graph.ordered.toReversed()) {
    for (const child of graph.children(task.id)) claim(task.id, owners.get(child.id));
    const owner = owners.get(task.id);
    if (typeof owner === 'object') append(owned, owner, task);
  }
  return owned;
}

/** A task is never without those that cancel it, or a watchdog would go off. */
export function withCancellers(
  graph: Graph,
  wanted: readonly Task[],
  runs: (task: Task) => boolean,
): { present: Set<string>; cancellers: Map<Task, Task[]> } {
  const all = new Map<string, Task[]>();
  for (const task of graph.tasks.filter(runs)) for (const id of task.cancels) append(all, id, task);

  const present = new Set(wanted.map(({ id }) => id));
  const cancellers = new Map<Task, Task[]>();
  for (const id of present) {
    const task = graph.get(id);
    const others = runs(task) ? all.get(id) : undefined;
    if (others) cancellers.set(task, others);
    for (const other of others ?? []) present.add(other.id);
    for (const parent of parentsOf(task)) present.add(parent);
  }
  return { present, cancellers };
}

/** Only a prerequisite can, and not one that runs only beside what needs it or reads it. */
function canBeRepeatedAlone({ id, onDemand }: Task, children: readonly Task[]): boolean {
  return children.length > 0 && !onDemand && !children.some(({ stdin }) => stdin.includes(id));
}

/** A lock or a limit may guard something outside the machine, so it has to hold across all legs. */
function poolTies(tasks: readonly Task[]): Tie[] {
  const holds = tasks.flatMap((task) => [
    ...task.locks.map((name) => ({ task, kind: 'The lock', name, size: 1 })),
    ...task.limits.map((limit) => ({ task, kind: 'The "max-parallel" of', ...limit })),
  ]);
  return [...groupBy(holds, ({ kind, name }) => `${kind} ${name}`).values()].flatMap((pool) => {
    const [{ kind, name, size }] = pool;
    const words = `${kind} ${quoted(name)}`;
    const holders = pool.map(({ task }) => task);
    // With room for all of them at once, it is enough that none is repeated.
    const sets = holders.length <= size ? holders.map((task) => [task]) : [holders];
    return sets.map((set) => ({ tasks: set, words }));
  });
}

function streamTies(tasks: readonly Task[], childrenOf: (task: Task) => readonly Task[]): Tie[] {
  return streamGroups(tasks).flatMap((group) => {
    const inside = new Set(group);
    const exits = group.filter((task) => {
      const children = childrenOf(task);
      return children.length === 0 || children.some((child) => !inside.has(child));
    });
    // Whoever needs a pipeline's only end gets all of it, so it can be repeated like any prerequisite.
    const [first, second] = exits;
    return first && second ? { tasks: group, words: `The stream of ${quoted(first.id)}` } : [];
  });
}

/** Disjoint sets. */
class Clusters {
  private readonly above = new Map<Task, Task>();

  has(task: Task): boolean {
    return this.above.has(task);
  }

  unite(tasks: readonly Task[]): void {
    let leader: Task | undefined;
    for (const task of tasks) {
      const own = this.leaderOf(task);
      this.above.set(own, (leader ??= own));
    }
  }

  leaderOf(task: Task): Task {
    for (let at = task; ;) {
      const parent = this.above.get(at) ?? at;
      if (parent === at) return at;
      const grandparent = this.above.get(parent) ?? parent;
      this.above.set(at, grandparent);
      at = grandparent;
    }
  }
}
