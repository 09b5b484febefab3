// The kinds of task that start processes, and the runner of each. A join starts none, and never gets here.
import { Attempt, type AttemptSetup, type Running } from '../execute/attempt';
import { ServiceAttempt } from '../execute/service';
import type { Values } from '../execute/values';
import type { Service, Task } from '../graph/model';
import { isStreamed, StreamGroup } from '../stream/group';
import { BatchSlots, type SlotLender } from '../stream/batch-slots';
import type { RunContext } from './context';

export type TaskKind =
  | { readonly type: 'script' }
  | { readonly type: 'service'; readonly service: Service }
  /** It reads another task's output, or another reads its. */
  | { readonly type: 'stream'; readonly group: StreamGroup };

interface RunnerHost extends SlotLender {
  serviceReady(task: Task, values: Values): void;
}

export class Runners {
  /** For each running task with a `chunk`: the slots in which its batches run. */
  private readonly batchSlots = new Map<string, BatchSlots>();

  constructor(
    private readonly context: RunContext,
    private readonly host: RunnerHost,
  ) {}

  /** @param tasks what the scheduler starts together: one task, or several that streams connect */
  kindOf(tasks: readonly Task[]): TaskKind {
    const { context } = this;
    const { graph, executor, spool, log } = context;
    if (!tasks.some((task) => isStreamed(task, graph))) {
      const service = tasks[0]?.service;
      return service ? { type: 'service', service } : { type: 'script' };
    }
    const slots = new BatchSlots(this.host);
    for (const { id, chunk } of tasks) if (chunk) this.batchSlots.set(id, slots);
    const emit = context.emit.bind(context);
    const group = new StreamGroup(tasks, graph, { executor, spool, masks: log.masks, slots, emit });
    return { type: 'stream', group };
  }

  start(kind: TaskKind, setup: AttemptSetup): Running {
    const { executor } = this.context;
    switch (kind.type) {
      case 'script':
        return new Attempt(executor, setup);
      case 'service':
        return new ServiceAttempt(executor, setup, kind.service, ({ values }) =>
          this.host.serviceReady(setup.task, values),
        );
      case 'stream':
        return kind.group.start(setup);
    }
  }

  exited({ id }: Task): void {
    this.batchSlots.delete(id);
  }

  /** Lets waiting batches take slots that have become free. */
  offerSlots(): void {
    for (const slots of this.batchSlots.values()) slots.offer();
  }
}
