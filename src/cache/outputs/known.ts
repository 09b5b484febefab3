// Which contents are known to be a task's output. dagrun deletes or overwrites no others.
import { append } from '../../system/lists';
import { relativeTo } from '../../system/paths';
import type { Repository } from '../files/repository';
import { isBuildInfo } from '../files/scratch';
import { isSince, type Timeline } from '../files/timeline';
import type { FileInfo, FileView } from '../files/view';
import type { LocalStore } from '../store/local';
import type { FileType, OutputFile } from '../store/model';

/** What one task left at one path. */
export interface Version extends Pick<OutputFile, 'type' | 'content' | 'disposable'> {
  readonly task: string;
  readonly file: string;
  /** This task made the file from nothing, or changed one that another task had just made. */
  readonly generated: boolean;
}

/** In the note, each task is followed by its versions. */
type Row =
  | { readonly task: string; readonly variant?: string }
  | [name: string, type: FileType, content: string, disposable: boolean, generated: boolean];

/** Each path as it was when it was found to be safe to delete, so that a later edit shows. */
export type Leftovers = Map<string, FileInfo>;

const NOTE = 'known outputs';

function isSame(a: Version, b: Version | undefined): boolean {
  return (Object.keys(a) as (keyof Version)[]).every((field) => a[field] === b?.[field]);
}

export class KnownOutputs {
  private readonly byTask = new Map<string, Version[]>();
  private readonly byFile = new Map<string, Version[]>();
  /** What tasks of this run have written, restored or found in place, the latest for each path. */
  private readonly placed = new Map<string, Version>();
  /** The tasks of which every file that they left in this run is known. */
  readonly complete = new Set<string>();
  /** By task, what stands for the arguments and variables with which it last left files. */
  private readonly variants = new Map<string, string | undefined>();
  private readonly changedTasks = new Set<string>();

  constructor(
    private readonly root: string,
    private readonly store: LocalStore,
    private readonly view: FileView,
    private readonly repository: Repository,
    private readonly timeline: Timeline,
  ) {
    let task = '';
    for (const row of store.readNote<Row>(NOTE)) {
      if (Array.isArray(row)) {
        const [name, type, content, disposable, generated] = row;
        const version = { task, file: `${root}/${name}`, type, content, disposable, generated };
        append(this.byTask, task, version);
        append(this.byFile, version.file, version);
      } else this.variants.set((task = row.task), row.variant);
    }
  }

  of(task: string): readonly Version[] {
    return this.byTask.get(task) ?? [];
  }

  /** The paths at which only tasks that pass the test have left something. */
  leftOnlyBy(test: (task: string) => boolean): string[] {
    const tasks = new Set(this.byTask.keys().filter(test));
    return [...tasks]
      .flatMap((task) => this.of(task).map(({ file }) => file))
      .filter((file) => this.ownersOf(file).every((owner) => tasks.has(owner)));
  }

  /** The task of this run that last left this path. */
  placedBy(file: string): string | undefined {
    return this.placed.get(file)?.task;
  }

  isDisposable(file: string): boolean {
    return this.placed.get(file)?.disposable === true;
  }

  /** The files that the task has left in this run. */
  placedFiles(task: string): string[] {
    return this.of(task).flatMap(({ file, type }) =>
      type !== 'folder' && this.placedBy(file) === task ? file : [],
    );
  }

  /** The tasks that have left something at this path, in this run or an earlier one. */
  ownersOf(file: string): string[] {
    return this.byFile.get(file)?.map(({ task }) => task) ?? [];
  }

  generatorsOf(file: string): string[] {
    return this.byFile.get(file)?.flatMap(({ task, generated }) => (generated ? task : [])) ?? [];
  }

  /** Whether the task's last files are those of other arguments or variables, such as a build for another platform. */
  isOtherVariant(task: string, variant: string | undefined): boolean {
    const earlier = this.variants.get(task);
    // TypeScript's build info lists the other outputs, so it and they must be kept or deleted together.
    return (
      variant !== undefined && earlier !== variant && !this.of(task).some(({ file }) => isBuildInfo(file))
    );
  }

  /** The versions that the file now has the contents of. */
  async versionsOnDisk(file: string): Promise<Version[]> {
    const versions = this.byFile.get(file);
    const info = versions && this.view.info(file);
    if (!info) return [];
    if (isBuildInfo(file) && !this.repository.tracks(file)) return versions;
    const content = await this.view.content(file, info);
    return versions.filter((version) => version.type === info.type && version.content === content);
  }

  /** Whether what is at the path now can be had again, from a task or from git. */
  async canBringBack(file: string): Promise<boolean> {
    const info = this.view.info(file);
    if (!info || (isBuildInfo(file) && !this.repository.tracks(file))) return true;
    if ((await this.versionsOnDisk(file)).length > 0) return true;
    return this.repository.holds(file, await this.view.content(file, info));
  }

  /**
   * What is left of the task's last result, and is removed before it runs so that it starts as on a fresh checkout.
   * That is all of it or nothing: a tool whose state file someone has rewritten would not miss the files that are gone.
   */
  async leftovers(task: string): Promise<Leftovers> {
    const versions = this.of(task).filter(
      ({ file, disposable }) => disposable && !this.repository.tracks(file),
    );
    const files = versions.filter(({ type }) => type !== 'folder').map(({ file }) => file);
    const found: Leftovers = new Map();
    for (const file of files) {
      const info = this.view.info(file);
      if (!info) continue;
      const placer = this.placedBy(file);
      // An install may have changed its mode, which is no claim to it.
      const isTaken = placer === undefined ? isSince(info.mtimeMs, this.timeline.startMs) : placer !== task;
      // A formatter's version of a file that a user has edited is known too, and must stay.
      if (isTaken || !(await this.versionsOnDisk(file)).some(({ generated }) => generated)) return new Map();
      found.set(file, info);
    }
    // The versions are sorted, so going backwards comes to a folder after all that is in it.
    for (const { file } of versions.filter(({ type }) => type === 'folder').reverse()) {
      const info = this.view.info(file);
      if (info?.type !== 'folder' || (this.placedBy(file) ?? task) !== task) continue;
      if ([...this.view.entries(file).keys()].every((name) => found.has(`${file}/${name}`)))
        found.set(file, info);
    }
    return found;
  }

  /**
   * The task has left these files. What remains of its earlier results stays known, but is no longer deleted.
   * @returns the way to take that back
   */
  place(task: string, outputs: readonly OutputFile[], variant?: string): () => void {
    const versions = outputs.map(({ name, type, content, disposable }): Version => {
      const file = `${this.root}/${name}`;
      const generated = disposable || this.placed.get(file)?.generated === true;
      const version = { task, file, type, content, disposable, generated };
      return this.byFile.get(file)?.find((earlier) => isSame(earlier, version)) ?? version;
    });
    const files = new Set(versions.map(({ file }) => file));
    const earlier = this.byTask.get(task) ?? [];
    const remaining = earlier
      .filter(({ file }) => !files.has(file) && this.view.info(file))
      .map((version) => ({ ...version, disposable: version.disposable && version.type === 'folder' }));
    const all = [...versions, ...remaining].sort((a, b) => (a.file < b.file ? -1 : 1));
    const earlierVariant = this.variants.get(task);
    this.variants.set(task, variant);
    if (
      variant !== earlierVariant ||
      all.length !== earlier.length ||
      !all.every((version, at) => isSame(version, earlier[at]))
    ) {
      this.changedTasks.add(task);
    }
    this.replace(task, all);
    const displaced = versions.flatMap(({ file }) => this.placed.get(file) ?? []);
    for (const version of versions) this.placed.set(version.file, version);
    return () => {
      this.replace(task, earlier);
      this.variants.set(task, earlierVariant);
      for (const file of files) this.placed.delete(file);
      for (const version of displaced) this.placed.set(version.file, version);
    };
  }

  /** These files of the task's have been put back. */
  placeAgain(task: string, files: ReadonlySet<string>): void {
    for (const version of this.of(task)) if (files.has(version.file)) this.placed.set(version.file, version);
  }

  save(): void {
    if (this.changedTasks.size > 0) this.store.writeNote(NOTE, this.rows());
  }

  /** Keeps what other runs have saved meanwhile. */
  private *rows(): Generator<Row> {
    let isChanged = false;
    for (const row of this.store.readNote<Row>(NOTE)) {
      if (!Array.isArray(row)) isChanged = this.changedTasks.has(row.task);
      if (!isChanged) yield row;
    }
    for (const task of this.changedTasks) {
      yield { task, variant: this.variants.get(task) };
      for (const { file, type, content, disposable, generated } of this.of(task))
        yield [relativeTo(this.root, file), type, content, disposable, generated];
    }
  }

  private replace(task: string, versions: Version[]): void {
    for (const { file } of this.of(task)) {
      const others = this.byFile.get(file)?.filter((version) => version.task !== task) ?? [];
      if (others.length > 0) this.byFile.set(file, others);
      else this.byFile.delete(file);
    }
    this.byTask.set(task, versions);
    for (const version of versions) append(this.byFile, version.file, version);
  }
}
