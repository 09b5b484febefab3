// The wide key: all that a task might read, for where it cannot be observed.
import type { Task } from '../../../graph/model';
import { memoize } from '../../../system/lists';
import type { Variables } from '../../../system/variables';
import type { Checkout } from '../../checkout';
import { Uncacheable } from '../../doubt';
import { findOutputs, findStrays } from '../../outputs/declared';
import type { FirstKeys } from '../first-keys';
import type { GitState } from '../git-state';
import type { Listings } from '../listings';
import { groupOf, type KeyNode } from '../node';
import { type Ancestry, Lineage } from './lineage';
import { checkInputs } from './mistakes';
import type { Packages, PackageSet } from './packages';
import { Programs } from './programs';
import type { Sources } from './sources';

type FilesLeft = Awaited<ReturnType<Ancestry['filesLeft']>>;

/** What is noted of an ancestor before it runs, since it may change its own inputs or install a program. */
interface Start {
  readonly env: Variables;
  readonly inputs?: Promise<KeyNode | undefined>;
  programs?: Promise<KeyNode>;
}

function filesOfFormerMembers({ setup, known }: Checkout): string[] {
  const tasks = [...setup.tasks, ...setup.unselected];
  const ids = new Set(tasks.map(({ id }) => id));
  const families = [...new Set(tasks.flatMap(({ family }) => family ?? []))];
  const isMember = (id: string): boolean =>
    families.some((family) => id.startsWith(`${family}/`) || id.includes(`#${family}/`));
  return known.leftOnlyBy((id) => !ids.has(id) && isMember(id));
}

export class WideKeys implements Ancestry {
  private readonly lineage: Lineage;
  private readonly programs: Programs;
  private readonly starts = new Map<string, Start>();
  private readonly left = new Map<string, Promise<FilesLeft>>();
  private formerFiles?: readonly string[];

  constructor(
    private readonly checkout: Checkout,
    private readonly listings: Listings,
    packages: Packages | undefined,
    private readonly sources: Sources,
    private readonly firstKeys: FirstKeys,
    git: GitState,
  ) {
    this.lineage = new Lineage(checkout, listings, packages, this);
    this.programs = new Programs(checkout, git);
  }

  /** Throws if no key can say what the task's result would be. */
  async of(task: Task, env: Variables): Promise<KeyNode> {
    const { node: needs, built } = await this.lineage.above(task);
    await this.declared(task);
    return groupOf({
      sources: await this.sources.implied(task, built),
      programs: await this.programs.of(task, env),
      needs,
      'files of former tasks': task.needs.length > 0 ? await this.leftByFormerMembers() : undefined,
    });
  }

  /** Called when the task's needs are met, in case a descendant needs a wide key. */
  async noteStart(task: Task, env: Variables): Promise<void> {
    if (this.starts.has(task.id)) return;
    const isKeyedByInputs = this.checkout.isInstall(task) || (!task.cache && task.inputs !== undefined);
    const start: Start = { env, inputs: isKeyedByInputs ? this.sources.declared(task) : undefined };
    this.starts.set(task.id, start);
    // A failure is thrown where the key is needed.
    await start.inputs?.catch(() => undefined);
  }

  filesLeft(task: Task): Promise<FilesLeft> {
    return memoize(this.left, task.id, async () => {
      const { checkout } = this;
      // A key must be the same whether or not an install has run.
      if (checkout.isInstall(task) || task.service) return { files: [], areOutputs: false };
      const outputs = [...(await findOutputs(checkout, task)), ...checkout.known.placedFiles(task.id)];
      const strays = checkout.known.complete.has(task.id) ? [] : findStrays(checkout, task);
      const areOutputs = outputs.some((file) => checkout.view.info(file)?.type !== 'folder');
      return { files: [...outputs, ...strays], areOutputs };
    });
  }

  async keyOf(task: Task, built: PackageSet): Promise<KeyNode> {
    if (!(task.cache ?? task.inputs ?? task.outputs)) {
      throw new Uncacheable('it declares neither "inputs" nor "outputs". Give it one of them');
    }
    // A task that was skipped has no start.
    const start = memoize(this.starts, task.id, (): Start => ({ env: this.checkout.setup.env }));
    const [before, now] = [await start.inputs, await this.declared(task)];
    const hasChanged = before !== undefined && before.digest !== now?.digest;
    if (hasChanged && this.checkout.isInstall(task))
      throw new Uncacheable('its inputs changed after its key was taken');
    return groupOf({
      task: await this.firstKeys.ofAncestor(task, start.env),
      'inputs before it ran': hasChanged ? before : undefined,
      // An install's `inputs` say all that it reads, so that a release does not make its descendants miss.
      sources: now && this.checkout.isInstall(task) ? undefined : await this.sources.implied(task, built),
      programs: await (start.programs ??= this.programs.of(task, start.env)),
    });
  }

  /** When a `for-each` or a matrix loses a member, its outputs stay among the others', where their readers find them. */
  private async leftByFormerMembers(): Promise<KeyNode | undefined> {
    this.formerFiles ??= filesOfFormerMembers(this.checkout);
    if (this.formerFiles.length === 0) return undefined;
    const node = await this.listings.exactly('left by former members', this.formerFiles, true);
    return node.fields.length > 0 ? node : undefined;
  }

  private async declared(task: Task): Promise<KeyNode | undefined> {
    const matched = await this.sources.declared(task);
    if (matched) checkInputs(this.checkout, task, matched);
    return matched;
  }
}
