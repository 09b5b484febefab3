// Finding cycles, paths and connected sets in any directed graph, without recursion.

type Next<T> = (vertex: T) => Iterable<T>;

interface Visit<T> {
  readonly vertex: T;
  readonly edges: Iterator<T>;
  /** Its position on the stack, and the lowest position that it can reach (Tarjan's low-link). */
  readonly index: number;
  low: number;
  /** Whether it has an edge to itself. */
  selfEdge: boolean;
}

/** Tarjan's strongly connected components, in the order given. A vertex that is on no cycle is left out. */
export function stronglyConnected<T>(vertices: readonly T[], next: Next<T>): Set<T>[] {
  const order = new Map<T, number>();
  const stack: T[] = [];
  const componentOf = new Map<T, Set<T>>();
  const enter = (vertex: T): Visit<T> => {
    const index = stack.push(vertex) - 1;
    order.set(vertex, index);
    return { vertex, index, low: index, selfEdge: false, edges: next(vertex)[Symbol.iterator]() };
  };

  for (const root of vertices) {
    if (order.has(root)) continue;
    const path = [enter(root)];
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const edge = top.edges.next();
      if (!edge.done) {
        const seen = order.get(edge.value);
        if (seen === undefined) path.push(enter(edge.value));
        else top.low = Math.min(top.low, seen);
        top.selfEdge ||= edge.value === top.vertex;
        continue;
      }
      path.pop();
      const parent = path.at(-1);
      if (parent) parent.low = Math.min(parent.low, top.low);
      if (top.low < top.index) continue;
      const members = stack.splice(top.index);
      const component = members.length > 1 || top.selfEdge ? new Set<T>() : undefined;
      for (const member of members) {
        order.set(member, Infinity);
        if (component) componentOf.set(member, component);
      }
    }
  }
  return [...new Set(vertices.flatMap((vertex) => componentOf.get(vertex)?.add(vertex) ?? []))];
}

/** The shortest path of at least one edge from `start` to a vertex that `isGoal` accepts, with both ends. */
export function shortestPath<T>(start: T, isGoal: (vertex: T) => boolean, next: Next<T>): T[] | undefined {
  const cameFrom = new Map<T, T | undefined>([[start, undefined]]);
  for (const vertex of cameFrom.keys()) {
    for (const neighbour of next(vertex)) {
      if (isGoal(neighbour)) {
        const path = [neighbour];
        for (let at: T | undefined = vertex; at !== undefined; at = cameFrom.get(at)) path.push(at);
        return path.reverse();
      }
      if (!cameFrom.has(neighbour)) cameFrom.set(neighbour, vertex);
    }
  }
  return undefined;
}

/** The edges that stay inside a component. */
export function edgesWithin<T>(component: ReadonlySet<T>, next: Next<T>): Next<T> {
  return (vertex) => [...next(vertex)].filter((neighbour) => component.has(neighbour));
}

// A dense component holds more cycles than anyone wants to read, and they mostly share a cause.
const CYCLES_PER_COMPONENT = 5;

/** Short cycles that together cover the vertices of each component. Each ends with its first vertex. */
export function findCycles<T>(vertices: readonly T[], next: Next<T>): T[][] {
  return stronglyConnected(vertices, next).flatMap((component) => {
    const found: T[][] = [];
    const uncovered = new Set(component);
    for (const start of uncovered) {
      const cycle = shortestPath(start, (vertex) => vertex === start, edgesWithin(component, next)) ?? [];
      for (const vertex of cycle) uncovered.delete(vertex);
      if (found.push(cycle) === CYCLES_PER_COMPONENT) break;
    }
    return found;
  });
}

/** Union-find, with path halving. */
export class DisjointSets<T> {
  private readonly parents = new Map<T, T>();

  has(vertex: T): boolean {
    return this.parents.has(vertex);
  }

  union(vertices: readonly T[]): void {
    let root: T | undefined;
    for (const vertex of vertices) {
      const own = this.find(vertex);
      this.parents.set(own, (root ??= own));
    }
  }

  find(vertex: T): T {
    for (let at = vertex; ;) {
      const parent = this.parents.get(at) ?? at;
      if (parent === at) return at;
      const grandparent = this.parents.get(parent) ?? parent;
      this.parents.set(at, grandparent);
      at = grandparent;
    }
  }
}
