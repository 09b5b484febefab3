// An install that wakes late runs after some restores, and not before them as it would without the cache.
// Whatever it does to their files is undone.
import fs from 'node:fs';
import type { Task } from '../../graph/model';
import type { Checkout } from '../checkout';
import { Uncacheable, type Warnings } from '../doubt';
import type { StoredResult, TaskResult } from '../store/model';
import { holdsOutput, Restore } from './restore';

interface Restored {
  readonly stored: StoredResult;
  readonly result: TaskResult;
}

/** By hit, the paths that are as its result has them, each with the task that last wrote it. */
type Intact = Map<Task, Map<string, string | undefined>>;

export class Repairs {
  private readonly hits = new Map<Task, Restored>();
  private readonly intact = new Map<Task, Intact>();

  constructor(
    private readonly checkout: Checkout,
    private readonly warnings: Warnings,
  ) {}

  addHit(task: Task, hit: Restored): void {
    this.hits.set(task, hit);
  }

  async beforeInstall(install: Task): Promise<void> {
    const { checkout } = this;
    const intact: Intact = new Map();
    checkout.forgetAll();
    for (const [task, { result }] of this.hits) {
      const pathOf = (name: string): string => `${checkout.root}/${name}`;
      const files = result.removed.map(pathOf).filter((file) => !checkout.view.info(file));
      for (const output of result.files) {
        const file = pathOf(output.name);
        if (checkout.known.placedBy(file) === task.id && (await holdsOutput(checkout, file, output)))
          files.push(file);
      }
      intact.set(task, new Map(files.map((file) => [file, checkout.known.placedBy(file)])));
    }
    this.intact.set(install, intact);
  }

  /** Gives the paths that it put right. Throws if it cannot. */
  async afterInstall(install: Task): Promise<string[]> {
    const { checkout } = this;
    const { known, timeline, view } = checkout;
    const repaired: string[][] = [];
    for (const [task, { stored, result }] of this.hits) {
      const damaged = new Set<string>();
      for (const [file, earlierWriter] of this.intact.get(install)?.get(task) ?? []) {
        const [info, writer] = [view.info(file), known.placedBy(file)];
        const isTouched = info
          ? timeline.wasRunning(install.id, info.ctimeMs)
          : checkout.isAncestor(install.id, task);
        if (writer !== install.id && (writer !== earlierWriter || !isTouched)) continue;
        if (await this.mayOverwrite(install, file, writer)) damaged.add(file);
      }
      const restore = await new Restore(checkout, task).add(result, (file) => damaged.has(file));
      const bundle = restore.needsBundle ? await stored.bundle() : undefined;
      if (restore.needsBundle && !bundle)
        throw new Uncacheable(`the outputs of "${task.id}" are no longer in the cache`);
      await restore.apply(bundle);
      known.placeAgain(task.id, damaged);
      repaired.push(restore.paths);
    }
    return repaired.flat();
  }

  /** Unknown contents may be an edit that the user saved while the install ran. */
  private async mayOverwrite(install: Task, file: string, writer: string | undefined): Promise<boolean> {
    const { checkout } = this;
    const { known, repository, view } = checkout;
    if (await known.canBringBack(file)) return true;
    if (!known.isDisposable(file) && !repository.ignores(file, false)) return false;
    const { type, nlink } = view.info(file) ?? {};
    const mayBeEdited = type === 'file' && nlink === 1 && checkout.dependencyFolderOf(file) === undefined;
    if (!mayBeEdited || writer === install.id) return true;
    if (checkout.installWrites.has(install.id)) return checkout.installWrote(install.id, file);
    // Nothing tells who wrote it. The run needs the restored file, so the other contents are kept aside.
    const folder = `${checkout.stateDirectory}/replaced/${checkout.setup.runId}`;
    fs.cpSync(file, `${folder}/${checkout.nameOf(file)}`);
    const reason = `they changed while "${install.id}" ran. Their other contents are in ${checkout.displayName(folder)}`;
    this.warnings.add('Restored files were put back', undefined, reason);
    return true;
  }
}
