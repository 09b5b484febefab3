// Lists and hashes sets of files. A listing is made once, and checked again only after something may have
// changed it.
import fs from 'node:fs';
import path from 'node:path';
import type { Globs } from '../system/globs';
import { nameOf, parentOf, relativeTo, slashed } from '../system/paths';
import { entriesOf, realPathOf, statOf } from './disk';
import { isSettled, sameStamp, type Hashes, type Stamp } from './hashes';
import { later, partOf, type Field, type Part, type Sealer, type Touch } from './part';
import type { Repository } from './repository';
import { findMatches, walk } from './walk';

export interface ListedFile {
  readonly file: string;
  readonly field: Field;
  readonly touch?: Touch;
}

export interface Listing {
  /** Sorted. Of folders, only the empty ones. */
  readonly files: readonly ListedFile[];
  readonly part: Part;
}

export function filesPart(files: readonly ListedFile[]): Part {
  const touch = files.reduce<Touch | undefined>((latest, file) => later(latest, file.touch), undefined);
  return partOf(
    'files',
    files.map(({ field }) => field),
    touch,
  );
}

export const EMPTY_FOLDER = 'folder';

/** What a listing rests on. */
class Scan {
  readonly stamps = new Map<string, Stamp | undefined>();
  /** False if a change might not show in `stamps`. */
  conclusive = true;
  /** It went through a link to a folder, so its paths are not the only names of its files. */
  linked = false;

  readonly watch = (file: string): fs.Stats | undefined => {
    const stats = statOf(file);
    this.stamps.set(file, stats);
    if (stats && !isSettled(stats)) this.conclusive = false;
    return stats;
  };

  holds(): boolean {
    if (!this.conclusive || this.linked) return false;
    for (const [file, before] of this.stamps) {
      const now = statOf(file);
      if (now && before ? !sameStamp(now, before) : now !== before) return false;
    }
    return true;
  }
}

interface Remembered {
  readonly listing: Listing;
  readonly scan: Scan;
  readonly skipsIgnored: boolean;
}

const TOOL_FOLDERS = new Set(['node_modules', '.git', '.dagrun']);

export function isDotEnv(file: string): boolean {
  return nameOf(file).startsWith('.env');
}

export class Files {
  /** Goes up whenever a listing may have gone out of date. */
  version = 0;
  /** No task has started before this. */
  readonly openedAtMs = Date.now() + 1;
  private readonly remembered = new Map<string, Remembered>();
  private readonly fresh = new Set<Remembered>();
  private readonly watchers = new Map<string, Set<string>>();
  private readonly linked = new Set<string>();

  constructor(
    readonly root: string,
    private readonly stateDirectory: string,
    readonly repository: Repository,
    readonly hashes: Hashes,
    private readonly sealer: Sealer,
  ) {}

  readonly isBarrier = (file: string): boolean =>
    TOOL_FOLDERS.has(nameOf(file)) || file === this.stateDirectory;

  /** A script has run, so anything may be different. */
  forgetAll(): void {
    this.fresh.clear();
    this.repository.forgetRules();
    this.version++;
  }

  /** These paths, and no others, were written or removed. */
  forget(paths: readonly string[]): void {
    const drop = (ids: Iterable<string> = [], applies: (found: Remembered) => boolean = () => true): void => {
      for (const id of ids) {
        const found = this.remembered.get(id);
        if (found && this.fresh.has(found) && applies(found) && this.fresh.delete(found)) this.version++;
      }
    };
    drop(this.linked);
    for (const file of paths) {
      if (nameOf(file) === '.gitignore') this.forgetAll();
      drop(this.watchers.get(file));
      drop(
        this.watchers.get(parentOf(file)),
        ({ skipsIgnored }) => !skipsIgnored || !this.isLeftOut(file, statOf(file)?.isDirectory() ?? false),
      );
    }
  }

  /** The files in a folder that git does not ignore, and .env files. */
  inFolder(folder: string, except?: ReadonlySet<string>): Listing {
    return this.list(`${except ? 'around' : 'in'} ${folder}`, true, (scan) => {
      const found = new Set<string>();
      const starts = new Set([folder]);
      for (const start of starts) {
        // Someone who works in an ignored folder, or links to one, means its files.
        const takesAll = this.repository.ignores(start, true);
        scan.linked ||= takesAll;
        walk(start, {
          read: scan.watch,
          visit: (file, type) => {
            if (file === start) return true;
            if (except?.has(file) || (this.isBarrier(file) && !this.repository.tracks(file))) return false;
            if (!takesAll && this.isLeftOut(file, type === 'folder')) return false;
            found.add(file);
            const real = type === 'link' ? realPathOf(file) : undefined;
            if (real !== undefined && statOf(real)?.isDirectory()) starts.add(real);
            return type === 'folder';
          },
        });
      }
      return [...found].sort();
    });
  }

  matching(globs: Globs, isBarrier = this.isBarrier): Listing {
    return this.list(`${isBarrier === this.isBarrier ? 'inputs' : 'outputs'} ${globs.id}`, false, (scan) =>
      findMatches(globs, {
        isBarrier,
        followsLinks: true,
        read: (folder) => {
          const stats = scan.watch(folder);
          scan.linked ||= stats?.isSymbolicLink() ?? false;
        },
      }),
    );
  }

  single(file: string): Listing {
    return this.list(`file ${file}`, false, () => [file]);
  }

  /** What stands for a file's mode and contents in a key. */
  contentOf(file: string, mode: number, hash: string): string {
    const secret = isDotEnv(file) && !this.repository.tracks(file);
    return `${mode.toString(8)} ${secret ? this.sealer.stretch(hash) : hash}`;
  }

  describe(paths: readonly string[], scan = new Scan()): ListedFile[] {
    const listed: ListedFile[] = [];
    const parents = new Set(paths.map(parentOf));
    for (const file of paths) {
      if (parents.has(file)) continue;
      // A folder keeps the stamp from before it was read.
      const stats = scan.stamps.has(file) ? statOf(file) : scan.watch(file);
      if (!stats) continue;
      const name = relativeTo(this.root, file);
      if (stats.isDirectory()) {
        if (entriesOf(file).length === 0) listed.push({ file, field: [name, EMPTY_FOLDER] });
        continue;
      }
      const link = stats.isSymbolicLink() ? fs.readlinkSync(file) : undefined;
      const real =
        link === undefined ? file : (realPathOf(file) ?? slashed(path.resolve(parentOf(file), link)));
      const target = link === undefined ? stats : scan.watch(real);
      const content = target?.isFile()
        ? this.contentOf(file, target.mode & 0o777, this.hashes.of(real, target))
        : 'no file';
      const touch = { file: name, atMs: Math.max(stats.ctimeMs, target?.isFile() ? target.ctimeMs : 0) };
      listed.push({ file, field: [name, link === undefined ? content : `${content} behind ${link}`], touch });
    }
    return listed;
  }

  private isLeftOut(file: string, isFolder: boolean): boolean {
    return (isFolder || !isDotEnv(file)) && this.repository.ignores(file, isFolder);
  }

  private list(id: string, skipsIgnored: boolean, find: (scan: Scan) => string[]): Listing {
    let found = this.remembered.get(id);
    if (!found || !(this.fresh.has(found) || found.scan.holds())) {
      const scan = new Scan();
      const files = this.describe(find(scan), scan);
      found = { listing: { files, part: filesPart(files) }, scan, skipsIgnored };
      this.remembered.set(id, found);
      if (scan.linked) this.linked.add(id);
      for (const file of scan.stamps.keys())
        this.watchers.set(file, (this.watchers.get(file) ?? new Set<string>()).add(id));
    }
    this.fresh.add(found);
    return found.listing;
  }
}
