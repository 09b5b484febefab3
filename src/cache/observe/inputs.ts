// From a task's footprint to the facts that must hold for its result to be right.
import path from 'node:path';
import type { Task } from '../../graph/model';
import { realPathOf } from '../../system/files';
import { groupBy } from '../../system/lists';
import { nameOf, parentOf, within, withParents } from '../../system/paths';
import type { Variables } from '../../system/variables';
import type { Checkout } from '../checkout';
import { Uncacheable } from '../doubt';
import { ANY_MODE, FOLDER, isDotEnv, isSettings, LETTERS, MISSING, PRESENT } from '../files/contents';
import type { Place, Places } from '../files/scratch';
import { takeTurns } from '../files/span';
import { isSince } from '../files/timeline';
import type { FileInfo } from '../files/view';
import type { Field, KeyNode } from '../key/node';
import { type Fact, INSTALLED, treeOf } from './facts';
import type { Footprint, Look } from './footprint';
import { isForeign, isInstalled, isPassedOver, isUnlisted } from './providers';
import type { Snapshot } from './snapshot';

/** All that is known of one observed attempt. */
export interface Observed {
  readonly task: Task;
  readonly env: Variables;
  readonly startMs: number;
  readonly footprint: Footprint;
  readonly snapshot: Snapshot;
  readonly places: Places;
}

/** The files that `gitState` stands for. Any other of git's, such as COMMIT_EDITMSG, counts by its contents. */
const GIT_STATE =
  /\/\.git\/(HEAD|config|index|sharedindex\.\w+|packed-refs|refs|reftable|objects|logs|[^/]*\.lock)(\/|$)/;

/** What git reads to tell a commit, a tag or a submodule's version, and not just to change a setting. */
const GIT_VERSIONS = /\/\.git\/(index|packed-refs|refs\/.+|reftable\/.+)$/;

const ENVIRONMENT = /\/(site-packages|node_modules)\//;

/** Whether an install's look at the path says what it will install. */
export function isInstallSource(checkout: Checkout, install: Task, file: string): boolean {
  const { repository, view, known } = checkout;
  if (repository.tracks(file)) return true;
  if (!within(repository.top, file) || file.includes('/.git/') || checkout.isBarrier(file)) return false;
  if (checkout.dependencyFolderOf(file) !== undefined) return false;
  const isIgnored = repository.ignores(file, view.info(file)?.type !== 'file');
  const makers = [
    ...(isIgnored ? known.ownersOf(file) : known.generatorsOf(file)),
    ...checkout.writersOf(file).map(({ id }) => id),
  ];
  // It may install what one of its needs has built, such as a tarball.
  if (makers.length > 0) return makers.some((id) => checkout.isAncestor(id, install));
  return !isIgnored || isSettings(file) || isDotEnv(file) || install.needs.length > 0;
}

export class Inputs {
  /** What the task read and then changed, without our knowing it beforehand. */
  readonly unknown: string[] = [];
  readsGit = false;
  private readonly toolFolders: readonly string[];
  private changesByFolder?: Map<string, string[]>;

  constructor(
    private readonly checkout: Checkout,
    private readonly observed: Observed,
  ) {
    // A program that runs from a cache, as under npx, brings the files beside it.
    const programs = [...observed.footprint.looks].filter(
      ([file, { ran }]) => ran && /cache/.test(observed.places.of(file)),
    );
    this.toolFolders = programs.map(([file]) => /^.*?\/node_modules|^.*(?=\/bin\/)/.exec(file)?.[0] ?? file);
  }

  /** Throws if some path's earlier state is not known. */
  async facts(): Promise<Map<string, Fact>> {
    const { checkout } = this;
    const { footprint, places, task } = this.observed;
    const facts = new Map<string, Fact>();
    for (const [file, look] of footprint.looks) {
      const place = places.of(file);
      if (place === 'git' && GIT_STATE.test(file)) this.noteGit(file, look);
      else if (this.counts(file, look, place)) {
        const mark = look.found && isInstalled(checkout, task, file) ? INSTALLED : '';
        const value = this.needsValue(file, look, place)
          ? mark + (await this.valueBefore(file, look))
          : undefined;
        const isListed = look.listed === true && !places.isTemporaryRoot(file);
        const entries = isListed ? this.entriesBefore(file) : undefined;
        if (value !== undefined || entries)
          facts.set(file, { value: this.isHollow(file) ? MISSING : value, entries });
      }
      await takeTurns(checkout.signal);
    }
    for (const file of footprint.unclear) {
      const isHarmless = footprint.wantedFolders.has(file) || this.isHollow(file);
      if (!isHarmless && this.counts(file, { found: true }, places.of(file)))
        throw this.changedMeanwhile(file);
    }
    if (this.unknown.length > 0) {
      const name = checkout.displayName(this.unknown[0] ?? '');
      throw new Uncacheable(`it read ${name} and then changed it, and the earlier contents were not noted`);
    }
    return facts;
  }

  /** For an install: the facts about the checkout's own files, which decide what it installs. */
  async installFacts(): Promise<Map<string, Fact>> {
    const { checkout } = this;
    const { footprint, startMs } = this.observed;
    const isSource = (file: string): boolean => isInstallSource(checkout, this.observed.task, file);
    const isMade = (file: string): boolean =>
      !checkout.repository.tracks(file) && isSince(checkout.view.info(file)?.birthtimeMs ?? 0, startMs);
    const facts = new Map<string, Fact>();
    for (const [file, look] of footprint.looks) {
      const info = checkout.view.info(file);
      if (this.observed.places.of(file) === 'git' && GIT_VERSIONS.test(file)) this.readsGit = true;
      if (isMade(file) || (look.found && !info) || !isSource(file)) continue;
      // An install makes the workspace's programs executable, which leaves their contents and this time as they were.
      if (info?.type === 'file' && isSince(info.mtimeMs, startMs)) {
        // A `prepare` script may write a manifest again as it was.
        if (!checkout.repository.holds(file, await checkout.view.content(file, info)))
          throw this.changedMeanwhile(file);
      }
      const value = look.found ? (await checkout.contents.valueOf(file)).replace(/^[fx]/, ANY_MODE) : MISSING;
      const entries = [...(look.listed ? checkout.view.entries(file) : [])]
        .filter(([name]) => isSource(`${file}/${name}`) && !isMade(`${file}/${name}`))
        .map(([name, type]): Field => [name, LETTERS[type]]);
      facts.set(file, { value, entries: look.listed ? entries : undefined });
    }
    return facts;
  }

  tree(facts: ReadonlyMap<string, Fact>): KeyNode {
    const { root, home } = this.checkout;
    const firstFolder = root.slice(0, `${root}/`.indexOf('/', 1));
    const tools = (this.observed.env.PATH ?? '')
      .split(path.delimiter)
      .flatMap((folder) => (path.isAbsolute(folder) ? (realPathOf(folder) ?? folder) : []))
      .map((folder) => (within(parentOf(folder), root) ? folder : parentOf(folder)));
    const isNearby = (file: string): boolean =>
      within(firstFolder, file) &&
      !file.startsWith(`${home ?? ''}/.`) &&
      !tools.some((folder) => within(folder, file));
    return treeOf(this.checkout, facts, isNearby);
  }

  /** Git's state is taken as a whole, and only afterwards. */
  private noteGit(file: string, { contents, listed }: Look): void {
    const { footprint, startMs } = this.observed;
    if (!contents) return;
    this.readsGit = true;
    const info = /\/(HEAD|packed-refs|refs(\/.*)?)$/.test(file) ? this.checkout.view.info(file) : undefined;
    const hasChanged = info && (info.type === 'file' || listed) && isSince(info.ctimeMs, startMs);
    if (hasChanged && !footprint.isOwn(file)) throw this.changedMeanwhile(file);
  }

  private counts(file: string, look: Look, place: Place): boolean {
    const { checkout } = this;
    const { footprint, task } = this.observed;
    const { inputs, outputs } = checkout.of(task);
    const isAbove = file !== checkout.root && file !== checkout.repository.top && within(file, checkout.root);
    if (isAbove || inputs?.excludes(file) || place === 'system') return false;
    if (place === 'checkout' && isPassedOver(checkout, task, footprint, file)) return false;
    if (footprint.changes.has(file) && outputs?.excludes(file) && !checkout.repository.tracks(file))
      return false;
    if (place === 'checkout' || place === 'outside' || place === 'git' || checkout.repository.tracks(file))
      return true;
    if (footprint.changes.has(file)) return false;
    if (place === 'temporary') return !withParents(file).some((at) => footprint.changes.has(at));
    if (look.found && this.toolFolders.some((folder) => within(folder, file))) return true;
    // Some tools keep whole environments there.
    if (look.found && place === 'shared-cache' && !within(checkout.root, file) && ENVIRONMENT.test(file))
      return true;
    const info = place === 'shared-cache' && look.contents ? checkout.view.info(file) : undefined;
    if (info?.type !== 'file' || !isSince(info.ctimeMs, checkout.timeline.startMs)) return false;
    return checkout.timeline.runningAt(info.ctimeMs).some((id) => checkout.isAncestor(id, task));
  }

  /** Whether a folder was there does not matter to a task that makes it if need be. */
  private needsValue(file: string, { found }: Look, place: Place): boolean {
    const { footprint, task, places } = this.observed;
    if (this.checkout.view.info(file)?.type !== 'folder' && !footprint.wantedFolders.has(file)) return true;
    if (!found) return place === 'checkout' || !footprint.wantedFolders.has(file);
    if (footprint.wantedFolders.has(file) || places.isTemporaryRoot(file) || within(file, this.checkout.root))
      return false;
    return !(this.changesIn(file).length > 0 && isForeign(this.checkout, task, file));
  }

  /** A `node_modules` that some tool made only to keep its cache in is as good as none. */
  private isHollow(file: string): boolean {
    const { checkout } = this;
    if (nameOf(file) !== 'node_modules' || checkout.view.info(file)?.type !== 'folder') return false;
    return [...checkout.view.entries(file).keys()].every((name) => checkout.isScratch(`${file}/${name}`));
  }

  private async valueBefore(file: string, look: Look): Promise<string> {
    if (!look.found) return MISSING;
    const { view, contents, timeline } = this.checkout;
    const { footprint, snapshot, task } = this.observed;
    const [info, change] = [view.info(file), footprint.changes.get(file)];
    const valueNow = (): string | Promise<string> =>
      look.contents ? contents.valueOf(file) : contents.kindOf(file);
    if (info && (info.type === 'folder' ? !change : this.isUntouched(info))) {
      // An install that has not run yet has not made it executable either.
      const wasModeSet = this.checkout
        .installsAbove(task)
        .some(({ id }) => timeline.wasRunning(id, info.ctimeMs));
      const value = await valueNow();
      return wasModeSet && !isSince(info.birthtimeMs, timeline.startMs)
        ? value.replace(/^[fx]/, ANY_MODE)
        : value;
    }
    if (!change) {
      if (look.contents) throw this.changedMeanwhile(file);
      return PRESENT;
    }
    const earlier = snapshot.values.get(file);
    if (earlier === MISSING) throw this.changedMeanwhile(file);
    if (earlier !== undefined) return look.contents ? earlier : earlier.replace(/^([fx]).*/, '$1');
    if (change.wasFolder) return FOLDER;
    if (change.onlyMetadata && info?.type === 'file') return (await valueNow()).replace(/^[fx]/, ANY_MODE);
    if (look.contents) this.unknown.push(file);
    return PRESENT;
  }

  /** A file's `ctime` also moves when it gets another name, as a package manager's store gives it. */
  private isUntouched({ ctimeMs, mtimeMs, nlink, birthtimeMs }: FileInfo): boolean {
    const { startMs } = this.observed;
    return !isSince(ctimeMs, startMs) || (nlink > 1 && !isSince(Math.max(mtimeMs, birthtimeMs), startMs));
  }

  private entriesBefore(folder: string): Field[] {
    const { checkout } = this;
    const { view, timeline } = checkout;
    const { footprint, snapshot, task, startMs } = this.observed;
    const changedAtMs = view.info(folder)?.ctimeMs ?? Infinity;
    const hasChanged = isSince(changedAtMs, startMs);
    const [now, earlier] = [view.entries(folder), snapshot.folders.get(folder)];
    const own = this.changesIn(folder);
    // Nobody that we know of can have added or removed an entry.
    if (hasChanged && !earlier && own.length === 0 && timeline.runningAt(changedAtMs).length === 1) {
      const isNew = (name: string): boolean =>
        isSince(view.info(`${folder}/${name}`)?.birthtimeMs ?? 0, startMs);
      if (![...now.keys()].some(isNew) && this.observed.places.of(folder) === 'checkout')
        throw this.changedMeanwhile(folder);
    }
    const entries: Field[] = [];
    for (const name of new Set([...now.keys(), ...own.map(nameOf), ...(earlier?.keys() ?? [])])) {
      const file = `${folder}/${name}`;
      const change = footprint.changes.get(file);
      if (isUnlisted(checkout, task, file) || (change && !footprint.existedBefore(file))) continue;
      if (hasChanged && !change) {
        const isNew = earlier ? !earlier.has(name) : isSince(view.info(file)?.birthtimeMs ?? 0, startMs);
        if (isNew || (!now.has(name) && checkout.repository.tracks(file))) throw this.changedMeanwhile(file);
      }
      const type = earlier?.get(name) ?? (change?.wasFolder ? 'folder' : (now.get(name) ?? 'file'));
      entries.push([name, (isInstalled(checkout, task, file) ? INSTALLED : '') + LETTERS[type]]);
    }
    return entries;
  }

  private changesIn(folder: string): string[] {
    this.changesByFolder ??= groupBy(this.observed.footprint.changes.keys(), parentOf);
    return this.changesByFolder.get(folder) ?? [];
  }

  private changedMeanwhile(file: string): Uncacheable {
    return new Uncacheable(`${this.checkout.displayName(file)} changed while it ran`);
  }
}
