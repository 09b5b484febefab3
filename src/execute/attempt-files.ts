// The files that one attempt has to itself: its script and its file commands. They never serve twice, since some
// process may still hold them open.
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

  /** Gives the file's path. */
  write(name: string, content: string | Buffer, mode = 0o666): string {
    const file = this.file(name);
    this.files.push(file);
    // Naming the encoding lets Node do it in one call.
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
        // It is gone, or goes with the scratch folder.
      }
    }
  }

  file(name: string): string {
    return `${this.folder}${path.sep}${this.number}-${name}`;
  }
}

/** No two attempts share a folder at once. A folder serves again, since a new one costs more than its files do. */
export class AttemptFolders {
  private readonly spare: string[] = [];
  private count = 0;

  constructor(private readonly scratch: string) {}

  take(): AttemptFiles {
    this.count++;
    const folder = this.spare.pop() ?? path.join(this.scratch, String(this.count));
    // A task may have emptied the temporary folder.
    if (!fs.existsSync(folder)) fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    return new AttemptFiles(folder, this.count);
  }

  clear(desk: AttemptFiles): void {
    desk.remove();
    this.spare.push(desk.folder);
  }
}
