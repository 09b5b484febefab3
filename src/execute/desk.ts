// The folder that one attempt has to itself: its script and its file commands.
import fs from 'node:fs';
import path from 'node:path';
import type { Variables } from '../graph/model';
import { outputsOf, type Pairs, parsePairs, parsePath } from './file-commands';
import { NO_VALUES, type Values } from './values';
import { commandFileText } from '../windows';

const FILES = ['GITHUB_OUTPUT', 'GITHUB_ENV', 'GITHUB_PATH', 'GITHUB_STEP_SUMMARY'] as const;
const MAX_FILE_MIB = 16;

export interface Written {
  readonly values: Values;
  readonly summary: string;
  readonly mistake?: string;
}

export const NOTHING_WRITTEN: Written = { values: NO_VALUES, summary: '' };

export class Desk {
  readonly env: Variables;
  /** Those of its files that were not empty, or not there, when last read. */
  private used: readonly string[] = [];

  constructor(readonly folder: string) {
    this.env = Object.fromEntries(FILES.map((name) => [name, this.file(name)]));
  }

  /** Gives the file's path. */
  write(name: string, content: string | Buffer): string {
    const file = this.file(name);
    // Written over, since a new file is slow, and file systems flush one that was emptied as soon as it is closed.
    const fd = fs.openSync(file, fs.constants.O_WRONLY | fs.constants.O_CREAT, 0o700);
    try {
      fs.writeFileSync(fd, content);
      fs.ftruncateSync(fd, Buffer.byteLength(content));
    } finally {
      fs.closeSync(fd);
    }
    return file;
  }

  read(): Written {
    const sizes = FILES.map((name) => fs.statSync(this.file(name), { throwIfNoEntry: false })?.size);
    this.used = FILES.filter((_, index) => sizes[index] !== 0);
    if (this.used.length === 0) return NOTHING_WRITTEN;

    const mistakes: string[] = [];
    const text = (name: (typeof FILES)[number]): string => {
      const size = sizes[FILES.indexOf(name)] ?? 0;
      if (size <= MAX_FILE_MIB * 2 ** 20)
        return size === 0 ? '' : commandFileText(fs.readFileSync(this.file(name)));
      // As on the runner, a summary that is too large does not fail its task.
      if (name === 'GITHUB_STEP_SUMMARY') return `This summary was left out: it is over ${MAX_FILE_MIB} MiB.`;
      mistakes.push(`${name} is over the limit of ${MAX_FILE_MIB} MiB`);
      return '';
    };
    const pairs = (name: (typeof FILES)[number]): Pairs['pairs'] => {
      const parsed = parsePairs(text(name));
      if (parsed.mistake !== undefined) mistakes.push(`${name} ${parsed.mistake}`);
      return parsed.pairs;
    };
    const values = {
      outputs: outputsOf(pairs('GITHUB_OUTPUT')),
      env: Object.fromEntries(pairs('GITHUB_ENV')),
      path: parsePath(text('GITHUB_PATH')),
    };
    return { values, summary: text('GITHUB_STEP_SUMMARY'), mistake: mistakes[0] };
  }

  moveTo(folder: string): Desk {
    fs.renameSync(this.folder, folder);
    const moved = new Desk(folder);
    moved.used = this.used;
    return moved;
  }

  remove(): void {
    try {
      fs.rmSync(this.folder, { recursive: true, force: true });
    } catch {
      // It goes with the scratch folder.
    }
  }

  /** Whether it can serve again, which it cannot once a task has removed some of it. */
  clear(): boolean {
    try {
      // Anew, because file systems flush a file that was emptied as soon as it is closed.
      for (const name of this.used) {
        fs.unlinkSync(this.file(name));
        fs.writeFileSync(this.file(name), '');
      }
      return fs.existsSync(this.folder);
    } catch {
      return false;
    }
  }

  file(name: string): string {
    return this.folder + path.sep + name;
  }
}

export class Desks {
  private readonly spare: Desk[] = [];
  private count = 0;

  constructor(private readonly scratch: string) {}

  take(): Desk {
    const spare = this.spare.pop();
    if (spare?.clear()) return spare;
    const desk = new Desk(this.newFolder());
    fs.mkdirSync(desk.folder, { recursive: true, mode: 0o700 });
    for (const file of Object.values(desk.env)) fs.writeFileSync(file, '');
    return desk;
  }

  /**
   * Only for a desk whose processes are all gone. One rename gives its files paths that no task knows, at a fraction
   * of the cost of new files. It cannot wait, since an older process may have been told the paths.
   */
  giveBack(desk: Desk): void {
    try {
      this.spare.push(desk.moveTo(this.newFolder()));
    } catch {
      // A task has removed it.
    }
  }

  private newFolder(): string {
    return `${this.scratch}${path.sep}${++this.count}`;
  }
}
