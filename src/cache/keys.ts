// Follows the tasks of a run, and gives each cached one its key.
import { NO_VALUES } from '../execute/values';
import type { Task } from '../graph/model';
import type { Variables } from '../system/variables';
import { messageOf } from '../system/errors';
import type { Checkout } from './checkout';
import type { VariableRules } from './environment';
import { Lineage } from './lineage';
import type { CacheSetup, Ended } from './model';
import { OwnKeys, type OwnKey } from './own-key';
import { groupOf, type Part } from './part';
import { Sources } from './sources';

export interface Key {
  readonly whole: Part;
  readonly own: OwnKey;
  readonly needs: Part;
}

const UNDECLARED = new Error(
  'declares neither "inputs" nor "outputs". Give it one of them, so that its work is known',
);

function attempt<T>(take: () => T): T | Error {
  try {
    return take();
  } catch (error) {
    return new Error(`has no key (${messageOf(error)})`, { cause: error });
  }
}

export class Keys {
  readonly lineage: Lineage;
  readonly sources: Sources;
  private readonly own: OwnKeys;
  /** The cached tasks and their ancestors. */
  private readonly relevant: ReadonlySet<string>;
  private readonly taken = new Map<string, OwnKey | Error>();
  /** Of on-demand tasks, as their descendants saw them. */
  private readonly promised = new Map<string, OwnKey | Error>();

  constructor(
    private readonly setup: CacheSetup,
    private readonly checkout: Checkout,
  ) {
    const { graph } = setup;
    this.lineage = new Lineage(graph, checkout);
    this.sources = new Sources(setup.whole, checkout, this.lineage);
    this.own = new OwnKeys(setup, checkout, this.sources);
    this.relevant = graph.withAncestors(graph.tasks.filter(({ cache }) => cache).map(({ id }) => id));
  }

  /** A script has run, so anything may be different. */
  forgetAll(): void {
    this.checkout.files.forgetAll();
    this.own.nodes.forgetPaths();
  }

  rulesOf(task: Task): VariableRules {
    return this.own.rulesOf(task);
  }

  /** The task's needs are met. Says whether to look for a result now. */
  arrive(task: Task, env: Variables): boolean {
    if (!this.relevant.has(task.id)) return false;
    const dormant = task.onDemand && !this.promised.has(task.id);
    const own = this.take(task, env, dormant);
    this.taken.set(task.id, own);
    if (!dormant) return task.cache !== undefined;
    this.promised.set(task.id, own);
    this.lineage.record(task.id, {
      result: 'success',
      values: NO_VALUES,
      key: own instanceof Error ? own : own.whole,
    });
    return false;
  }

  /** Throws if no key can say what the task's result would be. */
  keyOf(task: Task): Key {
    const streams =
      task.stdin.length > 0 ||
      this.setup.graph.children(task.id).some(({ stdin }) => stdin.includes(task.id));
    if (streams || task.service) throw new Error('a service or a stream has no result to store');
    const own = this.taken.get(task.id) ?? UNDECLARED;
    if (own instanceof Error) throw new Error(messageOf(own.cause ?? own));
    const needs = this.lineage.needs(task);
    return { own, needs, whole: groupOf({ task: own.whole, needs }) };
  }

  leave(task: Task, { result, ran, values }: Omit<Ended, 'durationMs'>): void {
    if (!this.setup.graph.children(task.id).some(({ id }) => this.relevant.has(id))) return;
    // A task that `skip` names has had no lookup.
    const own = this.promised.get(task.id) ?? this.taken.get(task.id) ?? this.take(task, {});
    const key = own instanceof Error ? own : ran ? this.keyAfterRun(task, own) : own.whole;
    this.lineage.record(task.id, { result, values: task.onDemand ? NO_VALUES : values, key });
  }

  private take(task: Task, env: Variables, dormant = false): OwnKey | Error {
    const declares = task.cache ?? task.inputs ?? task.outputs;
    return declares ? attempt(() => this.own.take(task, env, dormant)) : UNDECLARED;
  }

  /** If its inputs changed meanwhile, it may have read either version. */
  private keyAfterRun(task: Task, { whole, sources }: OwnKey): Part | Error {
    const after = attempt(() => this.sources.of(task));
    if (after instanceof Error) return after;
    if (after.digest === sources.digest) return whole;
    return task.onDemand
      ? new Error('had its inputs change after its key was taken')
      : groupOf({ 'key before it ran': whole, 'inputs after it ran': after });
  }
}
