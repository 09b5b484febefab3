// Which tasks used the same file. Two that did so with no `needs` between them passed by luck.
import type { Task } from '../../graph/model';
import type { Race } from '../../report/model';
import { memoize } from '../../system/lists';
import { parentOf, within } from '../../system/paths';
import type { Checkout } from '../checkout';
import { MISSING } from '../files/contents';
import type { Places } from '../files/scratch';
import type { KeyNode } from '../key/node';
import { INSTALLED, visitFacts } from './facts';
import type { Observed } from './inputs';
import { isPassedOver } from './providers';

const MOST_RACES = 20;

export class FileUse {
  /** For each task that was seen whole, the tasks whose files it read. */
  readonly readFrom = new Map<string, string[]>();
  /** By file, in the order in which they ended. */
  private readonly writers = new Map<string, readonly string[]>();
  private readonly alone = new Map<string, readonly string[]>();
  /** By folder, the tasks that wrote something in it. */
  private readonly fillers = new Map<string, Set<string>>();
  /** What each task looked at in the checkout. A folder of installed dependencies stands for all that is in it. */
  private readonly reads = new Map<string, readonly string[]>();
  /** Of those, what it did not find. A tool that finds no folder never asks for the file in it. */
  private readonly misses = new Map<string, readonly string[]>();

  constructor(private readonly checkout: Checkout) {}

  addHit({ id }: Task, facts: KeyNode | undefined): void {
    const { checkout } = this;
    const reads = new Map<string, string | KeyNode>();
    const enters = (folder: string): boolean =>
      within(checkout.root, folder) && !checkout.dependencyFolderOf(folder);
    if (facts) visitFacts(checkout, facts, (file, value) => reads.set(file, value), enters);
    this.reads.set(id, [...reads.keys()]);
    for (const { file, type } of checkout.known.of(id)) {
      if (checkout.known.placedBy(file) !== id) continue;
      const fact = reads.get(file);
      reads.delete(file);
      const isAdopted = typeof fact === 'string' && fact.startsWith(INSTALLED);
      if (type !== 'folder' && !isAdopted) this.addWrite(id, file);
    }
    this.misses.set(
      id,
      [...reads.keys()].filter((file) => reads.get(file) === MISSING),
    );
  }

  /** @returns the tasks whose temporary files it read, which a hit of theirs would not bring back */
  addRun({ task, footprint, places }: Observed, isWhole: boolean): string[] {
    const { checkout } = this;
    const [sources, lenders, reads] = [new Set<string>(), new Set<string>(), new Set<string>()];
    for (const [file, look] of footprint.looks) {
      const place = places.of(file);
      const writers = this.writers.get(file) ?? [];
      for (const id of [
        ...writers,
        ...(look.listed || !within(file, checkout.of(task).folder) ? (this.fillers.get(file) ?? []) : []),
      ])
        sources.add(id);
      if (place === 'temporary' && look.contents) for (const id of writers) lenders.add(id);
      if (
        place === 'checkout' &&
        !footprint.wantedFolders.has(file) &&
        !isPassedOver(checkout, task, footprint, file)
      )
        reads.add(checkout.dependencyFolderOf(file) ?? file);
    }
    this.reads.set(task.id, [...reads]);
    this.misses.set(
      task.id,
      [...reads].filter((file) => footprint.looks.get(file)?.found === false),
    );
    if (isWhole) this.readFrom.set(task.id, [...sources]);
    for (const file of [...footprint.changes.keys(), ...footprint.movedFolders]) {
      const type = checkout.view.info(file)?.type;
      const isWholeFolder =
        footprint.movedFolders.has(file) || (file === checkout.dependencyFolderOf(file) && !task.cache);
      if (type && (type !== 'folder' || isWholeFolder)) this.addWrite(task.id, file);
      else if (type || footprint.existedBefore(file))
        for (const path of [file, parentOf(file)]) this.addFiller(task.id, path);
    }
    return [...lenders].filter((id) => id !== task.id);
  }

  /** The other tasks that wrote one of these files. */
  writersOf(files: Iterable<string>, except: string): Set<string> {
    return new Set([...files].flatMap((file) => this.writers.get(file) ?? []).filter((id) => id !== except));
  }

  races(): Race[] {
    const { checkout } = this;
    const { graph } = checkout;
    const places = checkout.placesFor(checkout.setup.env);
    const found = new Map<string, Race>();
    const judged = new Set<string>();
    const add = (kind: Race['kind'], writer: string, other: string, file: string): void => {
      const pair = [writer, other].sort().join('\0');
      if (writer === other || judged.has(pair) || found.size >= MOST_RACES || places.of(file) !== 'checkout')
        return;
      judged.add(pair);
      if (checkout.isAncestor(writer, graph.get(other)) || checkout.isAncestor(other, graph.get(writer)))
        return;
      found.set(pair, {
        kind,
        writer,
        other,
        file: checkout.nameOf(file),
        advice: `needs: [${JSON.stringify(writer).replace(/^"([\w-]+)"$/, '$1')}]`,
      });
    };
    for (const [file, ids] of this.writers) {
      for (const [at, id] of ids.entries()) if (at > 0) add('write-write', ids[at - 1] ?? id, id, file);
    }
    for (const [id, reads] of this.reads) {
      for (const file of reads)
        for (const writer of this.writers.get(file) ?? []) add('read-write', writer, id, file);
    }
    const below = this.writersBelow(places);
    for (const [id, misses] of this.misses) {
      for (const folder of misses) {
        const writers = below.get(folder);
        if (!writers?.has(id)) for (const writer of writers ?? []) add('read-write', writer, id, folder);
      }
    }
    return [...found.values()];
  }

  /** By folder, the tasks that left a file of the checkout in it, at any depth. */
  private writersBelow(places: Places): Map<string, Set<string>> {
    const below = new Map<string, Set<string>>();
    for (const [file, ids] of this.writers) {
      if (places.of(file) !== 'checkout') continue;
      for (const id of ids) {
        for (
          let at = parentOf(file);
          at.length > this.checkout.root.length && !below.get(at)?.has(id);
          at = parentOf(at)
        )
          memoize(below, at, () => new Set()).add(id);
      }
    }
    return below;
  }

  private addWrite(id: string, file: string): void {
    // Most files have one writer, and those of a task share one list.
    const alone = memoize(this.alone, id, () => [id]);
    this.writers.set(file, this.writers.get(file)?.concat(id) ?? alone);
    this.addFiller(id, parentOf(file));
  }

  private addFiller(id: string, folder: string): void {
    memoize(this.fillers, folder, () => new Set()).add(id);
  }
}
