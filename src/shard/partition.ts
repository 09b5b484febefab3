// Divides bundles among legs in three quick ways, and chooses by running the legs on a simulated clock.
import type { Graph } from '../graph/graph';
import { parentsOf, type Task } from '../graph/model';
import { groupBy, maxBy, sum } from '../system/lists';
import type { Bundle } from './bundles';
import type { Costs } from './costs';

/** After following this many edges, bundles just go to the lightest leg. A count, so that a plan is repeatable. */
const MAX_STEPS = 3_000_000;
const SEARCH_ROUNDS = 8;

interface Assignment {
  /** All that the leg runs, prerequisites included. */
  readonly ids: Set<string>;
  readonly expectedMs: number;
}

interface Load {
  readonly ids: Set<string>;
  workMs: number;
}

const emptyLoad = (): Load => ({ ids: new Set(), workMs: 0 });
const idsOf = ({ tasks }: Bundle): string[] => tasks.map(({ id }) => id);

/** Gives at most `count` legs, none of them empty. */
export function balance(graph: Graph, bundles: readonly Bundle[], costs: Costs, count: number): Assignment[] {
  const partitioner = new Partitioner(graph, bundles, costs, count);
  const partitions = [partitioner.longestFirst(), partitioner.bySharedNeeds(), partitioner.roundRobin()];
  const simulated = partitions.map((legs) =>
    legs
      .filter((ids) => ids.size > 0)
      .map((ids) => ({ ids, expectedMs: costs.legMs(ids) }))
      .sort((a, b) => b.expectedMs - a.expectedMs),
  );
  const slowestMs = ([slowest]: Assignment[]): number => slowest?.expectedMs ?? 0;
  const machineMs = (legs: Assignment[]): number => sum(legs, ({ expectedMs }) => expectedMs);
  return simulated.sort((a, b) => slowestMs(a) - slowestMs(b) || machineMs(a) - machineMs(b))[0] ?? [];
}

/** Each method gives the tasks of each leg, prerequisites included. They only compare sums of work. */
class Partitioner {
  private readonly workMs: ReadonlyMap<string, number>;
  private steps = 0;

  constructor(
    private readonly graph: Graph,
    private readonly bundles: readonly Bundle[],
    private readonly costs: Costs,
    private readonly count: number,
  ) {
    this.workMs = new Map(graph.tasks.map((task) => [task.id, costs.workMs(task)]));
  }

  /** Sums of work miss what locks and long chains do, so this is sometimes the best. */
  roundRobin(): Set<string>[] {
    return Array.from({ length: this.count }, (_, leg) =>
      this.graph.withAncestors(this.bundles.filter((_, index) => index % this.count === leg).flatMap(idsOf)),
    );
  }

  /** The longest chain first, each to the leg that then has the least work. Best where little is shared. */
  longestFirst(): Set<string>[] {
    const legs = Array.from({ length: this.count }, emptyLoad);
    for (const bundle of this.sortedBy((last) => -this.costs.pathMs(last))) {
      let home = maxBy(legs, ({ workMs }) => -workMs) ?? emptyLoad();
      let best = this.addition(home, bundle);
      for (const leg of this.steps < MAX_STEPS ? legs : []) {
        const added = this.addition(leg, bundle, best.workMs);
        if (added.workMs < best.workMs) [home, best] = [leg, added];
      }
      add(home, best);
    }
    return legs.map(({ ids }) => ids);
  }

  /** Orders the bundles so that neighbours share needs, and cuts that order into legs. Best where much is shared. */
  bySharedNeeds(): Set<string>[] {
    const places = this.depthFirstPlaces();
    const line = this.sortedBy(({ id }) => places.get(id) ?? 0);
    // A binary search for the lowest limit on a leg's work that needs no more legs than there are.
    let best = this.cut(line, Infinity);
    let [low, high] = [0, sum(best, ({ workMs }) => workMs)];
    for (let round = 0; round < SEARCH_ROUNDS; round++) {
      const middle = (low + high) / 2;
      const legs = this.cut(line, middle);
      if (legs.length <= this.count) [best, high] = [legs, middle];
      else low = middle;
    }
    return best.map(({ ids }) => ids);
  }

  /** Fills one leg after another up to the limit. Gives up at one leg too many. */
  private cut(line: readonly Bundle[], limitMs: number): Load[] {
    let leg = emptyLoad();
    const legs = [leg];
    for (const bundle of line) {
      let added = this.addition(leg, bundle);
      if (leg.ids.size > 0 && added.workMs > Math.max(limitMs, leg.workMs)) {
        if (legs.push((leg = emptyLoad())) > this.count) break;
        added = this.addition(leg, bundle);
      }
      add(leg, added);
    }
    return legs;
  }

  /** The tasks that the bundle would add to the leg, and the leg's work then. Stops early at the limit. */
  private addition(leg: Load, bundle: Bundle, limitMs = Infinity): Load {
    const ids = new Set(idsOf(bundle).filter((id) => !leg.ids.has(id)));
    let { workMs } = leg;
    for (const id of ids) {
      workMs += this.workMs.get(id) ?? 0;
      if (workMs >= limitMs) break;
      const parents = parentsOf(this.graph.get(id));
      this.steps += parents.length + 1;
      for (const parent of parents) if (!leg.ids.has(parent)) ids.add(parent);
    }
    return { ids, workMs };
  }

  /** Each task's place in a depth-first walk of the tree where its parent is the need that ends last. */
  private depthFirstPlaces(): Map<string, number> {
    const { graph } = this;
    const below = groupBy(graph.tasks, (task) => this.lastOf(parentsOf(task).map((id) => graph.get(id))));
    const places = new Map<string, number>();
    const stack = [...(below.get(undefined) ?? [])];
    for (let task = stack.pop(); task; task = stack.pop()) {
      places.set(task.id, places.size);
      for (const next of below.get(task) ?? []) stack.push(next);
    }
    return places;
  }

  /** The bundles, by a value of each one's last task. */
  private sortedBy(valueOf: (last: Task) => number): Bundle[] {
    const ranked = this.bundles.map((bundle) => {
      const last = this.lastOf(bundle.tasks);
      return { bundle, value: last ? valueOf(last) : 0 };
    });
    return ranked.sort((a, b) => a.value - b.value).map(({ bundle }) => bundle);
  }

  private lastOf(tasks: readonly Task[]): Task | undefined {
    return maxBy(tasks, (task) => this.costs.pathMs(task));
  }
}

function add(leg: Load, added: Load): void {
  for (const id of added.ids) leg.ids.add(id);
  leg.workMs = added.workMs;
}
