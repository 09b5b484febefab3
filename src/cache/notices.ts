// What the summary says of the cache as a whole.
import { listSome } from '../system/format';
import { groupBy } from '../system/lists';
import type { Difference } from './key/explain';
import type { Method } from './key/first-keys';

export const OBSERVING_IS_OFF = 'observe is false';

/** @param noTracer why nothing was observed, if so */
export function kindOfKeys(noTracer: string | undefined, methods: ReadonlyMap<string, Method>): string[] {
  if (noTracer !== undefined) {
    const cure =
      noTracer === OBSERVING_IS_OFF ? '' : ' On Linux with a working strace, fewer tasks would run.';
    return [
      `Cache keys hold all that each task might read. Nothing is observed, because ${noTracer}.${cure}`,
    ];
  }
  const hindered = [...methods].flatMap(([id, method]) =>
    method.observed ? [] : { id, obstacle: method.obstacle },
  );
  const exceptions = [...groupBy(hindered, ({ obstacle }) => obstacle)].map(
    ([obstacle, tasks]) => ` Not observed, because ${obstacle ?? ''}: ${listSome(tasks, 3, ({ id }) => id)}.`,
  );
  return [`Cache keys hold what each task was observed to read.${exceptions.join('')}`];
}

/** @param misses the differences of each task that had an earlier result, and none of which was a hit */
export function commonVariables(misses: readonly (readonly Difference[])[]): string[] {
  const [first = []] = misses;
  const isEverywhere = ({ name, kind, verb }: Difference): boolean =>
    kind === 'variables' &&
    verb !== 'is gone' &&
    misses.every((differences) => differences.some((other) => other.name === name));
  const names = [...new Set(first.filter(isEverywhere).map(({ name }) => name))];
  const isSoleCause = misses.some((differences) => differences.every(({ name }) => names.includes(name)));
  if (names.length === 0 || names.length > 3 || !isSoleCause) return [];
  const list = names.join(', ');
  return [
    `Every cached task missed because of ${list} alone. If no result depends on that, add the input ignore-env: ${list}`,
  ];
}
