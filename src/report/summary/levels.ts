// What the graph and the table by level share, for a run and for a plan.
import { formatCount, joinParts } from '../../system/format';
import { groupBy, type Some } from '../../system/lists';
import type { PlannedTask } from '../model';
import type { Outcome } from '../outcome';

/** Up to this many tasks, each has a row in the table and its own arrows in the graph. */
export const MOST_UNFOLDED = 20;
const MOST_LEVELS = 20;

/** What a run's tasks and a plan's have in common. */
export type GraphTask = Pick<PlannedTask, 'id' | 'name' | 'level' | 'needs' | 'family' | 'stdin'>;

export interface TaskView extends GraphTask {
  readonly shortName: string;
  readonly outcome: Outcome;
  /** Shown under its name in the graph. Our own words, so it is not escaped. */
  readonly caption: string;
  /** Where not all tasks of a level are named, the longest come first. */
  readonly ms: number;
  /** Why it had to run. */
  readonly why?: string;
  readonly critical?: boolean;
  readonly blockedBy?: string;
  /** The label of the stream that it writes. Our own words too. */
  readonly streamed?: string;
}

/**
 * The tasks of each level, longest first. In a very deep graph, neighbouring levels share a group.
 * @param tasks in graph order
 */
export function byLevel<T extends TaskView>(tasks: readonly T[]): { levels: string; tasks: Some<T> }[] {
  const levelsPerGroup = Math.ceil((tasks.at(-1)?.level ?? 1) / MOST_LEVELS);
  return [...groupBy(tasks, ({ level }) => Math.ceil(level / levelsPerGroup)).values()].map((group) => {
    const [first, last] = [group[0].level, group.at(-1)?.level ?? 0];
    const levels = joinParts([formatCount(first), last > first && formatCount(last)], '–');
    return { levels, tasks: group.sort((a, b) => b.ms - a.ms) };
  });
}

export type ShortName = (task: GraphTask) => string;

/**
 * Gives a task's name without its package's scope: `@acme/ui#build` and `@acme/acme-ui#build` become `ui#build`.
 * Packages that would then look alike keep their full names.
 */
export function shortNames(tasks: readonly GraphTask[]): ShortName {
  const packageOf = ({ id, family = '' }: GraphTask): string =>
    id.endsWith(`#${family}`) ? id.slice(0, -family.length - 1) : '';
  const unscoped = (name: string): string => name.replace(/^@([^/]+)\/(\1-(?=.))?/, '');
  const alike = groupBy(new Set(tasks.map(packageOf)), unscoped);
  return (task) => {
    const name = packageOf(task);
    return alike.get(unscoped(name))?.length === 1
      ? task.name.replace(name, () => unscoped(name))
      : task.name;
  };
}
