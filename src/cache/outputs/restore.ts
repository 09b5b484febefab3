// Puts a stored result on disk. Nothing changes until the result has been checked, and no unknown contents are lost.
import fs from 'node:fs';
import path from 'node:path';
import type { Task } from '../../graph/model';
import { realPathOf, removeFile, statOf } from '../../system/files';
import { parentOf, within, withParents } from '../../system/paths';
import { WINDOWS } from '../../system/windows';
import type { Checkout } from '../checkout';
import { Uncacheable } from '../doubt';
import { hashSpan, sameStamp } from '../files/hashes';
import { isBuildInfo } from '../files/scratch';
import { copySpan, type Span, takeTurns } from '../files/span';
import { type FileInfo, readInfo } from '../files/view';
import type { OutputFile, TaskResult } from '../store/model';
import type { Leftovers } from './known';

/** The bundle is not what its result says. */
export class Damaged extends Uncacheable {}

interface Write {
  readonly file: string;
  readonly output: OutputFile;
  /** Where its contents start in the bundle. */
  readonly offset: number;
}

/** A result comes from a cache that other jobs write to, so its paths are not taken on trust. */
function checkNames({ root, stateDirectory }: Checkout, { files, removed }: TaskResult): void {
  const types = new Map(files.map(({ name, type }) => [name, type]));
  const isPlain = (name: string): boolean =>
    name.split(WINDOWS ? /[\\/:]/ : '/').every((step) => !/^(\.{0,2}|\.git)$/i.test(step)) &&
    !within(stateDirectory, `${root}/${name}`);
  if (types.size < files.length || ![...types.keys(), ...removed].every(isPlain)) {
    throw new Damaged('its stored result names a path that no task may write');
  }
  for (const folder of new Set(files.map(({ name }) => parentOf(name)))) {
    if (withParents(folder).some((at) => (types.get(at) ?? 'folder') !== 'folder'))
      throw new Damaged('its stored result names a path behind a link');
  }
}

/** Whether the path has the output's contents, whatever its mode. */
export async function holdsOutput({ view }: Checkout, file: string, output: OutputFile): Promise<boolean> {
  const info = view.info(file);
  if (info?.type !== output.type || (info.type === 'file' && info.size !== output.size)) return false;
  return (await view.content(file, info)) === output.content;
}

/** The changes that make the disk hold a result. */
export class Restore {
  private readonly writes: Write[] = [];

  /** @param doomed what is deleted or overwritten. A result that is added spares those that it has. */
  constructor(
    private readonly checkout: Checkout,
    private readonly task: Task,
    private readonly doomed: Leftovers = new Map(),
  ) {}

  get needsBundle(): boolean {
    return this.writes.some(({ output }) => output.size > 0);
  }

  get paths(): string[] {
    return [...new Set([...this.doomed.keys(), ...this.writes.map(({ file }) => file)])];
  }

  remove(files: Iterable<string>): this {
    for (const file of files) {
      const info = this.checkout.view.info(file);
      if (info && !this.doomed.has(file)) this.doomed.set(file, info);
    }
    return this;
  }

  /**
   * Throws if that would destroy something that cannot be brought back.
   * @param only picks the files to write, which are then overwritten whatever they hold
   */
  async add(result: TaskResult, only?: (file: string) => boolean): Promise<this> {
    const { checkout, doomed } = this;
    const { root, view, known } = checkout;
    checkNames(checkout, result);
    const removed = result.removed.map((name) => `${root}/${name}`).filter((file) => !only || only(file));
    const unsure = removed.filter((file) => !doomed.has(file) && view.info(file));
    this.remove(removed);
    let offset = 0;
    for (const output of result.files) {
      const file = `${root}/${output.name}`;
      offset += output.size;
      if (only && !only(file)) continue;
      const info = view.info(file);
      const isSame = info !== undefined && (await holdsOutput(checkout, file, output));
      if (isSame && (info.mode === output.mode || output.type !== 'file')) {
        doomed.delete(file);
        continue;
      }
      if (info && !isSame && !doomed.has(file)) unsure.push(file);
      this.remove([file]).writes.push({ file, output, offset: offset - output.size });
      await takeTurns(checkout.signal);
    }
    for (const file of unsure) {
      const isSafe =
        view.info(file)?.type === 'folder'
          ? [...view.entries(file).keys()].every((name) => doomed.has(`${file}/${name}`))
          : only !== undefined || (await known.canBringBack(file));
      if (!isSafe)
        throw new Uncacheable(`${checkout.nameOf(file)} has contents that no task is known to have written`);
    }
    for (const folder of new Set(this.paths.map(parentOf))) this.refuseLinks(folder);
    return this;
  }

  /** For `plan`: lets the view show the result, and leaves the disk alone. */
  assume(): void {
    const { view } = this.checkout;
    for (const file of this.doomed.keys()) view.assume(file, undefined);
    for (const { file, output } of this.writes) view.assume(file, output);
  }

  /** If it fails half way, what it has written is removed again. */
  async apply(bundle?: Span): Promise<void> {
    const { checkout, paths } = this;
    if (paths.length === 0) return;
    const descriptor = bundle && this.needsBundle ? fs.openSync(bundle.file, 'r') : undefined;
    const spanOf = ({ offset, output }: Write): Span => {
      return { file: '', descriptor, offset: (bundle?.offset ?? 0) + offset, size: output.size };
    };
    const ended = checkout.otherRuns.announce(this.task);
    try {
      for (const write of this.writes.filter(({ output }) => output.type === 'file')) {
        if ((await hashSpan(spanOf(write), checkout.signal)) === write.output.content) continue;
        throw new Damaged(`its stored result is damaged (${write.output.name})`);
      }
      if (checkout.otherRuns.mayHaveWritten(paths, Date.now()))
        throw new Uncacheable('another run is writing its outputs');
      await this.removeDoomed();
      await this.writeAll(spanOf);
    } finally {
      if (descriptor !== undefined) fs.closeSync(descriptor);
      ended();
      for (const file of paths) checkout.view.forget(file);
      if (paths.some((file) => checkout.dependencyFolderOf(file) !== undefined)) checkout.forgetAll();
    }
  }

  private refuseLinks(folder: string): void {
    const { view, root } = this.checkout;
    for (let at = folder; at !== root; at = parentOf(at)) {
      const type = view.info(at)?.type ?? 'folder';
      if (type === 'folder' || this.doomed.has(at)) continue;
      throw new Uncacheable(`its outputs lie behind ${this.checkout.nameOf(at)}, which is not a folder`);
    }
  }

  private async removeDoomed(): Promise<void> {
    const checkUnchanged = (file: string, info: FileInfo): void => {
      const now = readInfo(file);
      if (now && !sameStamp(now, info))
        throw new Uncacheable(`${this.checkout.nameOf(file)} is being changed`);
    };
    // Build info goes first, and a folder after what is in it.
    const doomed = [...this.doomed].sort(
      ([a], [b]) => Number(isBuildInfo(b)) - Number(isBuildInfo(a)) || (a < b ? 1 : -1),
    );
    for (const [file, info] of doomed)
      if (info.type !== 'folder' && info.nlink === 1) checkUnchanged(file, info);
    for (const [file, info] of doomed) {
      makeWritable(parentOf(file), this.checkout);
      if (info.type !== 'folder') {
        // Removing one name of a file changes the stamp of its others.
        if (info.nlink === 1 || statOf(file)?.mtimeMs !== info.mtimeMs) checkUnchanged(file, info);
        removeFile(file);
      } else if (statOf(file)?.isDirectory() && fs.readdirSync(file).length === 0) fs.rmdirSync(file);
      await takeTurns();
    }
  }

  private async writeAll(spanOf: (write: Write) => Span): Promise<void> {
    const { view, signal } = this.checkout;
    const ready = new Set<string>();
    const written: string[] = [];
    // Build info comes last, so that it is the newest, and never describes files that are not there.
    const writes = this.writes.toSorted((a, b) => Number(isBuildInfo(a.file)) - Number(isBuildInfo(b.file)));
    try {
      for (const write of writes.filter(({ output }) => output.type !== 'link')) {
        const { file, output } = write;
        this.makeFolder(output.type === 'folder' ? file : parentOf(file), ready);
        if (output.type === 'folder') continue;
        const descriptor = fs.openSync(file, 'wx', output.mode & 0o777);
        written.push(file);
        try {
          await copySpan(spanOf(write), descriptor, signal);
          fs.fchmodSync(descriptor, output.mode & 0o777);
        } finally {
          fs.closeSync(descriptor);
        }
      }
      // After their targets, since Windows has to be told whether a link leads to a folder.
      for (const { file, output } of writes.filter((write) => write.output.type === 'link')) {
        this.makeFolder(parentOf(file), ready);
        const target = WINDOWS ? realPathOf(path.resolve(parentOf(file), output.content)) : undefined;
        const isFile = target !== undefined && view.info(target)?.type === 'file';
        fs.symlinkSync(
          output.content,
          file,
          isFile ? 'file' : path.isAbsolute(output.content) ? 'junction' : 'dir',
        );
        written.push(file);
      }
    } catch (error) {
      for (const file of written) removeFile(file);
      throw error;
    }
    // Last, since a folder may be read-only.
    for (const { file, output } of writes.toReversed())
      if (output.type === 'folder') fs.chmodSync(file, output.mode & 0o777);
  }

  private makeFolder(folder: string, ready: Set<string>): void {
    if (ready.has(folder)) return;
    ready.add(folder);
    const first = fs.mkdirSync(folder, { recursive: true });
    if (first === undefined) return makeWritable(folder, this.checkout);
    for (let at = folder; at.length >= first.length; at = parentOf(at)) this.checkout.view.forget(at);
  }
}

/** A task may leave a folder read-only. */
function makeWritable(folder: string, { view, known }: Checkout): void {
  const mode = view.info(folder)?.mode ?? 0o200;
  if (!(mode & 0o200) && known.ownersOf(folder).length > 0) fs.chmodSync(folder, mode | 0o700);
}
