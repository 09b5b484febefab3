// Which tasks of a checked graph take part in this run.
import { scriptWithArguments } from '../system/arguments';
import { messageOf } from '../system/errors';
import { defaultShells } from '../system/windows';
import type { TaskNode } from './expand/node';
import { Graph } from './graph';
import { isJoin, type Task } from './model';
import { isPattern, type Names } from './expand/names';
import type { Source } from './parse/source';
import { listed, quoted } from './wording';

interface Request {
  /** Absent for every task. */
  readonly wanted?: ReadonlySet<string>;
  /** Those of them that were named, not only matched by a pattern. */
  readonly named: ReadonlySet<string>;
  readonly excluded: ReadonlySet<string>;
  readonly skipped: ReadonlySet<string>;
}

export interface Selection {
  readonly graph: Graph;
  /** The graph before anything was left out. */
  readonly whole: Graph;
  /** The tasks that count as passed without running. */
  readonly skipped: ReadonlySet<string>;
  /** The on-demand tasks that `targets` names, and that therefore run. */
  readonly woken: ReadonlySet<string>;
  readonly notices: string[];
}

/** Messages use a verb and not the name of the setting, which differs between the Action and the command line. */
type Verb = 'run' | 'leave out' | 'skip';

export function readRequest(input: { targets: string; skip: string }, names: Names, source: Source): Request {
  const resolve = (list: readonly string[], verb: Verb): Set<string> =>
    new Set(list.flatMap((name) => tasksNamed(name, verb, names, source)).map(({ id }) => id));
  const targets = split(input.targets, 'run', names, source);
  const wanted = targets?.filter((name) => !name.startsWith('!')) ?? [];
  const excluded = targets?.filter((name) => name.startsWith('!')).map((name) => name.slice(1)) ?? [];
  return {
    wanted: wanted.length > 0 || targets?.length === 0 ? resolve(wanted, 'run') : undefined,
    named: resolve(
      wanted.filter((name) => !isPattern(name)),
      'run',
    ),
    excluded: resolve(excluded, 'leave out'),
    skipped: resolve(split(input.skip, 'skip', names, source) ?? [], 'skip'),
  };
}

/** Gives undefined for a blank input, which is not the same as an empty JSON array. */
function split(input: string, verb: Verb, names: Names, source: Source): string[] | undefined {
  const words = input.split(/[\s,]+/).filter(Boolean);
  const [first] = words;
  if (first === undefined) return undefined;
  if (!first.startsWith('[') || names.has(first)) return words;
  try {
    // A number keeps its digits: 1.10 is not the id 1.1.
    const items: unknown = JSON.parse(
      input.replace(/"(?:\\.|[^"\\])*"|(-?\d[\d.]*)/g, (all, digits?: string) =>
        digits ? `"${digits}"` : all,
      ),
    );
    if (Array.isArray(items) && items.every((item) => typeof item === 'string')) return items;
  } catch {
    // Invalid JSON gets the same message as an array of the wrong things.
  }
  source.report(
    undefined,
    `The tasks to ${verb} must be ids such as "lint, test" or a JSON array of them, not ${quoted(input.trim())}.`,
  );
  return [];
}

function tasksNamed(name: string, verb: Verb, names: Names, source: Source): TaskNode[] {
  const ids = names.matching(name);
  if (ids.length === 0) source.report(undefined, `Cannot ${verb} ${names.unknown(name)}`);
  const members = ids.flatMap((id) => names.get(id));
  const tasks = members.filter(({ leftOut }) => !leftOut);
  if (verb === 'run' && members.length > 0 && tasks.length === 0) {
    const reason = members[0]?.definition.spec['for-each']
      ? 'it has no script or no match for "for-each"'
      : 'no package that it covers has the script';
    source.report(undefined, `Cannot run ${quoted(name)}: ${reason}.`);
  }
  return tasks;
}

/** Gives the arguments to the targets themselves, and never to the tasks that they need. */
export function withArguments(
  tasks: Task[],
  { args = [], shell }: { args?: readonly string[]; shell?: string },
  { wanted, excluded, skipped }: Request,
  source: Source,
): Task[] {
  if (args.length === 0) return tasks;
  const takers = new Set(tasks.filter((task) => wanted?.has(task.id) && !isJoin(task)));
  // An empty list of targets is meant to run nothing.
  if (wanted?.size !== 0 && takers.size === 0) {
    source.report(
      undefined,
      'No target has a script to take the arguments after "--". Name the task that should get them.',
    );
  }
  for (const task of takers) {
    if (task.run === undefined || excluded.has(task.id) || skipped.has(task.id)) continue;
    const [program = ''] = (task.shell ?? shell ?? defaultShells()[0]).split(' ');
    try {
      scriptWithArguments(task.run, program.toLowerCase(), args);
    } catch (error) {
      source.report(undefined, `Cannot run ${quoted(task.family ?? task.id)}: ${messageOf(error)}.`);
    }
  }
  return tasks.map((task) => (takers.has(task) ? { ...task, args } : task));
}

/** @param affected the packages that a change can touch; absent for all */
export function select(
  whole: Graph,
  request: Request,
  affected: ReadonlySet<string> | undefined,
  source: Source,
): Selection {
  const { wanted, named } = request;
  const excluded = whole.withDescendants(request.excluded);
  const reached = affected && reachedFrom(affected, whole);
  const roots = whole.tasks.filter(
    (task) =>
      (wanted?.has(task.id) ?? true) &&
      !excluded.has(task.id) &&
      (task.package === undefined || (reached?.has(task.id) ?? true)),
  );
  const kept = whole.withAncestors(roots.map(({ id }) => id));
  const woken = new Set([...named].filter((id) => kept.has(id) && whole.get(id).onDemand));
  const tasks = whole.tasks
    .filter(({ id }) => kept.has(id))
    .map((task) => ({
      ...task,
      onDemand: task.onDemand && !woken.has(task.id),
      cancels: task.cancels.filter((id) => kept.has(id)),
    }));
  const skipped = new Set([...request.skipped].filter((id) => kept.has(id)));
  checkSkippedProducers(tasks, skipped, source);

  const lost = [...named].filter((id) => excluded.has(id) && !request.excluded.has(id));
  if (lost.length > 0 && wanted && [...wanted].every((id) => excluded.has(id)))
    source.report(
      undefined,
      `Nothing would run, because "!" excludes a need of ${listed(lost)}. To run a task without a need, name that need in "skip".`,
    );
  const notices =
    lost.length === 0 ? [] : [`Left out, because of a need that "!" excludes: ${listed(lost)}.`];
  return { graph: new Graph(tasks), whole, skipped, woken, notices };
}

/** The selected tasks, less those in `skip` and the on-demand ones that nothing can wake. */
export function tasksThatMayRun({ graph, skipped }: Selection): Set<string> {
  const ids = graph.withAncestors(graph.tasks.filter(({ onDemand }) => !onDemand).map(({ id }) => id));
  for (const id of skipped) ids.delete(id);
  return ids;
}

/** A change also reaches other packages through needs such as `web#build`, which no manifest shows. */
function reachedFrom(packages: ReadonlySet<string>, graph: Graph): Set<string> {
  const own = graph.tasks.filter((task) => task.package !== undefined && packages.has(task.package));
  return graph.withDescendants(own.map(({ id }) => id));
}

function checkSkippedProducers(tasks: readonly Task[], skipped: ReadonlySet<string>, source: Source): void {
  for (const { id, stdin } of tasks) {
    const producer = stdin.find((other) => skipped.has(other));
    if (producer === undefined || skipped.has(id)) continue;
    source.report(
      undefined,
      `Cannot skip ${quoted(producer)}, because ${quoted(id)} reads its output. Skip both or neither.`,
    );
  }
}
