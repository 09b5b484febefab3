// Replays the run with its measured times, as if no task had ever had to wait for a slot.
import { streamGroups } from '../graph/stream-groups';
import { maxBy } from '../system/lists';
import type { TaskReport } from './model';
import { hasStarted, workMs } from './outcome';

export interface Analysis {
  /** The longest chain of tasks that started. */
  readonly path: readonly TaskReport[];
  /** When that chain would have ended. */
  readonly pathMs: number;
  /** How much later the last task really ended. */
  readonly waitedMs: number;
  /** How much longer each task could have taken without making the chain longer. */
  readonly slackMs: ReadonlyMap<string, number>;
  /** The task to shorten, and how much that can gain before a chain beside it becomes the longest. */
  readonly bottleneck?: { readonly task: TaskReport; readonly gainMs: number };
}

/** Any task after this many of the longest is under 5% of the path. */
const MOST_CANDIDATES = 20;

/** Tasks that start together: one, or several that streams connect. */
interface Unit {
  readonly steps: Step[];
  readonly needs: Step[];
  /** The need that ends last. */
  after?: Step;
  unplaced: number;
  readyMs: number;
  /** How much later it could start. */
  slackMs: number;
}

interface Step {
  readonly task: TaskReport;
  readonly unit: Unit;
  readonly dependents: Unit[];
  readonly producers: Step[];
  realEndMs: number;
  endMs: number;
  slackMs: number;
}

export function criticalPath(tasks: readonly TaskReport[]): string[] {
  return analyse(tasks).path.map(({ id }) => id);
}

export function analyse(tasks: readonly TaskReport[]): Analysis {
  const steps = link(tasks);
  const units = replay(steps);
  const started = steps.filter(({ task }) => setsPace(task));
  // From the back, so that a tie goes to the task that comes later in the graph.
  const last = maxBy(started.toReversed(), ({ endMs }) => endMs);
  const pathMs = last?.endMs ?? 0;

  for (const unit of units.toReversed()) findSlack(unit, pathMs);
  const chain = chainTo(last);
  return {
    path: chain.map(({ task }) => task),
    pathMs,
    waitedMs: Math.max(0, (maxBy(started, ({ realEndMs }) => realEndMs)?.realEndMs ?? 0) - pathMs),
    slackMs: new Map(started.map(({ task, slackMs }) => [task.id, slackMs])),
    bottleneck: bottleneckOf(chain, started),
  };
}

/** A task that another one stopped lasted as long as that one let it, so its time explains nothing. */
function setsPace(task: TaskReport): boolean {
  const stopped = task.blockedBy !== undefined || task.cause?.type === 'cancelled-by';
  return hasStarted(task) && !stopped;
}

function link(tasks: readonly TaskReport[]): Step[] {
  const newUnit = (): Unit => ({ steps: [], needs: [], unplaced: 0, readyMs: 0, slackMs: Infinity });
  const shared = new Map<string, Unit>();
  for (const group of streamGroups(tasks.map(({ id, stdin = [] }) => ({ id, stdin })))) {
    const unit = newUnit();
    for (const { id } of group) shared.set(id, unit);
  }

  const steps = new Map<string, Step>();
  for (const task of tasks) {
    const unit = shared.get(task.id) ?? newUnit();
    const step: Step = {
      task,
      unit,
      dependents: [],
      producers: [],
      realEndMs: 0,
      endMs: 0,
      slackMs: Infinity,
    };
    unit.steps.push(step);
    steps.set(task.id, step);
  }
  const stepsOf = (ids: readonly string[] = []): Step[] => ids.flatMap((id) => steps.get(id) ?? []);
  for (const { task, unit, producers } of steps.values()) {
    producers.push(...stepsOf(task.stdin));
    for (const need of stepsOf(task.needs)) {
      need.dependents.push(unit);
      unit.needs.push(need);
      unit.unplaced++;
    }
  }
  return [...steps.values()];
}

/** Times every step, and gives the units with each one after its needs. */
function replay(steps: readonly Step[]): Unit[] {
  const units = [...new Set(steps.map(({ unit }) => unit))].filter(({ unplaced }) => unplaced === 0);
  for (const unit of units) {
    unit.after = maxBy(unit.needs, ({ endMs }) => endMs);
    unit.readyMs = unit.after?.endMs ?? 0;
    const realReadyMs = maxBy(unit.needs, ({ realEndMs }) => realEndMs)?.realEndMs ?? 0;
    const queuedMs = unit.steps.reduce((most, { task }) => Math.max(most, task.queuedMs ?? 0), 0);
    for (const step of unit.steps) {
      const startMs = step.task.startMs ?? realReadyMs;
      // More slots would not shorten a `delay` or a cache lookup.
      const pauseMs = Math.max(0, startMs - queuedMs - realReadyMs);
      const ms = setsPace(step.task) ? workMs(step.task) : 0;
      step.realEndMs = startMs + ms;
      step.endMs = unit.readyMs + pauseMs + ms;
      for (const next of step.dependents) if (--next.unplaced === 0) units.push(next);
    }
  }
  return units;
}

/** The unit's dependents have theirs already. Consumers go first, since a slower producer delays them too. */
function findSlack(unit: Unit, pathMs: number): void {
  for (const step of unit.steps.toReversed()) {
    step.slackMs = step.dependents.reduce(
      (least, next) => Math.min(least, next.readyMs - step.endMs + next.slackMs),
      Math.min(step.slackMs, Math.max(0, pathMs - step.endMs)),
    );
    for (const producer of step.producers) producer.slackMs = Math.min(producer.slackMs, step.slackMs);
    unit.slackMs = Math.min(unit.slackMs, step.slackMs);
  }
}

function lastProducer({ producers }: Step): Step | undefined {
  return maxBy(producers, ({ endMs }) => endMs);
}

function chainTo(last: Step | undefined): Step[] {
  const chain = new Set<Step>();
  for (let step = last; step && !chain.has(step); step = lastProducer(step) ?? step.unit.after)
    chain.add(step);
  return [...chain].filter(({ task }) => setsPace(task)).reverse();
}

function bottleneckOf(chain: readonly Step[], steps: readonly Step[]): Analysis['bottleneck'] {
  // A consumer answers only for the time after its input has ended.
  const ownMs = (step: Step): number =>
    Math.min(workMs(step.task), step.endMs - (lastProducer(step)?.endMs ?? 0));
  const longest = chain.toSorted((a, b) => ownMs(b) - ownMs(a)).slice(0, MOST_CANDIDATES);
  const gains = longest.map((step) => {
    const startMs = step.endMs - ownMs(step);
    const beside = steps.filter(
      ({ endMs, unit }) => endMs > startMs && unit.readyMs < step.endMs && unit !== step.unit,
    );
    return {
      task: step.task,
      gainMs: beside.reduce((most, { slackMs }) => Math.min(most, slackMs), ownMs(step)),
    };
  });
  return maxBy(gains, ({ gainMs }) => gainMs);
}
