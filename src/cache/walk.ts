import type fs from 'node:fs';
import { names, type Globs } from '../system/globs';
import { nameOf, parentOf, relativeTo } from '../system/paths';
import { entriesOf, realPathOf, statOf } from './disk';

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
export function walk(start: string, walker: Walker): void {
  walker.read?.(start);
  const stats = statOf(start);
  if (stats && walker.visit(start, typeOf(stats))) walkBelow(start, walker);
}

export function walkBelow(start: string, { visit, read }: Walker, entries = entriesOf(start)): void {
  const folders = [start];
  for (const folder of folders) {
    if (folder !== start) read?.(folder);
    for (const entry of folder === start ? entries : entriesOf(folder)) {
      const file = `${folder}/${entry.name}`;
      if (visit(file, typeOf(entry))) folders.push(file);
    }
  }
}

export interface Search extends Pick<Walker, 'read'> {
  /** Whether a wildcard stays out of this folder, unless the glob names it. */
  isBarrier(file: string): boolean;
  followsLinks: boolean;
  /** Leaves out a file, or a folder and all that is in it. */
  skips?(file: string): boolean;
}

/** The files, links and folders that match, sorted. */
export function findMatches(globs: Globs, search: Search): string[] {
  const found = new Set<string>();
  for (const rule of globs.positive) {
    const followed = new Set<string>();
    const follows = (link: string): boolean => {
      const real = search.followsLinks && nameOf(parentOf(link)) !== '.bin' ? realPathOf(link) : undefined;
      if (real === undefined || followed.has(real) || !statOf(real)?.isDirectory()) return false;
      // A package manager's links lead to all of the workspace.
      if (relativeTo(parentOf(rule.base), link).includes('node_modules/') && link !== rule.base) return false;
      followed.add(real);
      return true;
    };
    walk(rule.base, {
      read: search.read,
      visit: (file, type) => {
        if (search.skips?.(file)) return false;
        if (file !== rule.base && search.isBarrier(file) && !names(rule, file)) return false;
        if (globs.takes(rule, file)) found.add(file);
        return type !== 'file' && globs.enters(rule, file) && (type === 'folder' || follows(file));
      },
    });
  }
  return [...found].sort();
}
