// Histories in the state folder.
import fs from 'node:fs';
import path from 'node:path';
import { parseHistory } from './format';
import type { Timings } from '../report/timings';

const MAX_FILES = 50;

/** One history's file. Reading it again costs no second parse unless another run has changed it. */
export class HistoryFile {
  private text = '';
  private parsed: Timings | 'later version' = new Map();

  /** @param formerFile read in its place, until it has been written */
  constructor(
    private readonly file: string,
    private readonly formerFile = file,
  ) {}

  /** A file that is missing, damaged or from a later version is an empty history. */
  read(): Timings {
    let text = '';
    try {
      text = fs.readFileSync(fs.existsSync(this.file) ? this.file : this.formerFile, 'utf8');
    } catch {
      // Empty.
    }
    if (text !== this.text) this.parsed = parseHistory(text);
    this.text = text;
    return this.parsed === 'later version' ? new Map() : this.parsed;
  }

  /** Replaces what was last read, in one step, unless a later version wrote that. */
  write(text: string): void {
    if (this.parsed === 'later version') return;
    const folder = path.dirname(this.file);
    const draft = `${this.file}.${process.pid}-${Math.random().toString(36).slice(2)}`;
    fs.mkdirSync(folder, { recursive: true });
    try {
      fs.writeFileSync(draft, text);
      fs.renameSync(draft, this.file);
    } catch (error) {
      fs.rmSync(draft, { force: true });
      throw error;
    }
    if (this.formerFile !== this.file && fs.existsSync(this.formerFile))
      fs.rmSync(this.formerFile, { force: true });
    dropOldest(folder);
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
