// A task that reads a file and then changes it depends on contents that are gone by the time its trace is read.
// So the files that it is likely to change are noted before it starts.
import type { Task } from '../../graph/model';
import { nameOf, parentOf } from '../../system/paths';
import type { Checkout } from '../checkout';
import { asDoubt } from '../doubt';
import { PIECE_BYTES } from '../files/span';
import type { EntryType } from '../files/view';
import { walk } from '../files/walk';
import { findOutputs } from '../outputs/declared';

/** How many of the files nearest to the task are noted, and how many of those that its needs have left. */
const MOST_GUESSES = 1000;

export class Snapshot {
  readonly values = new Map<string, string>();
  readonly folders = new Map<string, ReadonlyMap<string, EntryType>>();
  private readonly links = new Map<string, string | undefined>();

  /** @param rewritten what the task has been seen to read and then change */
  static async take(checkout: Checkout, task: Task, rewritten: readonly string[]): Promise<Snapshot> {
    const { view, known, contents } = checkout;
    const snapshot = new Snapshot();
    const guesses: string[] = [];
    const { folder } = checkout.of(task);
    walk(view, folder, (file, type) => {
      if (guesses.length >= MOST_GUESSES || (file !== folder && checkout.isBarrier(file))) return false;
      guesses.push(file);
      if (type === 'folder') snapshot.folders.set(file, view.entries(file));
      return type === 'folder';
    });
    const inherited = task.needs.flatMap((id) => known.placedFiles(id).slice(-MOST_GUESSES / 4));
    const isCheap = (file: string): boolean => (view.info(file)?.size ?? 0) <= PIECE_BYTES;
    const likely = [...guesses, ...inherited.slice(0, MOST_GUESSES)].filter(isCheap);
    const certain = [
      ...rewritten,
      ...known.of(task.id).map(({ file }) => file),
      ...(await findOutputs(checkout, task)),
    ];
    for (const file of [...likely, ...certain]) {
      // Another task may be writing it. That matters only if this one turns out to read and change it.
      const value = await Promise.resolve(contents.valueOf(file)).catch(asDoubt);
      if (typeof value === 'string') snapshot.values.set(file, value);
      snapshot.links.set(file, view.target(file));
    }
    return snapshot;
  }

  /** Undefined if it is not known. */
  existed(file: string): boolean | undefined {
    return this.folders.get(parentOf(file))?.has(nameOf(file));
  }

  linkAt(file: string): string | undefined {
    return this.links.get(file);
  }
}
