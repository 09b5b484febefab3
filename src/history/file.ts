// The stored form of a history. Every later release has to read it: see docs/history.md.
import fs from 'node:fs';
import path from 'node:path';
import type { Timing, Timings } from '../report/timings';
import { isSystemError } from '../system/errors';
import { writeAtomically } from '../system/files';

export const FORMAT_VERSION = 1;

/** Room for the largest graph, and for some tasks that it no longer has. */
export const MAX_TASKS = 60_000;
const MAX_FILES = 50;

type Row = [
  id: string,
  durationMs: number,
  spreadMs: number,
  runs: number,
  cores: number | null,
  peakMemoryBytes: number | null,
];

export class HistoryFile {
  private fromLaterVersion = false;

  constructor(private readonly file: string) {}

  /** A file that is missing, unreadable, damaged or from a later version is an empty history. */
  read(): Timings {
    try {
      const parsed = parseHistory(fs.readFileSync(this.file, 'utf8'));
      this.fromLaterVersion = parsed === 'later version';
      return parsed === 'later version' ? new Map() : parsed;
    } catch (error) {
      if (!isSystemError(error)) throw error;
      return new Map();
    }
  }

  /** Replaces what was last read, unless a later version wrote that. */
  write(text: string): void {
    if (this.fromLaterVersion) return;
    writeAtomically(this.file, text);
    dropOldest(path.dirname(this.file));
  }
}

function dropOldest(folder: string): void {
  const files = fs
    .readdirSync(folder)
    .map((name) => path.join(folder, name))
    .map((file) => ({ file, changed: fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((a, b) => b.changed - a.changed);
  for (const { file } of files.slice(MAX_FILES)) fs.rmSync(file, { force: true });
}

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
    [row[1], row[2], row[3], row[4] ?? 0, row[5] ?? 0].every(isAmount)
  );
}

function isAmount(value: unknown): boolean {
  return typeof value === 'number' && value >= 0 && value <= Number.MAX_SAFE_INTEGER;
}
