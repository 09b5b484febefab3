// The scheduler's working copy of a graph: a job for each task, and the queues in which jobs wait.
import TinyQueue from 'tinyqueue';
import type { Graph } from '../graph/graph';
import { isJoin, type Task } from '../graph/model';
import { streamGroups } from '../graph/stream-groups';
import { memoize } from '../system/lists';
import type { Outcome, Policy } from './model';

export type State =
  /** Waiting for its needs, or for on-demand tasks that it woke. */
  | 'waiting'
  /** Waiting for the driver to say whether it has to run, as during a cache lookup. */
  | 'deciding'
  /** On demand, and nothing has asked for it yet. */
  | 'dormant'
  /** It will run, once the tasks that `stdin` connects it to are decided too. */
  | 'decided'
  | 'delayed'
  | 'queued'
  | 'running'
  /** A service that is ready. */
  | 'serving'
  | 'stopping'
  /** It exited with 0, but cannot pass before its producers have. */
  | 'draining'
  | 'done';

export class Job {
  state: State = 'waiting';
  attempts = 0;
  /** The jobs that wait for this one, and how many it waits for itself. */
  waiters: Job[] = [];
  awaited = 0;
  readonly consumers: Job[] = [];
  /** Producers that have yet to pass. One that this task `cancels` is not counted, since it may never end by itself. */
  openProducers: number;
  /** The services and on-demand tasks among its ancestors. Each stays available until its last descendant ends. */
  readonly providers: Job[] = [];
  /** Only for a provider. */
  descendants: readonly Job[] = [];
  openDescendants = 0;
  /** False for an on-demand task until a descendant wakes it. */
  needed: boolean;
  /** How it ends because an ancestor did not pass, unless its `if` says to run anyway. */
  blockingOutcome?: Outcome;
  /** The first ancestor that failed. */
  failedAncestor?: string;
  /** How it will end, whatever its process does. */
  forcedOutcome?: Outcome;
  unit: Unit;

  constructor(
    readonly task: Task,
    position: number,
  ) {
    this.openProducers = task.stdin.filter((id) => !task.cancels.includes(id)).length;
    this.needed = !task.onDemand;
    this.unit = new Unit([this], position);
  }
}

/** What is queued and admitted as one: a single job, or jobs that streams connect. */
export class Unit {
  priority = -Infinity;
  urgency = -Infinity;
  slots = 0;
  memory = 0;
  pools: readonly Pool[] = [];
  /** The queue that it is in. Its entries in any other queue are stale. */
  queue?: Queue;
  queuedAt = 0;
  /** Whether it has its memory and locks. */
  admitted = false;

  constructor(
    readonly jobs: readonly Job[],
    readonly position: number,
  ) {}
}

/** Negative if `a` goes first, leaving file order aside. */
export function compareRank(a: Unit, b: Unit): number {
  return b.priority - a.priority || b.urgency - a.urgency;
}

export function compareUnits(a: Unit, b: Unit): number {
  return compareRank(a, b) || a.position - b.position;
}

/** A priority queue. A unit is in one at a time, and leaves by having its `queue` changed. */
export class Queue {
  private readonly heap = new TinyQueue<Unit>([], compareUnits);

  add(unit: Unit): void {
    unit.queue = this;
    this.heap.push(unit);
  }

  first(): Unit | undefined {
    while (this.heap.length > 0 && this.heap.peek()?.queue !== this) this.heap.pop();
    return this.heap.peek();
  }

  drain(): Unit[] {
    const units: Unit[] = [];
    for (let unit = this.first(); unit; unit = this.first()) {
      unit.queue = undefined;
      units.push(unit);
    }
    return units;
  }
}

/** A lock, or a `max-parallel`. */
export class Pool {
  readonly waiting = new Queue();
  /** A unit that needs several pools reserves this one while it waits, or lower-ranked units could starve it. */
  reservedFor?: Unit;
  heldByService = false;

  constructor(
    public free: number,
    readonly lock?: string,
  ) {}

  blocks(unit: Unit): boolean {
    return this.free === 0 || (this.reservedFor !== undefined && compareUnits(this.reservedFor, unit) < 0);
  }
}

export class Jobs {
  readonly all: readonly Job[];
  private readonly byId: ReadonlyMap<string, Job>;

  constructor(graph: Graph, policy: Policy) {
    this.all = graph.tasks.map((task, position) => new Job(task, position));
    this.byId = new Map(this.all.map((job) => [job.task.id, job]));
    for (const group of streamGroups(graph.tasks)) {
      const members = group.map(({ id }) => this.get(id));
      const unit = new Unit(members, members[0]?.unit.position ?? 0);
      for (const member of members) member.unit = unit;
    }
    for (const job of this.all) this.link(job, graph);
    this.assignPrioritiesAndPools(graph);
    this.applyPolicy(policy);
  }

  /** Sets the urgency and the demand of each unit that is not yet queued or running. */
  applyPolicy(policy: Policy): void {
    for (const unit of new Set(this.all.map((job) => job.unit))) {
      if (unit.admitted || unit.queue) continue;
      Object.assign(unit, { urgency: -Infinity, slots: 0, memory: 0 });
      for (const { task } of unit.jobs) {
        const { slots, memory } = policy.demand(task);
        unit.urgency = Math.max(unit.urgency, policy.urgency(task));
        unit.slots = Math.min(policy.slots, Math.max(unit.slots, slots));
        unit.memory += memory;
      }
    }
  }

  get(id: string): Job {
    const job = this.byId.get(id);
    if (!job) throw new Error(`The scheduler has no task "${id}"`);
    return job;
  }

  private link(job: Job, graph: Graph): void {
    const { id, needs, stdin, service, onDemand } = job.task;
    for (const member of job.unit.jobs) {
      for (const need of needs) this.get(need).waiters.push(member);
      member.awaited += needs.length;
    }
    for (const producer of stdin) this.get(producer).consumers.push(job);
    if (!service && !onDemand) return;
    job.descendants = [...graph.withDescendants([id])].slice(1).map((other) => this.get(other));
    job.openDescendants = job.descendants.length;
    for (const descendant of job.descendants) descendant.providers.push(job);
  }

  private assignPrioritiesAndPools(graph: Graph): void {
    const pools = new Map<string, Pool>();
    const raised = new Map<string, number>();

    for (const task of graph.ordered.toReversed()) {
      // A task's needs get its priority too, but only if that priority is written in the graph.
      let inherited = -Infinity;
      for (const child of graph.children(task.id))
        inherited = Math.max(inherited, raised.get(child.id) ?? -Infinity);
      raised.set(task.id, Math.max(inherited, task.priority ?? -Infinity));

      const { unit } = this.get(task.id);
      unit.priority = Math.max(unit.priority, task.priority ?? 0, inherited);
      if (isJoin(task) || task.locks.length + task.limits.length === 0) continue;
      const locks = task.locks.map((name) => memoize(pools, `lock ${name}`, () => new Pool(1, name)));
      const limits = task.limits.map(({ name, size }) =>
        memoize(pools, `limit ${name}`, () => new Pool(size)),
      );
      unit.pools = [...new Set([...unit.pools, ...locks, ...limits])];
    }
  }
}
