// Each pattern is published in the schema too, so it uses no flags.
const NUMBER = String.raw`\d+(?:\.\d+)?`;
const MILLISECONDS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const SPAN = `(?:${NUMBER} ?(?:ms|s|m|h) ?)+`;

export const DURATION = new RegExp(`^(?:0|${SPAN})$`);
export const SIZE = new RegExp(`^(${NUMBER}) ?(?:([KMGTkmgt])i?[Bb]?|B)$`);
export const RATE = new RegExp(`^(${NUMBER}) ?/ ?(ms|s|m|h|${SPAN})$`);

/** Node's timers fire at once when given more than about 24.8 days. */
export const LONGEST_MS = 24 * 24 * 3_600_000;

export function parseDuration(text: string): number | undefined {
  if (!DURATION.test(text)) return undefined;
  let total = 0;
  for (const [, amount, unit = ''] of text.matchAll(/([\d.]+) ?(ms|s|m|h)/g)) {
    total += Number(amount) * (MILLISECONDS[unit] ?? 0);
  }
  return total <= LONGEST_MS ? Math.round(total) : undefined;
}

/** Memory is sold and limited in powers of 1024, so `GB` and `GiB` are the same. */
export function parseSize(text: string): number | undefined {
  const [, amount, prefix = 'B'] = SIZE.exec(text) ?? [];
  const bytes = Math.round(Number(amount) * 1024 ** 'BKMGT'.indexOf(prefix.toUpperCase()));
  return Number.isSafeInteger(bytes) && bytes > 0 ? bytes : undefined;
}

/** The count is always whole: `0.5/s` is one in two seconds. */
export function parseRate(text: string): { count: number; perMs: number } | undefined {
  const [, amount, period = ''] = RATE.exec(text) ?? [];
  const count = Number(amount);
  const perMs = MILLISECONDS[period] ?? parseDuration(period);
  if (!perMs || !(count > 0 && count <= Number.MAX_SAFE_INTEGER) || perMs / count > LONGEST_MS)
    return undefined;
  return Number.isInteger(count) ? { count, perMs } : { count: 1, perMs: perMs / count };
}
