// The stored form of a history. Every later release has to read it: see docs/history.md.
import type { Timing, Timings } from '../report/timings';

export const FORMAT_VERSION = 1;

/** Room for the largest graph, and for some tasks that it no longer has. */
export const MAX_TASKS = 60_000;

type Row = [
  id: string,
  durationMs: number,
  spreadMs: number,
  runs: number,
  cores: number | null,
  peakMemoryBytes: number | null,
];

/** A damaged text is an empty history. */
export function parseHistory(text: string): Timings | 'later version' {
  const timings = new Map<string, Timing>();
  let stored: { version?: unknown; tasks?: unknown };
  try {
    stored = Object(JSON.parse(text)) as object;
  } catch {
    return timings;
  }
  if (typeof stored.version === 'number' && stored.version > FORMAT_VERSION) return 'later version';
  if (stored.version !== FORMAT_VERSION || !Array.isArray(stored.tasks)) return timings;
  for (const row of stored.tasks) {
    if (!isRow(row)) continue;
    timings.set(row[0], {
      durationMs: row[1],
      spreadMs: row[2],
      runs: row[3],
      cores: row[4] ?? undefined,
      peakMemoryBytes: row[5] ?? undefined,
    });
  }
  return timings;
}

/** Keeps the first `MAX_TASKS`. */
export function printHistory(timings: Timings): string {
  const tasks: Row[] = [];
  for (const [id, { durationMs, spreadMs, runs, cores, peakMemoryBytes }] of timings) {
    if (tasks.length === MAX_TASKS) break;
    tasks.push([id, durationMs, spreadMs, runs, cores ?? null, peakMemoryBytes ?? null]);
  }
  return `${JSON.stringify({ version: FORMAT_VERSION, tasks })}\n`;
}

function isRow(row: unknown): row is Row {
  return (
    Array.isArray(row) &&
    typeof row[0] === 'string' &&
    isAmount(row[1]) &&
    isAmount(row[2]) &&
    isAmount(row[3]) &&
    isAmount(row[4] ?? 0) &&
    isAmount(row[5] ?? 0)
  );
}

function isAmount(value: unknown): boolean {
  return typeof value === 'number' && value >= 0 && value <= Number.MAX_SAFE_INTEGER;
}
