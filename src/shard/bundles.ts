// The smallest parts that a graph can be split into without changing what it does.
import { DisjointSets } from '../graph/digraph';
import type { Graph } from '../graph/graph';
import { parentsOf, type Task } from '../graph/model';
import { streamGroups } from '../graph/stream-groups';
import { quoted } from '../graph/wording';
import { append, groupBy } from '../system/lists';

/** Goes to one leg, with all that it needs. Only what it needs may be in other legs too. */
export interface Bundle {
  readonly tasks: readonly Task[];
  /** What keeps its tasks together, in words, such as a lock. Absent for a single task. */
  readonly constraint?: string;
}

/** These tasks run in one leg only, and so does all that needs them. */
interface Constraint {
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

  const constraints = [...poolConstraints(active), ...streamConstraints(active, childrenOf)];
  for (const [target, others] of cancellers) {
    const pinned = others.filter((other) => !canBeRepeatedAlone(other, childrenOf(other)));
    constraints.push({ tasks: [target, ...pinned], words: `The cancelling of ${quoted(target.id)}` });
  }

  const bound = new DisjointSets<Task>();
  for (const { tasks: tied } of constraints) bound.union(tied);
  for (const task of graph.ordered) if (bound.has(task)) bound.union([task, ...childrenOf(task)]);
  for (const [target, others] of cancellers)
    bound.union([target, ...others.filter((other) => bound.has(other))]);

  const members = new Map<Task, Task[]>();
  for (const task of tasks) {
    if (childrenOf(task).length > 0 && !bound.has(task)) continue;
    for (const member of [task, ...(cancellers.get(task) ?? [])]) append(members, bound.find(task), member);
  }
  // The largest constraint of a bundle comes last, and names it.
  constraints.sort((a, b) => a.tasks.length - b.tasks.length);
  const words = new Map(
    constraints.flatMap(({ tasks: [task], words }) => (task ? [[bound.find(task), words]] : [])),
  );
  return [...members].map(([root, own]) => ({ tasks: [...new Set(own)], constraint: words.get(root) }));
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

/** Adds the wanted tasks' needs, and the tasks that cancel them: a watchdog in a leg without those would go off. */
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

/** A prerequisite can run in another leg without its dependents, unless it is on demand or they read its output. */
function canBeRepeatedAlone({ id, onDemand }: Task, children: readonly Task[]): boolean {
  return children.length > 0 && !onDemand && !children.some(({ stdin }) => stdin.includes(id));
}

/** A lock or a limit may guard something outside the machine, so it has to hold across all legs. */
function poolConstraints(tasks: readonly Task[]): Constraint[] {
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

function streamConstraints(
  tasks: readonly Task[],
  childrenOf: (task: Task) => readonly Task[],
): Constraint[] {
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
