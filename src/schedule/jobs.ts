// The scheduler's working copy of a graph.
import type { Graph } from '../graph/graph';
import { isJoin, type Task } from '../graph/model';
import { streamGroups } from '../graph/stream-groups';
import type { Outcome, Policy } from './model';
import { Pool, type Queue } from './queue';

export type State =
  /** For its needs, or for on-demand tasks that it woke. */
  | 'waiting'
  | 'deciding'
  /** On demand, and nothing has asked for it yet. */
  | 'dormant'
  /** It will run, once the rest of its unit is decided. */
  | 'decided'
  | 'delayed'
  | 'queued'
  | 'running'
  /** A service that is ready. */
  | 'serving'
  | 'stopping'
  /** It exited well, but cannot pass before its producers have. */
  | 'draining'
  | 'done';

export class Job {
  state: State = 'waiting';
  attempts = 0;
  /** The jobs that wait for this one, and how many it waits for itself. */
  waiters: Job[] = [];
  awaited = 0;
  readonly consumers: Job[] = [];
  /** Not those that it cancels, which may never end without that. */
  openProducers: number;
  /** Services and on-demand tasks among its ancestors, which last as long as a descendant is open. */
  readonly providers: Job[] = [];
  /** Only for a provider. */
  descendants: readonly Job[] = [];
  openDescendants = 0;
  demanded: boolean;
  /** Why `success()` is false for it: the first ancestor that did not pass. */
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
    this.demanded = !task.onDemand;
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
  /** The queue it stands in. Its entries in any other are stale. */
  queue?: Queue;
  queuedAt = 0;
  /** Whether it has its memory and locks. */
  admitted = false;

  constructor(
    readonly jobs: readonly Job[],
    readonly position: number,
  ) {}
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
    this.constrain(graph);
    this.weigh(policy);
  }

  /** Sets the urgency and the demand of each unit that is not yet queued or running. */
  weigh(policy: Policy): void {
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

  private constrain(graph: Graph): void {
    const pools = new Map<string, Pool>();
    const pool = (key: string, size: number, lock?: string): Pool => {
      const found = pools.get(key) ?? new Pool(size, lock);
      pools.set(key, found);
      return found;
    };
    const lifts = new Map<string, number>();

    for (const task of graph.ordered.toReversed()) {
      // Only a priority that is written down lifts what the task needs.
      let lift = -Infinity;
      for (const child of graph.children(task.id)) lift = Math.max(lift, lifts.get(child.id) ?? -Infinity);
      lifts.set(task.id, Math.max(lift, task.priority ?? -Infinity));

      const { unit } = this.get(task.id);
      unit.priority = Math.max(unit.priority, task.priority ?? 0, lift);
      if (isJoin(task) || task.locks.length + task.limits.length === 0) continue;
      const locks = task.locks.map((name) => pool(`lock ${name}`, 1, name));
      const limits = task.limits.map(({ name, size }) => pool(`limit ${name}`, size));
      unit.pools = [...new Set([...unit.pools, ...locks, ...limits])];
    }
  }
}
