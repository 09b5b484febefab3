// The work of each leg, kept up to date as bundles move. A task is in a leg for as long as something there
// needs it, so a move takes only a step for each task that enters or leaves.
import type { Graph } from '../graph/graph';
import { parentsOf } from '../graph/model';
import type { Bundle } from './bundles';
import type { Costs } from './costs';

/** A task, or a bundle, which needs its tasks and has no work of its own. */
export interface WorkNode {
  readonly index: number;
  readonly workMs: number;
  readonly pathMs: number;
  readonly needs: readonly WorkNode[];
  /** The last search that reached it. */
  seenBy: number;
}

export interface BundleNode extends WorkNode {
  readonly bundle: Bundle;
}

/** The graph reduced to what balancing needs: amounts of work, and who needs them. */
export class WorkGraph {
  readonly bundles: readonly BundleNode[];
  /** Edges followed so far. The search is limited by this, not by time, so that a plan is repeatable. */
  steps = 0;
  private searches = 0;
  private count = 0;

  constructor(graph: Graph, bundles: readonly Bundle[], costs: Costs) {
    // What costs nothing, and needs nothing that does, is left out.
    const byId = new Map<string, WorkNode>();
    const node = (ids: readonly string[], workMs: number, pathMs: number): WorkNode => {
      const needs = ids.flatMap((id) => byId.get(id) ?? []);
      return { index: this.count++, workMs, pathMs, needs, seenBy: 0 };
    };
    for (const task of graph.ordered) {
      const own = node(parentsOf(task), costs.workMs(task), costs.pathMs(task));
      if (own.workMs > 0 || own.needs.length > 0) byId.set(task.id, own);
    }
    this.bundles = bundles.map((bundle) => {
      const pathMs = bundle.tasks.reduce((ms, task) => Math.max(ms, costs.pathMs(task)), 0);
      const ids = bundle.tasks.map(({ id }) => id);
      return Object.assign(node(ids, 0, pathMs), { bundle });
    });
  }

  get size(): number {
    return this.count;
  }

  newSearch(): number {
    return ++this.searches;
  }
}

export class LegLoad {
  workMs = 0;
  /** What the last simulation of the leg took beyond its work: waiting for needs, locks and stragglers. */
  idleMs = 0;
  readonly bundles = new Set<BundleNode>();
  /** By node, how many nodes of this leg need it. */
  private readonly uses: Int32Array;

  constructor(private readonly workGraph: WorkGraph) {
    this.uses = new Int32Array(workGraph.size);
  }

  get totalMs(): number {
    return this.workMs + this.idleMs;
  }

  add(bundle: BundleNode): void {
    this.bundles.add(bundle);
    this.count(bundle, 1);
  }

  remove(bundle: BundleNode): void {
    this.bundles.delete(bundle);
    this.count(bundle, -1);
  }

  /** The work that the bundle would add. The search ends early once that is over the limit. */
  extraMs(bundle: WorkNode, limitMs: number): number {
    const search = this.workGraph.newSearch();
    const stack = [bundle];
    let ms = 0;
    for (let node = stack.pop(); node && ms <= limitMs; node = stack.pop()) {
      this.workGraph.steps += node.needs.length + 1;
      for (const need of node.needs) {
        if (need.seenBy === search || this.uses[need.index] !== 0) continue;
        need.seenBy = search;
        ms += need.workMs;
        stack.push(need);
      }
    }
    return ms;
  }

  private count(bundle: WorkNode, change: 1 | -1): void {
    const stack = [bundle];
    for (let node = stack.pop(); node; node = stack.pop()) {
      this.workMs += change * node.workMs;
      this.workGraph.steps += node.needs.length + 1;
      for (const need of node.needs) {
        const before = this.uses[need.index] ?? 0;
        this.uses[need.index] = before + change;
        if (before === 0 || before + change === 0) stack.push(need);
      }
    }
  }
}
