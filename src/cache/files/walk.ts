// Walking folders. Glob libraries leave out links or empty folders, and both matter here.
import { realPathOf } from '../../system/files';
import { type Globs, names } from '../../system/globs';
import { nameOf, parentOf, relativeTo } from '../../system/paths';
import type { EntryType, FileView } from './view';

/** Visits `start` and what is below it, nearest first. `visit` says whether to go into a folder. */
export function walk(view: FileView, start: string, visit: (file: string, type: EntryType) => boolean): void {
  const type = view.info(start)?.type;
  const folders = type && visit(start, type) ? [start] : [];
  for (const folder of folders) {
    for (const [name, entryType] of view.entries(folder)) {
      const file = `${folder}/${name}`;
      if (visit(file, entryType) && entryType !== 'file') folders.push(file);
    }
  }
}

export interface Search {
  /** Whether a wildcard stays out of this path, unless the glob names it. */
  isBarrier(file: string): boolean;
  readonly followsLinks: boolean;
}

/** The files, links and folders that match, sorted. */
export function findMatches(view: FileView, globs: Globs, search: Search): string[] {
  const found = new Set<string>();
  for (const rule of globs.positive) {
    const followed = new Set<string>();
    const follows = (link: string): boolean => {
      const real = search.followsLinks && nameOf(parentOf(link)) !== '.bin' ? realPathOf(link) : undefined;
      if (real === undefined || followed.has(real) || view.info(real)?.type !== 'folder') return false;
      // A package manager's links lead to all of the workspace.
      if (relativeTo(parentOf(rule.base), link).includes('node_modules/') && link !== rule.base) return false;
      followed.add(real);
      return true;
    };
    walk(view, rule.base, (file, type) => {
      if (file !== rule.base && search.isBarrier(file) && !names(rule, file)) return false;
      if (globs.takes(rule, file)) found.add(file);
      return type !== 'file' && globs.enters(rule, file) && (type === 'folder' || follows(file));
    });
  }
  return [...found].sort();
}
