// Numbers, durations and lists in words.

/** `12,345`. */
export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** `1 task`, `2 batches`, `3 misses`. */
export function plural(n: number, noun: string): string {
  const ending = n === 1 ? '' : /(s|x|ch|sh)$/.test(noun) ? 'es' : 's';
  return `${formatCount(n)} ${noun}${ending}`;
}

/** `850ms`, `12.3s`, `2m 5s`, `1h 20m`. */
export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${Math.round(ms)}ms`;
  if (ms < 59_950) return `${Math.round(ms / 100) / 10}s`;
  const seconds = Math.round(ms / 1000);
  return seconds < 3600 ? inSixties(seconds, 'm', 's') : inSixties(Math.round(seconds / 60), 'h', 'm');
}

function inSixties(count: number, large: string, small: string): string {
  const whole = `${Math.floor(count / 60)}${large}`;
  return count % 60 === 0 ? whole : `${whole} ${count % 60}${small}`;
}

/** `a, b and 3 more`. Only the items that are shown are rendered. */
export function listSome<T>(items: readonly T[], most: number, render: (item: T) => string): string {
  const shown = items.slice(0, most).map(render).join(', ');
  return items.length > most ? `${shown} and ${formatCount(items.length - most)} more` : shown;
}

/** Joins the parts that have something to say. */
export function joinParts(parts: readonly (string | false | undefined)[], separator = ' · '): string {
  return parts.filter(Boolean).join(separator);
}
