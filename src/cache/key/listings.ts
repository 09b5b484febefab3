// Sets of files with their hashes. Each is listed once and shared by all the keys that hold it.
//
// Any script may change any file, but to list everything again after each one would make a run quadratic. So each task
// that ends earns a share of that work. Until it has been done the listings may be out of date, and a key that rests on
// them is good enough for a miss, but not for a hit or for storing a result.
import { realPathOf } from '../../system/files';
import type { Globs } from '../../system/globs';
import { append, memoize } from '../../system/lists';
import { nameOf, parentOf } from '../../system/paths';
import type { Checkout } from '../checkout';
import { FOLDER, isDotEnv } from '../files/contents';
import { isBuildInfo } from '../files/scratch';
import { takeTurns } from '../files/span';
import { isSince } from '../files/timeline';
import { findMatches, walk } from '../files/walk';
import { type Field, type KeyNode, nodeOf } from './node';

export interface ListedFile {
  readonly file: string;
  readonly field: Field;
  /** Shows an edit that was undone again. */
  readonly changedAtMs: number;
}

/** How many files a task's end pays for checking, and how many more for each millisecond that it took. */
const FILES_PER_TASK = 500;
const FILES_PER_MS = 20;

interface Source {
  /** Where its files are. */
  readonly bases: readonly string[];
  /** Sorted. */
  find(): Promise<string[]> | string[];
  mayHold(file: string): boolean;
  /** Only contents count, because a tool may write an ancestor's output again as it was. */
  readonly isOutput?: boolean;
}

interface Listing {
  readonly source: Source;
  node: Promise<KeyNode>;
}

const listed = new WeakMap<KeyNode, readonly ListedFile[]>();

export function filesNode(files: readonly ListedFile[]): KeyNode {
  const node = nodeOf(
    'files',
    files.map(({ field }) => field),
  );
  listed.set(node, files);
  return node;
}

export function filesIn(node: KeyNode): readonly ListedFile[] {
  return listed.get(node) ?? [];
}

/** The files that were written, added or removed between the taking of two keys for one task. */
export function filesChanged(before: KeyNode, now: KeyNode, seen = new Set<KeyNode>()): string[] {
  if (before === now || seen.has(now)) return [];
  seen.add(now);
  if (listed.has(now)) {
    const old = new Map(filesIn(before).map((entry) => [entry.file, entry]));
    const changed = filesIn(now).filter(({ file, field, changedAtMs }) => {
      const earlier = old.get(file);
      old.delete(file);
      return earlier?.field[1] !== field[1] || earlier.changedAtMs !== changedAtMs;
    });
    return [...changed.map(({ file }) => file), ...old.keys()];
  }
  const old = new Map(before.fields);
  return now.fields.flatMap(([name, value]) => {
    const earlier = old.get(name);
    return typeof value === 'object' && typeof earlier === 'object' ? filesChanged(earlier, value, seen) : [];
  });
}

export class Listings {
  /** Goes up whenever a listing turns out to have changed. */
  version = 0;
  private readonly listings = new Map<string, Listing>();
  private readonly byBase = new Map<string, Listing[]>();
  private size = 0;
  private credit = 0;
  private needsCheck = false;
  private checking?: Promise<void>;

  constructor(private readonly checkout: Checkout) {}

  get mayBeStale(): boolean {
    return this.needsCheck || this.checking !== undefined;
  }

  get isCheckDue(): boolean {
    return this.credit >= this.size;
  }

  scriptEnded(durationMs: number): void {
    this.needsCheck = true;
    this.credit += FILES_PER_TASK + FILES_PER_MS * durationMs;
  }

  /** Brings every listing up to date. */
  async check(): Promise<void> {
    while (this.checking) await this.checking;
    if (!this.needsCheck) return;
    [this.needsCheck, this.credit, this.size] = [false, 0, 0];
    await (this.checking = this.listAgain([...this.listings.values()]).finally(
      () => (this.checking = undefined),
    ));
  }

  /** dagrun itself has written or removed these paths. */
  async noteWritten(files: readonly string[]): Promise<void> {
    if (files.some((file) => nameOf(file) === '.gitignore')) this.needsCheck = true;
    const affected = new Set<Listing>();
    for (const file of this.listings.size > 0 ? files : []) {
      for (let at = file, below = ''; at !== below; below = at, at = parentOf(at)) {
        for (const listing of this.byBase.get(at) ?? []) {
          if (!affected.has(listing) && listing.source.mayHold(file)) affected.add(listing);
        }
      }
    }
    await this.listAgain([...affected]);
  }

  /** The files in a folder that git does not ignore, and `.env` files, less what tasks have certainly generated. */
  inFolder(folder: string, leavesOut?: (file: string) => boolean): Promise<KeyNode> {
    const { view, repository, isBarrier } = this.checkout;
    const isIgnored = (file: string, isFolder: boolean): boolean =>
      (isFolder || !isDotEnv(file)) && repository.ignores(file, isFolder);
    const find = async (): Promise<string[]> => {
      const found = new Set<string>();
      const starts = new Set([folder]);
      for (const start of starts) {
        // Someone who works in an ignored folder, or links to one, means its files.
        const takesAll = repository.ignores(start, true);
        walk(view, start, (file, type) => {
          if (file === start) return true;
          if (leavesOut?.(file) || isBarrier(file) || (!takesAll && isIgnored(file, type === 'folder')))
            return false;
          found.add(file);
          const real = type === 'link' ? realPathOf(file) : undefined;
          if (real !== undefined && view.info(real)?.type === 'folder') starts.add(real);
          return type === 'folder';
        });
      }
      const files: string[] = [];
      for (const file of found)
        if (repository.tracks(file) || !(await this.isGenerated(file))) files.push(file);
      return files.sort();
    };
    const mayHold = (file: string): boolean =>
      !leavesOut?.(file) &&
      (repository.tracks(file) ||
        repository.ignores(folder, true) ||
        !(isIgnored(file, view.info(file)?.type === 'folder') || this.checkout.known.isDisposable(file)));
    return this.list(`${leavesOut ? 'around' : 'in'} ${folder}`, { bases: [folder], find, mayHold });
  }

  matching(globs: Globs): Promise<KeyNode> {
    const { view, isBarrier } = this.checkout;
    return this.list(`matching ${globs.id}`, {
      bases: globs.bases,
      find: () => findMatches(view, globs, { isBarrier, followsLinks: true }),
      mayHold: (file) => globs.matches(file),
    });
  }

  /** @param id names this set of files */
  exactly(id: string, files: readonly string[], isOutput = false): Promise<KeyNode> {
    const set = new Set(files);
    const bases = [...new Set(files.map(parentOf))];
    return this.list(id, { bases, find: () => [...set].sort(), mayHold: (file) => set.has(file), isOutput });
  }

  /** Of folders, only the empty ones count. */
  async describe(paths: readonly string[], isOutput = false): Promise<ListedFile[]> {
    const { view, contents, signal } = this.checkout;
    const files: ListedFile[] = [];
    for (const file of paths) {
      const info = view.info(file);
      if (!info || (isBuildInfo(file) && !this.checkout.repository.tracks(file))) continue;
      const name = this.checkout.nameOf(file);
      if (info.type === 'folder') {
        const counts = view.entries(file).size === 0 && (isOutput || !this.checkout.leadsToOutputs(file));
        if (counts) files.push({ file, field: [name, FOLDER], changedAtMs: 0 });
        continue;
      }
      let value = await contents.valueOf(file);
      let changedAtMs = info.ctimeMs;
      const real = info.type === 'link' ? realPathOf(file) : undefined;
      if (real !== undefined && view.info(real)?.type === 'file') {
        value += ` ${await contents.valueOf(real)}`;
        changedAtMs = Math.max(changedAtMs, view.info(real)?.ctimeMs ?? 0);
      }
      files.push({ file, field: [name, value], changedAtMs: isOutput ? 0 : changedAtMs });
      await takeTurns(signal);
    }
    return files;
  }

  private async isGenerated(file: string): Promise<boolean> {
    const { known, view, timeline, repository } = this.checkout;
    if ((await known.versionsOnDisk(file)).some(({ disposable }) => disposable)) return true;
    const changedAtMs = view.info(file)?.ctimeMs ?? 0;
    return this.checkout.writersOf(file).some((writer) => {
      const { outputs } = this.checkout.of(writer);
      const isApart = outputs?.positive.some(
        (rule) => outputs.takes(rule, file) && !repository.tracks(rule.base),
      );
      return isApart === true && isSince(changedAtMs, timeline.of(writer.id)?.startMs ?? Infinity);
    });
  }

  private list(id: string, source: Source): Promise<KeyNode> {
    return memoize(this.listings, id, () => {
      const listing = { source, node: this.read(source) };
      for (const base of new Set(source.bases)) append(this.byBase, base, listing);
      return listing;
    }).node;
  }

  private async read(source: Source): Promise<KeyNode> {
    const files = await this.describe(await source.find(), source.isOutput);
    this.size += files.length;
    return filesNode(files);
  }

  private async listAgain(listings: readonly Listing[]): Promise<void> {
    for (const listing of listings) {
      const node = this.read(listing.source);
      // A failure stays in the listing, and is reported for the tasks that use it.
      const [before, now] = await Promise.allSettled([listing.node, node]);
      const isSame =
        before.status === 'fulfilled' &&
        now.status === 'fulfilled' &&
        filesChanged(before.value, now.value).length === 0;
      if (isSame) continue;
      listing.node = node;
      this.version++;
    }
  }
}

/** Whether a key holds one of these files. */
export function holdsAny(
  key: KeyNode,
  files: ReadonlySet<string>,
  seen = new WeakMap<KeyNode, boolean>(),
): boolean {
  return memoize(seen, key, () =>
    listed.has(key)
      ? filesIn(key).some(({ file }) => files.has(file))
      : key.fields.some(([, value]) => typeof value === 'object' && holdsAny(value, files, seen)),
  );
}
