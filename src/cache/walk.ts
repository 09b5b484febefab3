import type fs from 'node:fs';
import { entriesOf, statOf } from './disk';

export type FileType = 'file' | 'folder' | 'link';

export interface Walker {
  /** Says whether to go into it. */
  readonly visit: (file: string, type: FileType) => boolean;
  /** Hears of the start, and of each folder just before it is read. */
  readonly read?: (folder: string) => void;
}

export function typeOf(entry: fs.Dirent | fs.Stats): FileType {
  return entry.isDirectory() ? 'folder' : entry.isSymbolicLink() ? 'link' : 'file';
}

/** Visits `start` and what is below it. Glob libraries leave out links or empty folders, and both matter here. */
export function walk(start: string, { visit, read }: Walker): void {
  read?.(start);
  const stats = statOf(start);
  const folders = stats && visit(start, typeOf(stats)) ? [start] : [];
  for (const folder of folders) {
    if (folder !== start) read?.(folder);
    for (const entry of entriesOf(folder)) {
      const file = `${folder}/${entry.name}`;
      if (visit(file, typeOf(entry))) folders.push(file);
    }
  }
}
