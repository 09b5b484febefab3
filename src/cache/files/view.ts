// The cache's one view of the disk. It remembers what it saw until it is told that something may have changed.
import fs from 'node:fs';
import { entriesOf, ifThere, isForbidden, statOf } from '../../system/files';
import { isSystemError } from '../../system/errors';
import { nameOf, parentOf, slashed } from '../../system/paths';
import { Uncacheable } from '../doubt';
import type { FileType } from '../store/model';
import { type Hashes, sameStamp, type Stamp } from './hashes';

/** `other` is a socket, a device or the like, or something that we may not look at. */
export type EntryType = FileType | 'other';

export interface FileInfo extends Stamp, Pick<fs.Stats, 'mode' | 'nlink' | 'birthtimeMs'> {
  readonly type: EntryType;
  /** Filled in when it is first asked for. */
  content?: string | Promise<string>;
}

/** In place of the hash of a file that may not be read, or has just gone. */
export const UNREADABLE = 'unreadable';

const NO_STATS = { mode: 0, size: 0, ino: 0, nlink: 1, mtimeMs: 0, ctimeMs: 0, birthtimeMs: 0 };

function typeOf(entry: fs.Dirent | fs.Stats): EntryType {
  return entry.isFile() ? 'file' : entry.isDirectory() ? 'folder' : entry.isSymbolicLink() ? 'link' : 'other';
}

/** Asks the disk, whatever a view remembers. A link is not followed. */
export function readInfo(file: string): FileInfo | undefined {
  try {
    const stats = statOf(file);
    if (!stats && file.includes('\uFFFD')) throw new Uncacheable(`the name of ${file} is not UTF-8`);
    if (!stats) return undefined;
    const { size, ino, nlink, mtimeMs, ctimeMs, birthtimeMs } = stats;
    const [type, mode] = [typeOf(stats), stats.mode & 0o777];
    return { type, mode, size, ino, nlink, mtimeMs, ctimeMs, birthtimeMs, content: undefined };
  } catch (error) {
    // A task cannot read such a file either, so it is no reason to do without the cache.
    if (isForbidden(error)) return { ...NO_STATS, type: 'other' };
    throw error;
  }
}

export class FileView {
  private readonly infos = new Map<string, FileInfo | undefined>();
  private readonly folders = new Map<string, ReadonlyMap<string, EntryType>>();
  /** For `plan`: by folder and name, the files that a restore would have written or removed. */
  private readonly assumed = new Map<string, Map<string, FileInfo | undefined>>();

  /** Goes up whenever everything is forgotten. */
  version = 0;

  constructor(readonly hashes: Hashes) {}

  info(file: string): FileInfo | undefined {
    const known = this.infos.get(file);
    if (known || this.infos.has(file)) return known;
    const assumed = this.assumed.size > 0 ? this.assumed.get(parentOf(file)) : undefined;
    const info = assumed?.has(nameOf(file)) ? assumed.get(nameOf(file)) : readInfo(file);
    this.infos.set(file, info);
    return info;
  }

  /** By name. Empty for what is no folder. */
  entries(folder: string): ReadonlyMap<string, EntryType> {
    const known = this.folders.get(folder);
    if (known) return known;
    const entries = new Map<string, EntryType>();
    try {
      for (const entry of entriesOf(folder || '/')) entries.set(entry.name, typeOf(entry));
    } catch (error) {
      if (!isForbidden(error)) throw error;
    }
    for (const [name, info] of this.assumed.get(folder) ?? []) {
      if (info) entries.set(name, info.type);
      else entries.delete(name);
    }
    this.folders.set(folder, entries);
    return entries;
  }

  /** A file's hash or a link's target, and otherwise empty. */
  content(file: string, info: FileInfo): string | Promise<string> {
    if (info.type === 'link') return this.target(file) ?? '';
    if (info.type !== 'file') return '';
    return (info.content ??= this.hashes.known(file, info) ?? this.hash(file, info));
  }

  /** Where a link points, as written. */
  target(file: string): string | undefined {
    const info = this.info(file);
    if (info?.type !== 'link') return undefined;
    if (typeof info.content !== 'string') info.content = slashed(ifThere(() => fs.readlinkSync(file)) ?? '');
    return info.content;
  }

  /** A script has run, so anything may be different. */
  forgetAll(): void {
    this.infos.clear();
    this.folders.clear();
    this.version++;
  }

  /** This path was written or removed. */
  forget(file: string): void {
    this.infos.delete(file);
    this.folders.delete(file);
    this.folders.delete(parentOf(file));
  }

  /** From now on, the view shows this in place of what is on disk. */
  assume(file: string, info: Pick<FileInfo, 'type' | 'mode' | 'size' | 'content'> | undefined): void {
    const folder = parentOf(file);
    if (info && !this.info(folder)) this.assume(folder, { type: 'folder', mode: 0o755, size: 0 });
    const names = this.assumed.get(folder) ?? new Map<string, FileInfo | undefined>();
    this.assumed.set(folder, names.set(nameOf(file), info && { ...NO_STATS, ...info }));
    this.forget(file);
  }

  private async hash(file: string, info: FileInfo): Promise<string> {
    try {
      const hash = await this.hashes.read(file, info);
      const now = readInfo(file);
      if (!now || !sameStamp(now, info)) throw new Uncacheable(`${nameOf(file)} changed while it was hashed`);
      return (info.content = hash);
    } catch (error) {
      if (isForbidden(error) || (isSystemError(error) && error.code === 'ENOENT')) return UNREADABLE;
      throw error;
    }
  }
}
