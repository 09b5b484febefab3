// Races in words, for the log and the summary.
import { listSome } from '../system/format';
import { groupBy } from '../system/lists';
import { andMore, blocks, code } from './markdown';
import type { Race } from './model';

const MOST_FILES = 3;
const MOST_LISTED = 25;

/** One sentence for each pair of tasks, since one `needs` mends all of their files. */
export function describeRaces(races: readonly Race[], quote: (text: string) => string): string[] {
  const pairs = groupBy(races, ({ kind, writer, other }) => JSON.stringify([kind, writer, other]));
  return [...pairs.values()].map((alike) => {
    const [{ kind, writer, other, advice }] = alike;
    const files = listSome(alike, MOST_FILES, ({ file }) => quote(file));
    const what =
      kind === 'read-write'
        ? `${quote(other)} reads ${files}, which ${quote(writer)} writes`
        : `${quote(other)} and ${quote(writer)} both write ${files}`;
    return `${what}, and nothing puts them in order. Add to ${quote(other)}: ${quote(advice)}`;
  });
}

export function raceList(races: readonly Race[]): string {
  if (races.length === 0) return '';
  const items = describeRaces(races, code).map((sentence) => `- ⚠️ ${sentence}`);
  return blocks('### Races', items.slice(0, MOST_LISTED).join('\n'), andMore(items.length - MOST_LISTED));
}
