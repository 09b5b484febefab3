// The real scheduler, with a fake clock and fake processes.
import { Graph } from '../../src/graph/graph';
import { plainTask } from '../../src/graph/model';
import { PASSED } from '../../src/schedule/model';
import { makePolicy } from '../../src/schedule/policy';
import { Scheduler } from '../../src/schedule/scheduler';

const when = (source, holds) => ({
  source,
  reads: [],
  checksStatus: true,
  holds: ({ status }) => holds(status),
});
export const ALWAYS = when('always()', () => true);
export const ON_FAILURE = when('failure()', ({ failure }) => failure);
export const ON_CANCEL = when('cancelled()', ({ cancelled }) => cancelled);
export const NEVER = { source: 'false', reads: [], checksStatus: false, holds: () => false };
export const SERVICE = { timeoutMs: Infinity };

/**
 * Besides a task's own keys, a spec has `ms` (for a service, until it is ready), `fails` (how many attempts fail),
 * `diesAfter` (a ready service), `hit` (cached), `stopMs` and `light` (takes no slot).
 */
export function play(specs, options = {}) {
  const {
    slots = 2,
    memory = 100,
    failFast = false,
    skip = [],
    cancelAt,
    slowDecisions,
    timings,
    check,
  } = options;
  const tasks = Object.entries(specs).map(([id, spec]) => ({
    ...plainTask(id),
    run: 'true',
    ms: 10,
    ...spec,
  }));
  const graph = new Graph(tasks);
  const known = new Map(
    timings ? tasks.map(({ id, ms }) => [id, { durationMs: ms, spreadMs: 0, runs: 1 }]) : [],
  );
  const made = makePolicy(graph, known, slots, { cores: slots, memory });
  const policy = {
    ...made,
    maxSlotless: 3,
    demand: (task) => ({ ...made.demand(task), ...(task.light && { slots: 0 }) }),
  };

  const run = {
    now: 0,
    graph,
    policy,
    starts: [],
    outcomes: {},
    wokenBy: {},
    startMs: {},
    endMs: {},
    running: new Map(),
    serving: new Set(),
  };
  let events = [];
  const later = (ms, task, action) => events.push({ atMs: run.now + ms, task, action });
  const exit = (task, outcome) => {
    events = events.filter((event) => event.task !== task);
    run.running.delete(task.id);
    run.serving.delete(task.id);
    scheduler.exited(task, outcome);
  };
  const FAILED = { status: 'failure', cause: { type: 'error', message: 'exit code 1' } };
  const serve = (task) => {
    run.serving.add(task.id);
    if (task.diesAfter !== undefined) later(task.diesAfter, task, () => exit(task, FAILED));
    scheduler.serving(task);
  };

  const scheduler = new Scheduler(
    graph,
    policy,
    { failFast, skipped: new Set(skip) },
    {
      now: () => run.now,
      holds: (task, status) => task.condition.holds({ status }),
      decide(task) {
        const verdict = task.hit ? { status: 'cached' } : 'run';
        if (!slowDecisions) return verdict;
        later(1, undefined, () => scheduler.decided(task, verdict));
        return 'later';
      },
      woken: (task, by) => (run.wokenBy[task.id] = by.id),
      start(started, attempt) {
        for (const task of started) {
          options.onStart?.(task, run);
          run.starts.push(task.id);
          run.startMs[task.id] = [...(run.startMs[task.id] ?? []), run.now];
          run.running.set(task.id, started);
          const fails = attempt <= (task.fails ?? 0);
          later(task.ms, task, () =>
            task.service && !fails ? serve(task) : exit(task, fails ? FAILED : PASSED),
          );
        }
      },
      stop(task) {
        events = events.filter((event) => event.task !== task);
        later(task.stopMs ?? 0, task, () => exit(task, FAILED));
      },
      finished(task, outcome) {
        if (task.id in run.outcomes) throw new Error(`${task.id} finished twice`);
        if (run.running.has(task.id)) throw new Error(`${task.id} finished while it was running`);
        run.outcomes[task.id] = outcome;
        run.endMs[task.id] = run.now;
      },
    },
  );

  if (cancelAt !== undefined) {
    later(cancelAt, undefined, () => scheduler.cancel(false));
    later(cancelAt + 100, undefined, () => scheduler.cancel(true));
  }
  scheduler.begin();
  for (check?.(run); !scheduler.done; check?.(run)) {
    const [event] = events.sort((a, b) => a.atMs - b.atMs);
    const timerMs = scheduler.nextTimerMs ?? Infinity;
    run.now = Math.min(timerMs, event?.atMs ?? Infinity);
    if (run.now === Infinity) throw new Error('The run hangs');
    if (event?.atMs === run.now) events.shift().action();
    else scheduler.tick();
  }
  const statuses = Object.fromEntries(Object.entries(run.outcomes).map(([id, { status }]) => [id, status]));
  return { ...run, statuses };
}
