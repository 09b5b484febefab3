// Tasks that `stdin` connects, as they run.
import { Readable } from 'node:stream';
import { Attempt, type AttemptResult, type AttemptSetup, type Running } from '../execute/attempt';
import type { Graph } from '../graph/graph';
import type { Task } from '../graph/model';
import type { BatchHost } from './batch';
import { Batches } from './batches';
import { Inflow, Outlet } from './outlet';
import { Pace, paced } from './pace';

export function isStreamed(task: Task, graph: Graph): boolean {
  return task.stdin.length > 0 || consumersOf(task, graph).length > 0;
}

function consumersOf({ id }: Task, graph: Graph): Task[] {
  return graph.children(id).filter(({ stdin }) => stdin.includes(id));
}

export class StreamGroup {
  private readonly inflows = new Map<string, Inflow>();

  /** @param members those that run: a consumer may have been skipped */
  constructor(
    members: readonly Task[],
    private readonly graph: Graph,
    private readonly host: BatchHost,
  ) {
    for (const { id, stdin, chunk } of members) {
      if (stdin.length > 0)
        this.inflows.set(id, new Inflow(stdin.length, stdin.length > 1 || chunk !== undefined));
    }
  }

  start(setup: AttemptSetup): Running {
    const { task } = setup;
    const inflow = this.inflows.get(task.id);
    const consumers = consumersOf(task, this.graph);
    const reached = consumers.flatMap(({ id }) => this.inflows.get(id) ?? []);
    const outlet = consumers.length > 0 ? new Outlet(reached, (why) => void running.stop(why)) : undefined;
    const wired = { ...setup, onStdout: outlet && ((bytes: Buffer) => outlet.write(bytes)) };
    const running: Running =
      inflow && task.chunk
        ? new Batches(wired, task.chunk, inflow, this.host)
        : new Attempt(this.host.executor, { ...wired, stdin: inflow && throttled(inflow, task) });

    const finish = (result: AttemptResult): AttemptResult => {
      // Its producers go on without it.
      inflow?.destroy();
      if (result.failure === undefined) outlet?.end();
      return outlet ? { ...result, stream: { ...result.stream, linesOut: outlet.counter.lines } } : result;
    };
    return { result: running.result.then(finish), stop: (failure) => running.stop(failure) };
  }
}

function throttled(inflow: Inflow, { rate }: Task): Readable {
  return rate ? Readable.from(paced(inflow, new Pace(rate))).on('error', () => undefined) : inflow;
}
