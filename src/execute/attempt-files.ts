// The files that one attempt has to itself: its script, GITHUB_OUTPUT and the like. No file is ever reused, since a
// background process may still hold it open.
import fs from 'node:fs';
import path from 'node:path';
import type { Variables } from '../system/variables';
import { outputsOf, type Pairs, parsePairs, parsePath } from './file-commands';
import { NO_VALUES, type Values } from './values';
import { commandFileText } from '../system/windows';

const FILES = ['GITHUB_OUTPUT', 'GITHUB_ENV', 'GITHUB_PATH', 'GITHUB_STEP_SUMMARY'] as const;
const MAX_FILE_MIB = 16;

export interface Written {
  readonly values: Values;
  readonly summary: string;
  /** What is wrong with one of the files. It fails the task. */
  readonly mistake?: string;
  /** One of the files has been removed, so something may be missing. */
  readonly incomplete?: boolean;
}

export const NOTHING_WRITTEN: Written = { values: NO_VALUES, summary: '' };

export class AttemptFiles {
  readonly env: Variables;
  private readonly files: string[] = [];

  constructor(
    readonly folder: string,
    private readonly number: number,
  ) {
    this.env = Object.fromEntries(FILES.map((name) => [name, this.write(name, '')]));
  }

  /** Returns the file's path. */
  write(name: string, content: string | Buffer, mode = 0o666): string {
    const file = this.file(name);
    this.files.push(file);
    fs.writeFileSync(file, content, { mode, encoding: 'utf8' });
    return file;
  }

  read(): Written {
    const sizes = FILES.map((name) => fs.statSync(this.file(name), { throwIfNoEntry: false })?.size);
    if (sizes.every((size) => size === 0)) return NOTHING_WRITTEN;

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
    return {
      values,
      summary: text('GITHUB_STEP_SUMMARY'),
      mistake: mistakes[0],
      incomplete: sizes.includes(undefined),
    };
  }

  remove(): void {
    for (const file of this.files) {
      try {
        fs.unlinkSync(file);
      } catch {
        // The task removed it, or it will go with the scratch folder.
      }
    }
  }

  private file(name: string): string {
    return `${this.folder}${path.sep}${this.number}-${name}`;
  }
}

/** Gives each running attempt a folder of its own. Folders are reused, because making one is slow. */
export class AttemptFolders {
  private readonly unused: string[] = [];
  private count = 0;

  constructor(private readonly scratch: string) {}

  take(): AttemptFiles {
    this.count++;
    const folder = this.unused.pop() ?? path.join(this.scratch, String(this.count));
    // A task may have emptied the temporary folder.
    if (!fs.existsSync(folder)) fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    return new AttemptFiles(folder, this.count);
  }

  release(files: AttemptFiles): void {
    files.remove();
    this.unused.push(files.folder);
  }
}
