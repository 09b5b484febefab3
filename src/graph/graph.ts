import { parentsOf, type Task } from './model';

interface Vertex {
  readonly task: Task;
  readonly children: Task[];
  level: number;
  unvisitedParents: number;
}

/** An immutable graph without cycles. Every task that one of its tasks needs is in it too. */
export class Graph {
  /** By level, then in file order, so every task comes after its parents. This is "graph order". */
  readonly ordered: readonly Task[];
  private readonly vertices = new Map<string, Vertex>();

  /** @param tasks in file order */
  constructor(readonly tasks: readonly Task[]) {
    for (const task of tasks) {
      this.vertices.set(task.id, { task, children: [], level: 1, unvisitedParents: parentsOf(task).length });
    }
    for (const task of tasks) for (const id of parentsOf(task)) this.vertex(id).children.push(task);

    const visited = [...this.vertices.values()].filter((vertex) => vertex.unvisitedParents === 0);
    for (const parent of visited) {
      for (const { id } of parent.children) {
        const child = this.vertex(id);
        child.level = Math.max(child.level, parent.level + 1);
        if (--child.unvisitedParents === 0) visited.push(child);
      }
    }
    if (visited.length < tasks.length) throw new Error('A graph was built from tasks that form a cycle');
    this.ordered = [...this.vertices.values()].sort((a, b) => a.level - b.level).map(({ task }) => task);
  }

  has(id: string): boolean {
    return this.vertices.has(id);
  }

  get(id: string): Task {
    return this.vertex(id).task;
  }

  level(id: string): number {
    return this.vertex(id).level;
  }

  /** The tasks that need this one or read its output. */
  children(id: string): readonly Task[] {
    return this.vertex(id).children;
  }

  /** The given tasks and all that they need. */
  withAncestors(ids: Iterable<string>): Set<string> {
    const found = new Set(ids);
    for (const id of found) for (const parent of parentsOf(this.get(id))) found.add(parent);
    return found;
  }

  /** The given tasks and all that need them. */
  withDescendants(ids: Iterable<string>): Set<string> {
    const found = new Set(ids);
    for (const id of found) for (const child of this.children(id)) found.add(child.id);
    return found;
  }

  private vertex(id: string): Vertex {
    const vertex = this.vertices.get(id);
    if (!vertex) throw new Error(`The graph has no task "${id}"`);
    return vertex;
  }
}
