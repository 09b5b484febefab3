// The files that `for-each` chooses from.
import { findTop, Repository } from '../cache/files/repository';
import type { SourceFiles } from '../graph/expand/members';
import { ConfigError, isSystemError } from '../system/errors';
import { entriesOf, realPathOf, statOf } from '../system/files';
import { memoize } from '../system/lists';

export async function sourceFiles(directory: string): Promise<SourceFiles> {
  const root = realPathOf(directory) ?? directory;
  const repository = await Repository.open(root, findTop(root));
  const filesUnder = (folder: string): string[] =>
    entriesOf(folder).flatMap((entry) => {
      const file = `${folder}/${entry.name}`;
      if (['node_modules', '.git'].includes(entry.name) || repository.ignores(file, entry.isDirectory()))
        return [];
      return entry.isDirectory() ? filesUnder(file) : [file];
    });
  const lists = new Map<string, string[]>();
  return {
    root,
    list(path) {
      try {
        return memoize(lists, path, () => (statOf(path)?.isFile() ? [path] : filesUnder(path)));
      } catch (error) {
        throw isSystemError(error)
          ? new ConfigError(`"for-each" cannot list its files: ${error.message}`)
          : error;
      }
    },
  };
}
