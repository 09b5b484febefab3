import path from 'node:path';
import type { Task } from '../graph/model';
import { Globs } from '../system/globs';
import { slashed } from '../system/paths';
import { realPathOf } from './disk';
import { Environments } from './environment';
import { Files } from './files';
import { indexedHashes } from './git-index';
import { Hashes, type SavedHashes } from './hashes';
import type { CacheSetup } from './model';
import { Outputs } from './outputs';
import { Packages } from './packages';
import { Sealer } from './part';
import { findTop, Repository } from './repository';
import { Store } from './store';

/** Changes whenever keys or entries come to mean something else. */
export const FORMAT = 'v1';

function resolve(folder: string, name = '.'): string {
  const file = slashed(path.resolve(folder, name));
  return realPathOf(file) ?? file;
}

/** Where a task works, and on which files. */
export interface TaskFiles {
  readonly folder: string;
  readonly inputs?: Globs;
  readonly outputs?: Outputs;
}

/** The files under a run's root, and the cache's own folder. */
export class Checkout {
  readonly packages?: Packages;
  private readonly tasks = new Map<string, TaskFiles>();

  static async open(setup: CacheSetup): Promise<Checkout> {
    const root = resolve(setup.root);
    const state = resolve(setup.stateDirectory);
    const store = new Store(`${state}/cache/${FORMAT}`, root);
    const sealer = new Sealer(setup.remote !== undefined, (text) => setup.holdsSecret(text));
    const environments = new Environments([...new Set([root, path.normalize(root), setup.root])], sealer);
    const top = findTop(root);
    const saved = store.readNote('hashes') as SavedHashes | undefined;
    const [repository, hashes] = await Promise.all([
      Repository.open(root, top),
      saved ?? (top === undefined ? [] : indexedHashes(top)),
      setup.remote && environments.prepare(setup.env),
    ]);
    const files = new Files(root, state, repository, new Hashes(hashes), sealer);
    return new Checkout(setup, store, sealer, environments, files);
  }

  private constructor(
    setup: CacheSetup,
    readonly store: Store,
    readonly sealer: Sealer,
    readonly environments: Environments,
    readonly files: Files,
  ) {
    this.packages = setup.workspace && new Packages(setup.workspace, files);
  }

  of(task: Task): TaskFiles {
    const found = this.tasks.get(task.id) ?? this.locate(task);
    this.tasks.set(task.id, found);
    return found;
  }

  saveHashes(): void {
    const hashes = this.files.hashes.toSave();
    if (hashes) this.store.writeNote('hashes', hashes);
  }

  private locate(task: Task): TaskFiles {
    const folder = resolve(this.files.root, task.directory);
    const inputs = task.inputs && new Globs(folder, task.inputs, this.files.root);
    if (!task.outputs?.length) return { folder, inputs };
    const note = `written by ${task.id}`;
    const outputs = new Outputs(
      folder,
      new Globs(folder, task.outputs, this.files.root),
      inputs,
      this.files,
      {
        read: () => (this.store.readNote(note) as string[] | undefined) ?? [],
        write: (names) => this.store.writeNote(note, names),
      },
    );
    return { folder, inputs, outputs };
  }
}
