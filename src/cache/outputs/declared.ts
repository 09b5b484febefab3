// What a task leaves, where it cannot be observed: the files that its `outputs` match.
import type { Task } from '../../graph/model';
import { realPathOf } from '../../system/files';
import { nameOf, parentOf, within } from '../../system/paths';
import type { Variables } from '../../system/variables';
import type { Checkout } from '../checkout';
import { Uncacheable } from '../doubt';
import { sameStamp } from '../files/hashes';
import { isBuildInfo } from '../files/scratch';
import { isDuring, isSince } from '../files/timeline';
import type { FileInfo } from '../files/view';
import { findMatches, walk } from '../files/walk';
import { strayBuildInfo } from './build-info';
import type { Written } from './capture';

function matchOutputs(checkout: Checkout, task: Task): string[] {
  const { view, repository } = checkout;
  const { folder, outputs } = checkout.of(task);
  if (!outputs) return [];
  // Dependencies inside an output folder, as in a bundled server, belong to the outputs.
  const isBundled = (file: string): boolean =>
    nameOf(file) === 'node_modules' && !repository.tracks(parentOf(file)) && !within(parentOf(file), folder);
  const isBarrier = (file: string): boolean => checkout.isBarrier(file) && !isBundled(file);
  return findMatches(view, outputs, { isBarrier, followsLinks: false });
}

/** What the task's `outputs` match now, less what is known to be another task's. */
export async function findOutputs(checkout: Checkout, task: Task): Promise<string[]> {
  const { view, known, repository } = checkout;
  const found: string[] = [];
  for (const file of matchOutputs(checkout, task)) {
    const isShared = !repository.tracks(file) && known.ownersOf(file).some((id) => id !== task.id);
    const isAnothers =
      isShared && view.info(file)?.type !== 'folder' && (await belongsToAnother(checkout, task, file));
    if (file !== checkout.root && !isAnothers) found.push(file);
  }
  return found;
}

async function belongsToAnother(
  { known, view, timeline }: Checkout,
  task: Task,
  file: string,
): Promise<boolean> {
  const interval = timeline.of(task.id);
  if (known.placedBy(file) === task.id || (interval && isDuring(view.info(file)?.ctimeMs ?? 0, interval)))
    return false;
  return (await known.versionsOnDisk(file)).some((version) => version.task !== task.id);
}

/**
 * Someone may have saved a file of their own while a task ran, but hardly under such a name.
 * @param isOwnFolder whether the folder in which a glob starts holds nothing but generated files
 */
function looksGenerated(
  checkout: Checkout,
  task: Task,
  file: string,
  isOwnFolder: (base: string) => boolean,
): boolean {
  const { outputs } = checkout.of(task);
  const isFolder = checkout.view.info(file)?.type === 'folder';
  return (outputs?.positive ?? []).some(
    (rule) =>
      outputs?.takes(rule, file) === true &&
      ((rule.base === file && !isFolder) ||
        isOwnFolder(rule.base) ||
        (/\*[^*/]*\.[\w{},.]+$/.test(rule.glob) && checkout.repository.ignores(file, isFolder))),
  );
}

/**
 * Whether another task made the file in passing: an install through a `prepare` script, or a cached `tsc -b` through a
 * project reference. Neither runs in a cached job, so the file is this task's to store.
 */
function isByProduct(checkout: Checkout, task: Task, file: string): boolean {
  const { view, timeline, repository, known, graph } = checkout;
  const info = view.info(file);
  if (!info || repository.tracks(file) || known.placedBy(file) !== undefined) return false;
  const isFromInstall = (path: string): boolean =>
    checkout.installsAbove(task).some(({ id }) => timeline.wasRunning(id, view.info(path)?.birthtimeMs ?? 0));
  if (isFromInstall(file))
    return info.type === 'folder' || looksGenerated(checkout, task, file, isFromInstall);
  const makers = timeline.runningAt(info.birthtimeMs).filter((id) => id !== task.id && graph.get(id).cache);
  const isTheirs = (path: string): boolean =>
    makers.some((id) => timeline.wasRunning(id, view.info(path)?.mtimeMs ?? 0));
  const holdsTheirBuildInfo = (folder: string): boolean =>
    within(folder, file) &&
    [...view.entries(folder).keys()].some(
      (name) => isBuildInfo(`${folder}/${name}`) && isTheirs(`${folder}/${name}`),
    );
  return makers.length > 0 && (checkout.of(task).outputs?.bases ?? []).some(holdsTheirBuildInfo);
}

/** The files among the task's outputs that it may read, since they are there before it runs. */
export async function findPresent(checkout: Checkout, task: Task): Promise<string[]> {
  const files = await findOutputs(checkout, task);
  return files.filter(
    (file) => checkout.view.info(file)?.type !== 'folder' && !isByProduct(checkout, task, file),
  );
}

/** The files in the task's folder that changed while it ran, and that no task accounts for. */
export function findStrays(checkout: Checkout, task: Task, withExcluded = false): string[] {
  const { view, timeline, known } = checkout;
  const { folder, inputs, outputs } = checkout.of(task);
  const interval = timeline.of(task.id);
  const strays: string[] = [];
  const isStray = (file: string): boolean => {
    const changedAtMs = view.info(file)?.ctimeMs ?? 0;
    if (!interval || !isDuring(changedAtMs, interval) || isBuildInfo(file)) return false;
    const wasWriting = ({ id }: Task): boolean => timeline.wasRunning(id, changedAtMs);
    return known.placedBy(file) === undefined && !checkout.writersOf(file).some(wasWriting);
  };
  if (!interval) return strays;
  walk(view, folder, (file, type) => {
    if (file === folder) return true;
    if ((outputs?.excludes(file) && !withExcluded) || inputs?.excludes(file)) return false;
    // To go through all installed files would take too long, so only new and replaced packages are noticed.
    const isInstalled = nameOf(parentOf(file)) === 'node_modules' && !checkout.repository.tracks(file);
    if (checkout.isBarrier(file)) return type === 'folder' && nameOf(file) === 'node_modules';
    if ((type !== 'folder' || isInstalled) && isStray(file)) strays.push(file);
    return type === 'folder' && !isInstalled;
  });
  return strays;
}

/** Compares a task's outputs before and after it runs. */
export class DeclaredOutputs {
  private constructor(
    private readonly checkout: Checkout,
    private readonly task: Task,
    /** With each file's hash, if it may be asked for afterwards. */
    private readonly before: ReadonlyMap<string, { info: FileInfo; content?: string }>,
    /** Where its globs start in a folder that holds nothing but generated files. */
    private readonly ownFolders: ReadonlySet<string>,
    /** What its ancestors have left among its outputs, which it may remove. */
    private readonly inherited: readonly string[],
  ) {}

  static async before(checkout: Checkout, task: Task): Promise<DeclaredOutputs> {
    const { view, repository, known } = checkout;
    const before = new Map<string, { info: FileInfo; content?: string }>();
    for (const file of await findOutputs(checkout, task)) {
      const info = view.info(file);
      if (!info || isByProduct(checkout, task, file)) continue;
      before.set(file, { info, content: task.cache && (await view.content(file, info)) });
    }
    const bases = checkout.of(task).outputs?.bases ?? [];
    const unknown = [...before].flatMap(([file, { info }]) =>
      info.type === 'folder' || known.ownersOf(file).length > 0 ? [] : file,
    );
    const isGenerated = (base: string): boolean =>
      repository.ignores(base, true) ||
      known.of(task.id).some(({ file, disposable }) => file === base && disposable);
    const isOwn = (base: string): boolean =>
      !view.info(base) ||
      isByProduct(checkout, task, base) ||
      (isGenerated(base) && !unknown.some((file) => within(base, file)));
    const inherited = matchOutputs(checkout, task).filter(
      (file) => !before.has(file) && checkout.isAncestor(known.placedBy(file) ?? task.id, task),
    );
    return new DeclaredOutputs(checkout, task, before, new Set(bases.filter(isOwn)), inherited);
  }

  async written(): Promise<Written> {
    const { checkout, task } = this;
    const { view, known, repository } = checkout;
    const found = await findOutputs(checkout, task);
    const files: string[] = [];
    // A tool that has changed a file it found, or one that `outputs` exclude, may keep its state there,
    // and would not miss outputs that are deleted.
    const hasExclusions =
      task.cache !== undefined && task.outputs?.some((glob) => glob.startsWith('!')) === true;
    let isIncremental =
      hasExclusions &&
      findStrays(checkout, task, true).some((file) => checkout.of(task).outputs?.excludes(file));
    for (const file of [...found, ...strayBuildInfo(checkout, task)]) {
      const [info, earlier] = [view.info(file), this.before.get(file)];
      if (!info) continue;
      if (info.type === 'folder' ? repository.tracks(file) : earlier && sameStamp(earlier.info, info))
        continue;
      files.push(file);
      if (earlier && info.type !== 'folder' && !repository.tracks(file)) {
        isIncremental ||=
          earlier.content !== undefined && earlier.content !== (await view.content(file, info));
      }
    }
    const wasDisposable = new Set(
      known.of(task.id).flatMap(({ file, disposable }) => (disposable ? file : [])),
    );
    const isDisposable = (file: string): boolean => {
      if (isBuildInfo(file) || (!task.cache && wasDisposable.has(file))) return true;
      // A file that was there before, or was moved here, may be someone's only copy, whatever the task did to it.
      const { birthtimeMs = 0, ctimeMs = 0 } = view.info(file) ?? {};
      const isNew =
        !this.before.has(file) &&
        isSince(birthtimeMs || Infinity, checkout.timeline.startMs) &&
        checkout.timeline.wasRunning(task.id, ctimeMs);
      return isNew && looksGenerated(checkout, task, file, (base) => this.ownFolders.has(base));
    };
    return {
      files: files.map((file) => ({
        file,
        disposable: !isIncremental && !repository.tracks(file) && isDisposable(file),
      })),
      removed: [...this.before.keys(), ...this.inherited].filter((file) => !view.info(file)),
    };
  }

  /** Throws if the files that `written` gave may not be all that the task left. */
  async check(env: Variables): Promise<void> {
    const { checkout, task } = this;
    const { view, repository, timeline } = checkout;
    const { outputs } = checkout.of(task);
    const [stray] = findStrays(checkout, task);
    if (stray !== undefined) {
      const others = timeline.runningAt(view.info(stray)?.ctimeMs ?? 0).filter((id) => id !== task.id);
      const who = others.length > 0 ? `it and "${others[0] ?? ''}" ran` : 'it ran';
      const advice =
        'Add the file to the "outputs" of the task that writes it, after a "!" if nothing needs it';
      throw new Uncacheable(`${checkout.nameOf(stray)} changed while ${who}. ${advice}`);
    }
    for (const folder of checkout.placesFor(env).namedIn(env)) {
      walk(view, folder, (file, type) => {
        if (type !== 'folder' && timeline.wasRunning(task.id, view.info(file)?.ctimeMs ?? 0))
          throw new Uncacheable(
            `${checkout.displayName(file)} changed while it ran, and lies outside the run's root`,
          );
        return type === 'folder' && checkout.placesFor(env).of(file) === 'temporary';
      });
    }
    if (!outputs || outputs.onlyExcludes) return;
    const found = await findOutputs(checkout, task);
    if (found.some((file) => this.isFromFailedAttempt(file)))
      throw new Uncacheable('an earlier attempt left files');
    // What the task wrote through a link that was there before, or is a glob's whole folder, would be missing.
    for (const file of found.filter((each) => this.before.has(each) || outputs.bases.includes(each))) {
      const target = view.info(file)?.type === 'link' ? realPathOf(file) : undefined;
      if (target !== undefined && !outputs.matches(target) && !repository.tracks(target)) {
        throw new Uncacheable(`its "outputs" lie behind the link ${checkout.nameOf(file)}`);
      }
    }
    if (found.every((file) => view.info(file)?.type === 'folder'))
      throw new Uncacheable('its "outputs" match no file');
  }

  private isFromFailedAttempt(file: string): boolean {
    const [info, interval] = [this.checkout.view.info(file), this.checkout.timeline.of(this.task.id)];
    if (!info || info.type === 'folder' || !interval) return false;
    const { startMs, lastStartMs } = interval;
    return [info.birthtimeMs, info.ctimeMs].some((atMs) => atMs >= startMs && atMs < lastStartMs);
  }
}
