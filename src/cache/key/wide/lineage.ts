// What a task's ancestors add to its wide key. Each ancestor's node holds those of its own needs, so a key covers
// them all and still takes only a step for each edge.
import { isJoin, parentsOf, type Task } from '../../../graph/model';
import type { Checkout } from '../../checkout';
import { asDoubt, Uncacheable } from '../../doubt';
import { Derived } from '../../derived';
import type { Listings } from '../listings';
import { type Field, groupOf, type KeyNode, nodeOf } from '../node';
import type { Packages, PackageSet } from './packages';

export interface Line {
  readonly node: KeyNode;
  /** The packages that these tasks have built outputs for. */
  readonly built: PackageSet;
}

/** What is known of an ancestor's work. */
export interface Ancestry {
  /** The files that it has left in this run, and whether they are all that it is meant to leave. */
  filesLeft(task: Task): Promise<{ readonly files: readonly string[]; readonly areOutputs: boolean }>;
  /** What decides what it does. */
  keyOf(task: Task, built: PackageSet): Promise<KeyNode>;
}

/** It names the ancestor that is at fault, however far up that is. */
class UnknownAncestor extends Uncacheable {}

export class Lineage {
  private readonly lines: Derived<Promise<Line>>;

  constructor(
    private readonly checkout: Checkout,
    private readonly listings: Listings,
    private readonly packages: Packages | undefined,
    private readonly ancestry: Ancestry,
  ) {
    this.lines = new Derived(listings);
  }

  /** Throws if some ancestor's work is unknown. */
  async above(task: Task): Promise<Line> {
    const fields: Field[] = [];
    let built = 0n;
    for (const id of parentsOf(task).toSorted()) {
      const line = await this.lines.of(id, () => this.lineOf(this.checkout.graph.get(id)));
      fields.push([id, line.node]);
      built |= line.built;
    }
    return { node: nodeOf('ancestors', fields), built };
  }

  private async lineOf(task: Task): Promise<Line> {
    try {
      const { node: needs, built } = await this.above(task);
      if (isJoin(task)) return { node: needs, built };
      const { files, areOutputs } = await this.ancestry.filesLeft(task);
      const packages = areOutputs && task.package !== undefined ? this.packages : undefined;
      const node = groupOf({
        outputs:
          files.length > 0 ? await this.listings.exactly(`left by ${task.id}`, files, true) : undefined,
        // It says which of the outputs a dependent package gets.
        manifest: await packages?.manifest(task.package ?? ''),
        key: areOutputs ? undefined : await this.ancestry.keyOf(task, built),
        needs,
      });
      return { node, built: built | (packages?.bitOf(task.package) ?? 0n) };
    } catch (error) {
      if (error instanceof UnknownAncestor) throw error;
      throw new UnknownAncestor(
        `the work of its ancestor "${task.id}" is unknown: ${asDoubt(error).message}`,
      );
    }
  }
}
