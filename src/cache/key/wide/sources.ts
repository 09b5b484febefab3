// The files that a task may read, where it cannot be seen which it does.
import { Graph } from '../../../graph/graph';
import type { Task } from '../../../graph/model';
import { memoize } from '../../../system/lists';
import { within } from '../../../system/paths';
import type { Checkout } from '../../checkout';
import { filesIn, filesNode, type Listings } from '../listings';
import { groupOf, type KeyNode } from '../node';
import { type Packages, type PackageSet, ROOT_PACKAGE } from './packages';

export class Sources {
  /** By listing and what was taken out of it. Many tasks take the same out of the shared files. */
  private readonly narrowed = new WeakMap<KeyNode, Map<string, KeyNode>>();
  private wholeGraph?: Graph;
  /** Only one is kept, since each can be as large as the graph. */
  private latest?: { readonly id: string; readonly descendants: ReadonlySet<string> };

  constructor(
    private readonly checkout: Checkout,
    private readonly listings: Listings,
    private readonly packages: Packages | undefined,
  ) {}

  /** What the task's `inputs` match. Exclusions alone only narrow the default. */
  async declared(task: Task): Promise<KeyNode | undefined> {
    const { inputs } = this.checkout.of(task);
    if (!inputs || inputs.onlyExcludes) return undefined;
    return this.narrow(task, await this.listings.matching(inputs), true);
  }

  /** @param built the packages that its ancestors have built outputs for */
  async implied(task: Task, built: PackageSet): Promise<KeyNode> {
    const { listings, packages } = this;
    const { folder, inputs } = this.checkout.of(task);
    const isDefault = !inputs || inputs.onlyExcludes;
    const narrowed = async (listing: Promise<KeyNode>): Promise<KeyNode> => this.narrow(task, await listing);
    const name = task.package;
    const { repository } = this.checkout;
    const home = name === undefined || !packages ? repository.top : packages.folderOf(name);
    const isApart = !within(home, folder) || repository.ignores(folder, true);
    const own = {
      files: isDefault ? await narrowed(listings.inFolder(home)) : undefined,
      folder: isDefault && isApart ? await narrowed(listings.inFolder(folder)) : undefined,
    };
    if (name === undefined || !packages) return groupOf(own);

    const byOutputs = task.cache?.upstream === 'outputs';
    return groupOf({
      ...own,
      manifest: isDefault ? undefined : await packages.manifest(name),
      workspace: await narrowed(packages.shared()),
      dependencies: await (byOutputs
        ? packages.unbuiltSources(name, built)
        : packages.dependencySources(name)),
      "root's dependencies": byOutputs ? undefined : await packages.dependencySources(ROOT_PACKAGE),
    });
  }

  private narrow(task: Task, listing: KeyNode, isDeclared = false): KeyNode {
    const { inputs } = this.checkout.of(task);
    const mayLose = task.outputs !== undefined || task.inputs !== undefined;
    const isLeftOut = (file: string): boolean =>
      inputs?.excludes(file) === true ||
      this.isOwnOutput(task, file) ||
      (isDeclared && this.isLaterOutput(task, file));
    const files = filesIn(listing);
    const removed = new Set(mayLose ? files.filter(({ file }) => isLeftOut(file)) : []);
    if (removed.size === 0) return listing;
    const variants = memoize(this.narrowed, listing, () => new Map<string, KeyNode>());
    return memoize(variants, [...removed].map(({ file }) => file).join('\0'), () =>
      filesNode(files.filter((entry) => !removed.has(entry))),
    );
  }

  /** A cached task's record says by itself what lay among its outputs before it ran. */
  private isOwnOutput(task: Task, file: string): boolean {
    const isOutput = this.checkout.of(task).outputs?.matches(file) === true;
    return isOutput && (task.cache !== undefined || !this.checkout.repository.tracks(file));
  }

  /** A task cannot depend on what its descendants build, yet an install's glob for manifests also finds those in dist/. */
  private isLaterOutput(task: Task, file: string): boolean {
    const { repository, known } = this.checkout;
    if (repository.tracks(file) || !(this.checkout.isInstall(task) || repository.ignores(file, false)))
      return false;
    const writers = [...this.checkout.writersOf(file).map(({ id }) => id), ...known.ownersOf(file)];
    return writers.some((id) => this.withDescendants(task).has(id));
  }

  /** Selected or not, so that a key does not depend on the run's targets. */
  private withDescendants({ id }: Task): ReadonlySet<string> {
    const { tasks, unselected } = this.checkout.setup;
    const whole = (this.wholeGraph ??= new Graph([...tasks, ...unselected]));
    if (this.latest?.id !== id) this.latest = { id, descendants: whole.withDescendants([id]) };
    return this.latest.descendants;
  }
}
