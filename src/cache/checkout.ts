// What every part of the cache works on: the run's graph, the files under its root, and what is known of them.
import path from 'node:path';
import { Graph } from '../graph/graph';
import { parentsOf, type Task } from '../graph/model';
import { Masks } from '../log/masks';
import { realPathOf } from '../system/files';
import { Globs } from '../system/globs';
import { append, memoize } from '../system/lists';
import { isWithinAny, nameOf, parentOf, relativeTo, slashed, within } from '../system/paths';
import type { Variables } from '../system/variables';
import { Contents } from './files/contents';
import { indexedHashes } from './files/git-index';
import { Hashes, type SavedHash } from './files/hashes';
import { findTop, Repository } from './files/repository';
import { dependencyFolderOf, isScratchInCheckout, PLACE_VARIABLES, Places } from './files/scratch';
import { Timeline } from './files/timeline';
import { FileView } from './files/view';
import { Sealer } from './key/sealer';
import type { CacheSetup } from './model';
import { KnownOutputs } from './outputs/known';
import { OtherRuns } from './outputs/other-runs';
import { LocalStore } from './store/local';

export function resolvePath(folder: string, name = '.'): string {
  const file = slashed(path.resolve(folder, name));
  return realPathOf(file) ?? file;
}

/** Where a task works, and the globs that it declares. */
export interface TaskPaths {
  readonly folder: string;
  readonly inputs?: Globs;
  readonly outputs?: Globs;
}

export class Checkout {
  readonly graph: Graph;
  readonly root: string;
  /** The root's real path, and the other ways to write it. */
  readonly rootNames: readonly string[];
  readonly home?: string;
  readonly stateDirectory: string;
  readonly masks = new Masks(() => undefined);
  readonly sealer: Sealer;
  readonly contents: Contents;
  readonly timeline: Timeline;
  readonly known: KnownOutputs;
  readonly otherRuns: OtherRuns;
  /** By install, the files that its trace shows it wrote, and the folders that it moved into place. */
  readonly installWrites = new Map<string, ReadonlySet<string>>();
  private readonly paths = new Map<string, TaskPaths>();
  private readonly places = new Map<string, Places>();
  private readonly ancestors = new Map<string, ReadonlySet<string>>();
  private readonly providers = new Map<string, readonly Task[]>();
  /** The name of the package in each. */
  private readonly packageFolders = new Map<string, string>();
  private readonly installs: ReadonlySet<string>;
  /** The tasks that declare outputs, by the path before each glob's first wildcard. */
  private readonly writers = new Map<string, Task[]>();

  /** @param shared whether keys leave the machine */
  static async open(setup: CacheSetup, shared: boolean, signal: AbortSignal): Promise<Checkout> {
    const root = resolvePath(setup.root);
    const local = new LocalStore({ folder: `${resolvePath(setup.stateDirectory)}/cache`, root });
    const top = findTop(root);
    const saved = new Map(local.readNote<SavedHash>('hashes'));
    const [repository, hashes] = await Promise.all([
      Repository.open(root, top, { untracked: setup.observe !== 'false' }),
      saved.size > 0 || top === undefined ? saved : indexedHashes(top),
    ]);
    const view = new FileView(new Hashes(hashes, signal));
    const checkout = new Checkout(setup, signal, local, repository, view, shared);
    checkout.timeline.startMs = await checkout.timeline.nextTick();
    return checkout;
  }

  private constructor(
    readonly setup: CacheSetup,
    readonly signal: AbortSignal,
    readonly local: LocalStore,
    readonly repository: Repository,
    readonly view: FileView,
    shared: boolean,
  ) {
    this.graph = new Graph(setup.tasks);
    this.root = resolvePath(setup.root);
    this.rootNames = [...new Set([this.root, path.normalize(this.root), setup.root])];
    this.home = setup.env.HOME ? resolvePath(setup.env.HOME) : undefined;
    this.stateDirectory = resolvePath(setup.stateDirectory);
    this.sealer = new Sealer(shared, this.masks);
    this.contents = new Contents(this, view, repository, this.sealer);
    this.timeline = new Timeline(setup.temporaryFolder);
    this.known = new KnownOutputs(this.root, local, view, repository, this.timeline);
    this.otherRuns = new OtherRuns(setup);
    for (const task of [...setup.tasks, ...setup.unselected]) {
      for (const base of new Set(this.of(task).outputs?.bases)) {
        append(this.writers, base, task);
        for (let at = base; at !== this.root && within(this.root, at); at = parentOf(at))
          memoize(this.writers, at, () => []);
      }
    }
    for (const { name, directory } of setup.workspace?.packages.values() ?? []) {
      this.packageFolders.set(resolvePath(setup.workspace?.root ?? this.root, directory), name);
    }
    this.installs = new Set(setup.installs);
    for (const task of this.graph.ordered) {
      const found = parentsOf(task).flatMap((id) => {
        const parent = this.graph.get(id);
        return [
          ...(this.providers.get(id) ?? []),
          ...(this.isInstall(parent) || parent.service ? [parent] : []),
        ];
      });
      this.providers.set(task.id, [...new Set(found)]);
    }
  }

  of(task: Task): TaskPaths {
    return memoize(this.paths, task.id, () => {
      const folder = resolvePath(this.root, task.directory);
      return {
        folder,
        inputs: task.inputs && new Globs(folder, task.inputs, this.root),
        outputs: task.outputs?.length ? new Globs(folder, task.outputs, this.root) : undefined,
      };
    });
  }

  isAncestor(id: string, of: Task): boolean {
    // Only a few are kept, since each can be as large as the graph.
    if (this.ancestors.size > 64) this.ancestors.clear();
    return id !== of.id && memoize(this.ancestors, of.id, () => this.graph.withAncestors([of.id])).has(id);
  }

  /** Whether it is written as `on-demand`. Keys must not depend on whether a target has woken it. */
  isInstall({ id }: Task): boolean {
    return this.installs.has(id);
  }

  installsAbove({ id }: Task): Task[] {
    return this.providers.get(id)?.filter((task) => this.isInstall(task)) ?? [];
  }

  installWrote(id: string, file: string): boolean {
    const written = this.installWrites.get(id);
    return written !== undefined && isWithinAny(written, file);
  }

  serviceAbove({ id }: Task): Task | undefined {
    return this.providers.get(id)?.find(({ service }) => service);
  }

  /** Whether the nearest package that holds the file is not the task's own. */
  isInAnotherPackage(task: Task, file: string): boolean {
    if (task.package === undefined || this.of(task).outputs?.matches(file)) return false;
    for (let at = file; within(this.root, at) && at !== this.root; at = parentOf(at)) {
      if (this.packageFolders.has(at)) return this.packageFolders.get(at) !== task.package;
    }
    return false;
  }

  /** All the script text that the task runs. */
  scriptOf({ run, script, package: name }: Task): string {
    if (script === undefined) return run ?? '';
    const scripts = this.setup.workspace?.packages.get(name ?? '')?.scripts ?? {};
    return [`pre${script}`, script, `post${script}`].map((hook) => scripts[hook] ?? '').join('\n');
  }

  /** The tasks, selected or not, whose `outputs` match the file. */
  writersOf(file: string): Task[] {
    const found: Task[] = [];
    for (let at = file; this.writers.size > 0 && within(this.root, at) && at !== '/'; at = parentOf(at)) {
      found.push(...(this.writers.get(at) ?? []));
    }
    return found.filter((task) => this.of(task).outputs?.matches(file));
  }

  /** Whether some task's `outputs` start in this folder or below it. */
  leadsToOutputs(folder: string): boolean {
    return this.writers.has(folder);
  }

  /** Whether wildcards and default inputs stay out of this path. Tracked files always count. */
  readonly isBarrier = (file: string): boolean => {
    const name = nameOf(file);
    const own = name === 'node_modules' || name === '.git' || file === this.stateDirectory;
    return (own || this.isScratch(file)) && !this.repository.tracks(file);
  };

  isScratch(file: string): boolean {
    return isScratchInCheckout(within(this.root, file) ? file.slice(this.root.length) : `/${nameOf(file)}`);
  }

  /** The folder of installed dependencies that the file lies in. */
  dependencyFolderOf(file: string): string | undefined {
    const folder = within(this.root, file) ? dependencyFolderOf(file.slice(this.root.length)) : undefined;
    return folder === undefined || this.repository.tracks(file) ? undefined : this.root + folder;
  }

  /** The same text in every checkout. A result that holds the root's path is tied to it separately. */
  portable(text: string): string {
    const rootless = this.rootNames.reduce((result, root) => result.replaceAll(root, '\0root'), text);
    return this.home && this.home !== '/' ? rootless.replaceAll(`${this.home}/`, '\0home/') : rootless;
  }

  placesFor(env: Variables): Places {
    const id = PLACE_VARIABLES.map((name) => env[name]).join('\0');
    return memoize(
      this.places,
      id,
      () => new Places(this.root, `${this.repository.top}/.git`, [this.stateDirectory], env),
    );
  }

  nameOf(file: string): string {
    return relativeTo(this.root, file);
  }

  /** As a user would write it. */
  displayName(file: string): string {
    if (within(this.repository.top, file)) return this.nameOf(file) || '.';
    return this.home && this.home !== '/' && within(this.home, file)
      ? `~${file.slice(this.home.length)}`
      : file;
  }

  /** A script has run, so anything may be different. */
  forgetAll(): void {
    this.view.forgetAll();
    this.repository.forgetRules();
  }
}
