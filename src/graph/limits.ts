import { formatCount } from '../system/format';

/** A graph that exceeds one of these is refused before it can use up time or memory. */
export const LIMITS = {
  characters: 8_000_000,
  nesting: 64,
  aliasedValues: 1_000_000,
  tasks: 100_000,
  edges: 2_000_000,
  patterns: 2_000,
  matrixCombinations: 10_000,
  matrixEntries: 1_000,
  problems: 100,
} as const;

export function theLimit(name: keyof typeof LIMITS): string {
  return `the limit of ${formatCount(LIMITS[name])}`;
}
