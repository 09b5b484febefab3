// The scheduler moves on the moment a task ends, but a key may be taken only once the cache has digested
// every ancestor. This keeps the two in step without holding a slot.
import type { Ended, Lookup, TaskCache } from '../cache/model';
import { parentsOf, type Task, type Variables } from '../graph/model';

export class CacheGate {
  /** By task: settles once the cache has heard all there is of it and its ancestors. */
  private readonly digested = new Map<string, Promise<unknown>>();
  /** An on-demand task can end after tasks below it, so every later lookup waits for it. */
  private woken: Promise<unknown> = Promise.resolve();
  private readonly told = new Set<string>();

  constructor(readonly cache: TaskCache) {}

  async lookup(task: Task, env: Variables): Promise<Lookup> {
    await this.parents(task);
    return this.cache.lookup(task, env);
  }

  /** Only the first call for a task counts: a service is told of when it is ready. */
  ended(task: Task, ended: Ended): void {
    if (this.told.has(task.id)) return;
    this.told.add(task.id);
    const digested = this.parents(task).then(() => this.cache.ended(task, ended));
    this.digested.set(task.id, digested);
    if (task.onDemand) this.woken = digested;
  }

  async close(signal: AbortSignal): Promise<void> {
    await Promise.all(this.digested.values());
    await this.cache.close(signal);
  }

  private parents(task: Task): Promise<unknown> {
    return Promise.all([this.woken, ...parentsOf(task).flatMap((id) => this.digested.get(id) ?? [])]);
  }
}
