// The files that a task reads.
import type { Graph } from '../graph/graph';
import type { Task } from '../graph/model';
import { parentOf, within } from '../system/paths';
import type { Checkout } from './checkout';
import { EMPTY_FOLDER, filesPart, type ListedFile, type Listing } from './files';
import type { Lineage } from './lineage';
import { ROOT_PACKAGE } from './packages';
import { groupOf, type Part } from './part';

export class Sources {
  /** The tasks that declare outputs, by the path before each glob's first wildcard. */
  private writers?: Map<string, Task[]>;

  constructor(
    private readonly graph: Graph,
    private readonly checkout: Checkout,
    private readonly lineage: Lineage,
  ) {}

  of(task: Task): Part {
    const { files, packages } = this.checkout;
    const { folder, inputs } = this.checkout.of(task);
    // Exclusions alone narrow the default.
    const replacing = inputs?.onlyExcludes ? undefined : inputs;
    const listing = replacing ? files.matching(replacing) : files.inFolder(folder);
    if (listing.files.length === 0 && replacing?.bases.length) {
      throw new Error('its "inputs" match no file. If it reads none, write "inputs: []"');
    }
    const own = this.narrow(task, listing);
    if (task.package === undefined || !packages) return own;

    const name = task.package;
    const home = packages.folderOf(name);
    const byOutputs = task.cache?.upstream === 'outputs';
    return groupOf({
      inputs: own,
      package:
        replacing || home === folder ? packages.manifest(name) : this.narrow(task, files.inFolder(home)),
      workspace: packages.shared(),
      dependencies: byOutputs
        ? packages.unbuiltSources(name, this.lineage.built(task))
        : packages.dependencySources(name),
      "root's dependencies": byOutputs ? undefined : packages.dependencySources(ROOT_PACKAGE),
    });
  }

  private narrow(task: Task, listing: Listing): Part {
    const { inputs } = this.checkout.of(task);
    const isLater = this.laterOutputTest(task);
    const rest = listing.files.filter(
      (listed) => !this.isOwnOutput(task, listed) && !isLater(listed.file) && !inputs?.excludes(listed.file),
    );
    return rest.length === listing.files.length ? listing.part : filesPart(rest);
  }

  /** For a cached task, those outputs that are inputs too have a part of their own. */
  private isOwnOutput(task: Task, { file, field }: ListedFile): boolean {
    const globs = this.checkout.of(task).outputs?.globs;
    if (!globs) return false;
    if (field[1] === EMPTY_FOLDER && globs.bases.some((base) => within(file, base))) return true;
    return globs.matches(file) && (task.cache !== undefined || !this.checkout.files.repository.tracks(file));
  }

  /**
   * A task cannot depend on what its descendants build, yet an install's glob for manifests also finds those in
   * dist/. An on-demand task even starts after some of them have been restored.
   */
  private laterOutputTest(task: Task): (file: string) => boolean {
    if (!task.inputs && !task.onDemand) return () => false;
    const { repository } = this.checkout.files;
    let descendants: Set<string> | undefined;
    const isLater = ({ id }: Task): boolean =>
      id !== task.id && (descendants ??= this.graph.withDescendants([task.id])).has(id);
    return (file) =>
      !repository.tracks(file) &&
      (task.onDemand || repository.ignores(file, false)) &&
      this.writersOf(file).some(isLater);
  }

  private writersOf(file: string): Task[] {
    this.writers ??= this.findWriters();
    const found: Task[] = [];
    for (let at = file; within(this.checkout.files.root, at) && at !== '/'; at = parentOf(at)) {
      found.push(...(this.writers.get(at) ?? []));
    }
    return found.filter((task) => this.checkout.of(task).outputs?.globs.matches(file));
  }

  private findWriters(): Map<string, Task[]> {
    const writers = new Map<string, Task[]>();
    for (const task of this.graph.tasks) {
      for (const base of this.checkout.of(task).outputs?.globs.bases ?? []) {
        const tasks = writers.get(base) ?? [];
        writers.set(base, tasks);
        tasks.push(task);
      }
    }
    return writers;
  }
}
