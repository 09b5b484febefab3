// Starts the tasks that `stdin` connects, and wires them together.
import { Readable } from 'node:stream';
import { Attempt, type AttemptResult, type AttemptSetup, type Running } from '../execute/attempt';
import type { Graph } from '../graph/graph';
import type { Task } from '../graph/model';
import type { BatchContext } from './batch';
import { Batches } from './batches';
import { ConsumerInput, FanOut } from './fan-out';
import { RateLimiter, rateLimited } from './rate-limit';

export function isStreamed(task: Task, graph: Graph): boolean {
  return task.stdin.length > 0 || consumersOf(task, graph).length > 0;
}

function consumersOf({ id }: Task, graph: Graph): Task[] {
  return graph.children(id).filter(({ stdin }) => stdin.includes(id));
}

export class StreamGroup {
  private readonly inputs = new Map<string, ConsumerInput>();

  /** @param members those that run: a consumer may have been skipped */
  constructor(
    members: readonly Task[],
    private readonly graph: Graph,
    private readonly context: BatchContext,
  ) {
    for (const { id, stdin, chunk } of members) {
      if (stdin.length > 0)
        this.inputs.set(id, new ConsumerInput(stdin.length, stdin.length > 1 || chunk !== undefined));
    }
  }

  start(setup: AttemptSetup): Running {
    const { task } = setup;
    const input = this.inputs.get(task.id);
    const consumers = consumersOf(task, this.graph);
    const targets = consumers.flatMap(({ id }) => this.inputs.get(id) ?? []);
    const output = consumers.length > 0 ? new FanOut(targets, (why) => void running.stop(why)) : undefined;
    const wired = { ...setup, onStdout: output && ((bytes: Buffer) => output.write(bytes)) };
    const running: Running =
      input && task.chunk
        ? new Batches(wired, task.chunk, input, this.context)
        : new Attempt(this.context.executor, { ...wired, stdin: input && throttled(input, task) });

    const finish = (result: AttemptResult): AttemptResult => {
      // Its producers go on without it.
      input?.destroy();
      if (result.failure === undefined) output?.end();
      return output ? { ...result, stream: { ...result.stream, linesOut: output.counter.lines } } : result;
    };
    return { result: running.result.then(finish), stop: (failure) => running.stop(failure) };
  }
}

function throttled(input: ConsumerInput, { rate }: Task): Readable {
  return rate ? Readable.from(rateLimited(input, new RateLimiter(rate))).on('error', () => undefined) : input;
}
