// The packages that a change can reach. Paths are absolute and have forward slashes.
import path from 'node:path';
import type { Graph } from '../../graph/graph';
import type { Task } from '../../graph/model';
import type { Workspace } from '../../graph/workspace';
import { realPathOf, statOf } from '../../system/files';
import { joinParts, plural } from '../../system/format';
import { Globs } from '../../system/globs';
import { append } from '../../system/lists';
import { isWithinAny, nameOf, relativeTo, slashed, within, withParents } from '../../system/paths';
import type { Variables } from '../../system/variables';
import { fieldsOf, manifestIn } from '../files';
import { isInert } from '../inert-files';
import { DEPENDENCY_FIELDS } from '../lockfile';
import { findBase, SelectAll } from './base';
import { readChanges, type Changes } from './changes';

interface Affected {
  /** Absent when everything is selected. */
  readonly packages?: ReadonlySet<string>;
  readonly notice: string;
}

export async function affectedPackages(
  workspace: Workspace,
  graph: Graph,
  { base, env, cancel }: { base: true | string; env: Variables; cancel: AbortSignal },
): Promise<Affected> {
  try {
    const { commit, label } = await findBase(workspace.root, base, env, cancel);
    // On a runner, untracked files are downloads and build results, not a part of the change.
    const onRunner = env.GITHUB_ACTIONS === 'true';
    const changes = await readChanges(workspace.root, commit, !onRunner);
    // As with `affected: main` on a push to main, where selecting nothing would leave main untested.
    if (onRunner && changes.changed.length === 0) throw new SelectAll(`nothing here differs from ${label}`);

    const selection = new PackageSelection(workspace, graph, changes);
    const { packages } = selection;
    const changed = selection.addChanged();
    const untracked = selection.addUntracked();
    const reached = selection.addUnlinked() + selection.addReached();
    const shared = workspace.rootDependencies.find((name) => packages.has(name));
    if (shared !== undefined)
      throw new SelectAll(`the change reaches ${shared}, which the root package.json depends on`);
    const counts = joinParts(
      [
        `${changed} changed`,
        untracked > 0 && `${untracked} that git does not track`,
        `${reached} through their dependencies`,
      ],
      ', ',
    );
    return {
      packages,
      notice: `Affected since ${label}: ${packages.size} of ${plural(workspace.packages.size, 'package')} (${counts}).`,
    };
  } catch (error) {
    if (!(error instanceof SelectAll)) throw error;
    return { notice: `Every package is selected, because ${error.message.replace(/\s*\n\s*/g, ' ')}.` };
  }
}

function isInstall(task: Task): boolean {
  return task.onDemand && task.package === undefined;
}

/** Each `add` method gives the number of packages that it added. */
class PackageSelection {
  readonly packages = new Set<string>();
  /** The changed files, and the links that lead to something affected. */
  private readonly files = new Set<string>();
  private readonly root: string;
  private readonly nameByFolder = new Map<string, string>();
  private readonly dependents = new Map<string, string[]>();
  private outputs?: readonly Globs[];

  constructor(
    workspace: Workspace,
    private readonly graph: Graph,
    private readonly changes: Changes,
  ) {
    this.root = realPathOf(workspace.root) ?? workspace.root;
    for (const { name, directory, dependencies } of workspace.packages.values()) {
      this.nameByFolder.set(path.posix.join(this.root, directory), name);
      for (const dependency of dependencies) append(this.dependents, dependency.name, name);
    }
  }

  addChanged(): number {
    for (const file of this.changes.changed) this.addFile(file, 'changed');
    for (const file of this.changes.unwatched) this.addFile(file, 'may have changed unseen by git');
    return this.packages.size;
  }

  /** A package may have changed unseen if git does not track it, or a file that its links or `inputs` name. */
  addUntracked(): number {
    const before = this.packages.size;
    const { watched, links } = this.changes;
    for (const [folder, name] of this.nameByFolder) {
      const inSubmodule = withParents(folder).some((parent) => watched.has(parent) && !links.has(parent));
      if (!inSubmodule && !watched.has(`${folder}/package.json`)) this.packages.add(name);
    }
    for (const [link, targets] of links) {
      if (this.isUnseen(targets.at(-1) ?? link))
        for (const name of this.ownersOf(link)) this.packages.add(name);
    }
    this.addTasks(this.graph.tasks.filter((task) => this.namesUnseenFile(task)));
    return this.packages.size - before;
  }

  /** A new name or version can undo the link to a package, so that the dependencies no longer show who used it. */
  addUnlinked(): number {
    const before = this.packages.size;
    const names = new Set(this.changes.formerNames);
    for (const [folder, name] of this.nameByFolder)
      if (this.files.has(`${folder}/package.json`)) names.add(name);
    for (const [folder, name] of names.size > 0 ? this.nameByFolder : []) {
      const manifest = manifestIn(folder);
      const used = DEPENDENCY_FIELDS.flatMap((field) => Object.keys(fieldsOf(manifest[field])));
      if (used.some((each) => names.has(each))) this.packages.add(name);
    }
    return this.packages.size - before;
  }

  /** Follows dependencies, links and `inputs` until they lead to nothing new. */
  addReached(): number {
    const before = this.packages.size;
    let known = 0;
    while (known < this.packages.size + this.files.size) {
      known = this.packages.size + this.files.size;
      for (const name of this.packages)
        this.dependents.get(name)?.forEach((other) => this.packages.add(other));
      for (const [link, targets] of this.changes.links) {
        if (targets.some((target) => this.isAffected(target))) this.addFile(link, 'links to the change');
      }
      this.addTasks(this.graph.tasks.filter((task) => this.readsChange(task)));
    }
    return this.packages.size - before;
  }

  private addTasks(tasks: readonly Task[]): void {
    for (const id of this.graph.withDescendants(tasks.map((task) => task.id))) {
      const name = this.graph.get(id).package;
      if (name !== undefined) this.packages.add(name);
    }
  }

  /** Whether nothing would show a change at this path. What lies in a package, or is installed, changes with its sources. */
  private isUnseen(file: string): boolean {
    if (file.includes('/node_modules/') || this.ownersOf(file).length > 0) return false;
    const { watched } = this.changes;
    return !isWithinAny(watched, file) && !watched.values().some((each) => within(file, each));
  }

  /** Whether its `inputs` name a file that git does not track and no task is known to write, such as `.env`. */
  private namesUnseenFile(task: Task): boolean {
    if (!task.inputs || isInstall(task)) return false;
    return new Globs(this.directoryOf(task), task.inputs, this.root).bases.some(
      (base) => !isWithinAny(this.changes.watched, base) && statOf(base)?.isFile() && !this.isOutput(base),
    );
  }

  private isOutput(file: string): boolean {
    this.outputs ??= this.graph.tasks.flatMap((task) =>
      task.outputs?.length ? new Globs(this.directoryOf(task), task.outputs, this.root) : [],
    );
    return this.outputs.some((globs) => globs.matches(file));
  }

  private directoryOf({ directory }: Task): string {
    return slashed(path.resolve(this.root, directory));
  }

  private addFile(file: string, why: string): void {
    this.files.add(file);
    const owners = this.ownersOf(file);
    for (const owner of owners) this.packages.add(owner);
    const fromTop = relativeTo(this.changes.top, file);
    if (owners.length === 0 && !isInert(within(this.root, file) ? relativeTo(this.root, file) : fromTop))
      throw new SelectAll(`${fromTop}, which is outside every package, ${why}`);
  }

  /** A package inside another is a part of both. */
  private ownersOf(file: string): string[] {
    return withParents(file).flatMap((folder) => this.nameByFolder.get(folder) ?? []);
  }

  /** Any file of an affected package counts, since it may import a changed one, or be built from it. */
  private isAffected(target: string): boolean {
    return (
      this.inAffectedPackage(target) ||
      [...this.files].some((file) => within(target, file) || within(file, target))
    );
  }

  private inAffectedPackage(file: string): boolean {
    return this.ownersOf(file).some((name) => this.packages.has(name));
  }

  /** Whether the task works in an affected package, or its `for-each` or `inputs` lead to the change. */
  private readsChange(task: Task): boolean {
    if (task.package !== undefined && this.packages.has(task.package)) return false;
    const directory = this.directoryOf(task);
    if (this.inAffectedPackage(directory)) return true;
    const { MATRIX_PATH: match } = task.env;
    if (typeof match === 'string' && this.isAffected(slashed(path.resolve(directory, match)))) return true;
    if (!task.inputs) return false;
    const inputs = new Globs(directory, task.inputs, this.root);
    // An install lists every manifest, but what a manifest's change reaches is known from the dependencies.
    const files = [...this.files].filter((file) => !isInstall(task) || nameOf(file) !== 'package.json');
    return (
      files.some((file) => inputs.matches(file) || inputs.bases.some((base) => within(file, base))) ||
      (!isInstall(task) &&
        this.nameByFolder
          .entries()
          .some(([folder, name]) => this.packages.has(name) && inputs.mayMatchIn(folder))) ||
      inputs.bases.some((base) => this.inAffectedPackage(base))
    );
  }
}
