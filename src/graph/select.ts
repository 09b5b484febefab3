// Which tasks of a checked graph take part in this run.
import type { Draft } from './draft';
import { Graph } from './graph';
import type { Task } from './model';
import { isPattern, type Names } from './names';
import type { Source } from './source';
import { listed, quoted } from './wording';

export interface Request {
  /** Absent for every task. */
  readonly wanted?: ReadonlySet<string>;
  /** Those of them that were named, not only matched by a pattern. */
  readonly named: ReadonlySet<string>;
  readonly excluded: ReadonlySet<string>;
  readonly skipped: ReadonlySet<string>;
}

export interface Selection {
  readonly graph: Graph;
  /** The tasks that count as passed without running. */
  readonly skipped: ReadonlySet<string>;
  /** The on-demand tasks that `targets` names, and that therefore run. */
  readonly woken: ReadonlySet<string>;
  readonly notices: string[];
}

export function readRequest(input: { targets: string; skip: string }, names: Names, source: Source): Request {
  const resolve = (list: readonly string[], key: string, mustRun = false): Set<string> =>
    new Set(list.flatMap((name) => tasksNamed(name, key, mustRun, names, source)).map(({ id }) => id));
  const targets = split(input.targets, 'targets', names, source);
  const wanted = targets?.filter((name) => !name.startsWith('!')) ?? [];
  const excluded = targets?.filter((name) => name.startsWith('!')).map((name) => name.slice(1)) ?? [];
  return {
    wanted: wanted.length > 0 || targets?.length === 0 ? resolve(wanted, 'targets', true) : undefined,
    named: resolve(
      wanted.filter((name) => !isPattern(name)),
      'targets',
    ),
    excluded: resolve(excluded, 'targets'),
    skipped: resolve(split(input.skip, 'skip', names, source) ?? [], 'skip'),
  };
}

/** Gives undefined for a blank input, which is not the same as an empty JSON array. */
function split(input: string, key: string, names: Names, source: Source): string[] | undefined {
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
    // Reported below, as an array of anything else is.
  }
  source.report(
    undefined,
    `"${key}" must be ids such as "lint, test" or a JSON array of them, not ${quoted(input.trim())}.`,
  );
  return [];
}

function tasksNamed(name: string, key: string, mustRun: boolean, names: Names, source: Source): Draft[] {
  const ids = names.matching(name);
  if (ids.length === 0) source.report(undefined, `"${key}" names ${names.unknown(name)}`);
  const members = ids.flatMap((id) => names.get(id));
  const tasks = members.filter(({ leftOut }) => !leftOut);
  if (mustRun && members.length > 0 && tasks.length === 0) {
    source.report(
      undefined,
      `"targets" names ${quoted(name)}, but no package that it covers has the script.`,
    );
  }
  return tasks;
}

/** @param affected the packages whose tasks may be selected by themselves; absent for all */
export function select(
  whole: Graph,
  request: Request,
  affected: ReadonlySet<string> | undefined,
  source: Source,
): Selection {
  const { wanted, named } = request;
  const excluded = whole.withDescendants(request.excluded);
  const roots = whole.tasks.filter(
    (task) =>
      (wanted?.has(task.id) ?? true) &&
      !excluded.has(task.id) &&
      (task.package === undefined || (affected?.has(task.package) ?? true)),
  );
  const kept = whole.withAncestors(roots.map(({ id }) => id));
  const woken = new Set([...named].filter((id) => kept.has(id) && whole.get(id).onDemand));
  const tasks = whole.tasks.filter(({ id }) => kept.has(id)).map((task) => narrowed(task, kept, woken));
  const unchanged =
    tasks.length === whole.tasks.length && tasks.every((task, index) => task === whole.tasks[index]);
  const skipped = new Set([...request.skipped].filter((id) => kept.has(id)));
  checkSkippedProducers(tasks, skipped, source);

  const lost = [...named].filter((id) => excluded.has(id) && !request.excluded.has(id));
  const notices =
    lost.length === 0 ? [] : [`Left out, because of a need that "targets" excludes: ${listed(lost)}.`];
  return { graph: unchanged ? whole : new Graph(tasks), skipped, woken, notices };
}

function narrowed(task: Task, kept: ReadonlySet<string>, woken: ReadonlySet<string>): Task {
  const onDemand = task.onDemand && !woken.has(task.id);
  const cancels = task.cancels.filter((id) => kept.has(id));
  return onDemand === task.onDemand && cancels.length === task.cancels.length
    ? task
    : { ...task, onDemand, cancels };
}

function checkSkippedProducers(tasks: readonly Task[], skipped: ReadonlySet<string>, source: Source): void {
  for (const { id, stdin } of tasks) {
    const producer = stdin.find((other) => skipped.has(other));
    if (producer === undefined || skipped.has(id)) continue;
    source.report(
      undefined,
      `"skip" names ${quoted(producer)}, but ${quoted(id)} reads its output. Skip both or neither.`,
    );
  }
}
