// Histories in the state folder.
import fs from 'node:fs';
import path from 'node:path';
import type { Timings } from '../report/timings';
import { isSystemError } from '../system/errors';
import { writeAtomically } from '../system/files';
import { parseHistory } from './format';

const MAX_FILES = 50;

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
  const names = fs.readdirSync(folder);
  if (names.length <= MAX_FILES) return;
  const files = names
    .map((name) => path.join(folder, name))
    .map((file) => ({ file, changed: fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((a, b) => b.changed - a.changed);
  for (const { file } of files.slice(MAX_FILES)) fs.rmSync(file, { force: true });
}
