// The files that a task's `outputs` match, and which of them dagrun may delete.
import fs from 'node:fs';
import type { Globs } from '../system/globs';
import { nameOf, parentOf, relativeTo, within } from '../system/paths';
import { removeBuildInfo, strayBuildInfo } from './build-info';
import { removeFile, statOf } from './disk';
import type { OutputFile } from './entry';
import { EMPTY_FOLDER, filesPart, isDotEnv, type Files, type ListedFile } from './files';
import { Memo } from './memo';
import { byName, type Part } from './part';
import { BUILD_INFO } from './repository';
import { findMatches, typeOf } from './walk';

export interface Found {
  readonly file: string;
  readonly stats: fs.Stats;
  /** Otherwise it may be somebody's work: it is never deleted, and it is an input. */
  readonly disposable: boolean;
}

/** The files that a task created and git does not ignore, by their names from the root. */
export interface WrittenList {
  read(): readonly string[];
  write(names: readonly string[]): void;
}

export class Outputs {
  private written?: ReadonlySet<string>;
  /** What other tasks of this run wrote here, before this one's turn. */
  private readonly intruders = new Set<string>();
  private hadTurn = false;
  private readonly parts = new Memo<Part | undefined>();

  constructor(
    private readonly folder: string,
    readonly globs: Globs,
    private readonly inputs: Globs | undefined,
    readonly files: Files,
    private readonly list: WrittenList,
  ) {}

  /** A node_modules within a built folder, as in a bundled server, is part of what was built. */
  private readonly isBarrier = (file: string): boolean => {
    if (!this.files.isBarrier(file)) return false;
    const parent = parentOf(file);
    const built =
      this.globs.matches(parent) && !within(parent, this.folder) && !this.files.repository.tracks(parent);
    return !built || nameOf(file) !== 'node_modules';
  };

  /** Sorted, so a folder comes before what is in it. */
  survey({ onlyTracked = false } = {}): Found[] {
    const { root, repository } = this.files;
    for (const base of this.globs.bases) {
      if (!within(root, base))
        throw new Error('its "outputs" reach outside the working directory of the run');
      this.refuseLinks(parentOf(base));
    }
    const found: Found[] = [];
    const skips = (file: string): boolean => onlyTracked && !repository.tracks(file);
    for (const file of findMatches(this.globs, { isBarrier: this.isBarrier, followsLinks: false, skips })) {
      const stats = statOf(file);
      if (stats && file !== root) found.push({ file, stats, disposable: this.isDisposable(file, stats) });
    }
    return found;
  }

  /** Writing through a link would reach files that are no outputs. */
  refuseLinks(folder: string): void {
    for (let at = folder; at.length > this.files.root.length; at = parentOf(at)) {
      if (statOf(at)?.isSymbolicLink())
        throw new Error(`its "outputs" lie behind the link ${this.nameOf(at)}`);
    }
  }

  /** The files that stay inputs. */
  keptPart(found: readonly Found[]): Part {
    return this.partOfFiles(found.filter(({ disposable }) => !disposable));
  }

  partOfFiles(found: readonly Found[]): Part {
    return filesPart(this.describeFiles(found));
  }

  /** What descendants see of the task, if it built anything. */
  part(): Part | undefined {
    const listing = this.files.matching(this.globs, this.isBarrier);
    return this.parts.of('', [listing], () => this.partOf(listing.files));
  }

  /** What `part` would give after a restore, as far as an entry tells. */
  partOfEntry(files: readonly OutputFile[], found: readonly Found[]): Part | undefined {
    const kept = this.describeFiles(found.filter(({ disposable }) => !disposable));
    const listed = new Map(kept.map((present) => [present.file, present]));
    for (const { name, type, mode, content } of files) {
      const file = this.pathOf(name);
      const value = type === 'folder' ? EMPTY_FOLDER : this.files.contentOf(file, mode, content);
      listed.set(file, { file, field: [name, value] });
    }
    for (const file of [...listed.keys()]) listed.delete(parentOf(file));
    return this.partOf([...listed.values()].sort((a, b) => byName(a.field, b.field)));
  }

  outline({ file, stats }: Found): Pick<OutputFile, 'name' | 'type'> {
    return { name: this.nameOf(file), type: typeOf(stats) };
  }

  describe(found: Found): OutputFile {
    const { file, stats } = found;
    const { name, type } = this.outline(found);
    const mode = stats.mode & 0o777;
    if (type === 'folder') return { name, type, mode, size: 0, content: '' };
    if (type === 'link') return { name, type, mode: 0, size: 0, content: fs.readlinkSync(file) };
    if (!stats.isFile()) throw new Error(`its output ${name} is not a file, a folder or a link`);
    return { name, type, mode, size: stats.size, content: this.files.hashes.of(file, stats) };
  }

  /** Lets the task start as on a fresh checkout, so that nothing stale can end up in its result. */
  clean(found: readonly Found[]): void {
    this.takeTurn();
    const bases = new Set(this.globs.bases);
    // Another task may have made the folder for this one to write in.
    this.remove(found.filter(({ file, stats }) => !(bases.has(file) && stats.isDirectory())));
  }

  /** Comes before the task runs or is restored. */
  takeTurn(): void {
    this.hadTurn = true;
    const folders = new Set([this.folder]);
    for (const base of this.globs.bases) {
      for (let at = parentOf(base); at.length > this.folder.length; at = parentOf(at)) folders.add(at);
    }
    findMatches(this.globs, {
      isBarrier: this.isBarrier,
      followsLinks: false,
      read: (folder) => folders.add(folder),
    });
    const projects = [...folders].filter((folder) => !this.nameOf(folder).includes('node_modules'));
    removeBuildInfo(strayBuildInfo(projects, this.globs, this.files), this.files);
  }

  /** Removes those that are disposable. A folder stays while something is left in it. */
  remove(found: readonly Found[]): void {
    for (const { file, stats } of found.filter(({ disposable }) => disposable).reverse()) {
      if (!stats.isDirectory()) this.unlock(parentOf(file), () => removeFile(file));
      else if (fs.readdirSync(file).length === 0) this.unlock(parentOf(file), () => fs.rmdirSync(file));
    }
  }

  /** Notes that the task created these, unless they were somebody else's before it started. */
  noteWritten(now: readonly Pick<OutputFile, 'name' | 'type'>[], before: readonly Found[]): void {
    const foreign = new Set(before.filter(({ disposable }) => !disposable).map(({ file }) => file));
    const names = now
      .filter(
        ({ name, type }) =>
          !foreign.has(this.pathOf(name)) && !this.isIgnored(this.pathOf(name), type === 'folder'),
      )
      .map(({ name }) => name);
    if (names.join('\0') === [...this.writtenNames()].join('\0')) return;
    this.written = new Set(names);
    this.list.write(names);
  }

  nameOf(file: string): string {
    return relativeTo(this.files.root, file);
  }

  pathOf(name: string): string {
    return `${this.files.root}/${name}`;
  }

  /** Makes a change in a folder that the task may have left read-only. */
  unlock(folder: string, change: () => void): void {
    try {
      change();
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EACCES' || !this.globs.matches(folder)) throw error;
      fs.chmodSync(folder, 0o755);
      change();
    }
  }

  private describeFiles(found: readonly Found[]): ListedFile[] {
    return this.files.describe(found.filter(({ stats }) => !stats.isDirectory()).map(({ file }) => file));
  }

  private partOf(files: readonly ListedFile[]): Part | undefined {
    // It holds the hashes of the sources, so it changes even when nothing that was built does.
    const built = files.filter(({ file }) => !file.endsWith(BUILD_INFO));
    const hasFiles = built.some(({ field }) => field[1] !== EMPTY_FOLDER);
    // Only contents count, since a dependent's `tsc -b` may write the same files again.
    return hasFiles ? { ...filesPart(built), touch: undefined } : undefined;
  }

  private writtenNames(): ReadonlySet<string> {
    return (this.written ??= new Set(this.list.read()));
  }

  /** A .env file is ignored because it is private, not because it can be made again. */
  private isIgnored(file: string, isFolder: boolean): boolean {
    const { repository } = this.files;
    return isDotEnv(file) && !isFolder
      ? repository.ignores(parentOf(file), true)
      : repository.ignores(file, isFolder);
  }

  private isIntruder(file: string, stats: fs.Stats): boolean {
    const writtenAtMs = Math.min(stats.ctimeMs, Math.max(stats.mtimeMs, stats.birthtimeMs));
    if (!this.hadTurn && !stats.isDirectory() && writtenAtMs > this.files.openedAtMs)
      this.intruders.add(file);
    return this.intruders.has(file);
  }

  private isDisposable(file: string, stats: fs.Stats): boolean {
    if (this.isIntruder(file, stats)) return false;
    if (this.files.repository.tracks(file) || this.inputs?.singlesOut(file, this.globs)) return false;
    return this.isIgnored(file, stats.isDirectory()) || this.writtenNames().has(this.nameOf(file));
  }
}
