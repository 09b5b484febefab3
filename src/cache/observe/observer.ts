// Decides which tasks are observed, and watches their attempts.
import type { Task } from '../../graph/model';
import { isStreamed } from '../../stream/group';
import type { Variables } from '../../system/variables';
import { within } from '../../system/paths';
import { type Checkout, resolvePath } from '../checkout';
import { Uncacheable } from '../doubt';
import type { Method } from '../key/first-keys';
import { childOf, groupOf, type KeyNode } from '../key/node';
import type { AttemptEnd } from '../model';
import type { CacheRecord } from '../store/model';
import { Footprint } from './footprint';
import type { Observed } from './inputs';
import { Snapshot } from './snapshot';
import type { Access, Scope, TraceProblem, Tracer } from './tracer';

const MOST_REWRITTEN = 100_000;

export interface Watch {
  readonly prefix: readonly string[];
  /** Called once the attempt has ended. */
  end(end: AttemptEnd): Promise<{ readonly observed: Observed; readonly problem?: TraceProblem }>;
}

/** A record with no result, which tells later runs that a task with this definition cannot be observed. */
export function obstacleRecord(task: Task, definition: KeyNode, obstacle: string): CacheRecord {
  return { task: task.id, key: groupOf({ obstacle, definition }), inputs: groupOf({}), installs: [] };
}

export function obstacleIn({ key }: CacheRecord, definition: KeyNode): string | undefined {
  const obstacle = key.fields.find(([name]) => name === 'obstacle')?.[1];
  return typeof obstacle === 'string' && childOf(key, 'definition')?.digest === definition.digest
    ? obstacle
    : undefined;
}

export class Observer {
  /** By task, the files that it has been seen to read and then change. */
  private readonly rewritten: Map<string, readonly string[]>;
  private hasLearnt = false;

  /** @param tracer or else why there is none */
  constructor(
    private readonly checkout: Checkout,
    readonly tracer: Tracer | string,
  ) {
    this.rewritten = new Map(checkout.local.readNote<[string, string[]]>('rewritten'));
  }

  /** @param earlier gives the obstacle that an earlier run met */
  async methodFor(task: Task, earlier: () => Promise<string | undefined>): Promise<Method> {
    if (typeof this.tracer === 'string') return { observed: false };
    const obstacle = this.evidentObstacle(task) ?? (await earlier());
    return obstacle === undefined ? { observed: true } : { observed: false, obstacle };
  }

  async watch(task: Task, env: Variables, scope: Scope): Promise<Watch> {
    const { checkout, tracer } = this;
    if (typeof tracer === 'string') throw new Uncacheable(tracer);
    const snapshot = task.cache
      ? await Snapshot.take(checkout, task, this.rewritten.get(task.id) ?? [])
      : new Snapshot();
    const trace = tracer.start(checkout.of(task).folder, scope);
    return {
      prefix: trace.prefix,
      end: async ({ scriptFolder, commands, leftRunning }) => {
        const startMs = checkout.timeline.of(task.id)?.lastStartMs ?? 0;
        const footprint = new Footprint(checkout.view, snapshot, startMs);
        const scripts = [scriptFolder, resolvePath(scriptFolder)];
        const take = (access: Access): void => {
          if (!scripts.some((folder) => within(folder, access.path))) footprint.take(access);
        };
        const problem = await trace.read(take, leftRunning ? 0 : commands);
        return {
          observed: { task, env, startMs, footprint, snapshot, places: checkout.placesFor(env) },
          problem,
        };
      },
    };
  }

  noteRewritten({ id }: Task, files: readonly string[]): void {
    if (files.length === 0) return;
    this.rewritten.set(
      id,
      [...new Set([...files, ...(this.rewritten.get(id) ?? [])])].slice(0, MOST_REWRITTEN),
    );
    this.hasLearnt = true;
  }

  save(): void {
    if (this.hasLearnt) this.checkout.local.writeNote('rewritten', this.rewritten);
  }

  /** What is known without trying. */
  private evidentObstacle(task: Task): string | undefined {
    if (task.service || isStreamed(task, this.checkout.graph)) return 'it is a service or part of a stream';
    const service = this.checkout.serviceAbove(task);
    if (service) return `the service "${service.id}" may read files for it`;
    return /\bsudo\b/.test(this.checkout.scriptOf(task)) ? 'it runs sudo' : undefined;
  }
}
