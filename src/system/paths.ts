// Paths that are absolute and have forward slashes.
import path from 'node:path';

export function slashed(file: string): string {
  return path.sep === '/' ? file : file.replaceAll(path.sep, '/');
}

export function parentOf(file: string): string {
  return path.posix.dirname(file);
}

/** The path and each folder above it, nearest first. The topmost, `/` or `.`, is left out. */
export function withParents(file: string): string[] {
  return file === parentOf(file) ? [] : [file, ...withParents(parentOf(file))];
}

export function nameOf(file: string): string {
  return file.slice(file.lastIndexOf('/') + 1);
}

export function within(folder: string, file: string): boolean {
  return (
    file.startsWith(folder) &&
    (file.length === folder.length || file[folder.length] === '/' || folder === '/')
  );
}

/** Whether the set has the path, or a folder above it other than the topmost. */
export function isWithinAny(paths: ReadonlySet<string>, file: string): boolean {
  for (let end = file.length; end > 0; end = file.lastIndexOf('/', end - 1))
    if (paths.has(file.slice(0, end))) return true;
  return false;
}

export function relativeTo(folder: string, file: string): string {
  return within(folder, file) && folder !== '/'
    ? file.slice(folder.length + 1)
    : path.posix.relative(folder, file);
}
