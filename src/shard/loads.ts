// The work of each leg, kept up to date as bundles move. A task is in a leg for as long as something there
// needs it, so a move takes only a step for each task that enters or leaves.
import type { Graph } from '../graph/graph';
import { parentsOf } from '../graph/model';
import type { Bundle } from './bundles';
import type { Costs } from './costs';

/** A task or a bundle. */
export interface Piece {
  readonly index: number;
  readonly workMs: number;
  readonly pathMs: number;
  readonly needs: readonly Piece[];
  /** The last search that reached it. */
  seenBy: number;
}

export interface BundlePiece extends Piece {
  readonly bundle: Bundle;
}

export class Pieces {
  readonly bundles: readonly BundlePiece[];
  /** Edges followed so far. The search is limited by this, not by time, so that a plan is repeatable. */
  steps = 0;
  private searches = 0;
  private count = 0;

  constructor(graph: Graph, bundles: readonly Bundle[], costs: Costs) {
    // What costs nothing, and needs nothing that does, is left out.
    const byId = new Map<string, Piece>();
    const piece = (ids: readonly string[], workMs: number, pathMs: number): Piece => {
      const needs = ids.flatMap((id) => byId.get(id) ?? []);
      return { index: this.count++, workMs, pathMs, needs, seenBy: 0 };
    };
    for (const task of graph.ordered) {
      const own = piece(parentsOf(task), costs.workMs(task), costs.pathMs(task));
      if (own.workMs > 0 || own.needs.length > 0) byId.set(task.id, own);
    }
    this.bundles = bundles.map((bundle) => {
      const pathMs = bundle.tasks.reduce((ms, task) => Math.max(ms, costs.pathMs(task)), 0);
      const ids = bundle.tasks.map(({ id }) => id);
      return Object.assign(piece(ids, 0, pathMs), { bundle });
    });
  }

  get size(): number {
    return this.count;
  }

  newSearch(): number {
    return ++this.searches;
  }
}

export class Load {
  workMs = 0;
  /** What the last simulation of the leg took beyond its work: waiting for needs, locks and stragglers. */
  idleMs = 0;
  readonly bundles = new Set<BundlePiece>();
  /** By piece, how many pieces of this leg need it. */
  private readonly uses: Int32Array;

  constructor(private readonly pieces: Pieces) {
    this.uses = new Int32Array(pieces.size);
  }

  get totalMs(): number {
    return this.workMs + this.idleMs;
  }

  add(bundle: BundlePiece): void {
    this.bundles.add(bundle);
    this.count(bundle, 1);
  }

  remove(bundle: BundlePiece): void {
    this.bundles.delete(bundle);
    this.count(bundle, -1);
  }

  /** The work that the bundle would add. The search ends early once that is over the limit. */
  extraMs(bundle: Piece, limitMs: number): number {
    const search = this.pieces.newSearch();
    const stack = [bundle];
    let ms = 0;
    for (let piece = stack.pop(); piece && ms <= limitMs; piece = stack.pop()) {
      this.pieces.steps += piece.needs.length + 1;
      for (const need of piece.needs) {
        if (need.seenBy === search || this.uses[need.index] !== 0) continue;
        need.seenBy = search;
        ms += need.workMs;
        stack.push(need);
      }
    }
    return ms;
  }

  private count(bundle: Piece, change: 1 | -1): void {
    const stack = [bundle];
    for (let piece = stack.pop(); piece; piece = stack.pop()) {
      this.workMs += change * piece.workMs;
      this.pieces.steps += piece.needs.length + 1;
      for (const need of piece.needs) {
        const before = this.uses[need.index] ?? 0;
        this.uses[need.index] = before + change;
        if (before === 0 || before + change === 0) stack.push(need);
      }
    }
  }
}
