// The part of a task's key that is about the task itself: what it is, sees and reads.
import type { Task, Variables } from '../graph/model';
import type { Checkout } from './checkout';
import { within } from './disk';
import { VariableRules, type Environments } from './environment';
import { EMPTY_FOLDER, filesPart, type Listing } from './files';
import type { Lineage } from './lineage';
import type { CacheSetup } from './model';
import type { Found } from './outputs';
import { ROOT_PACKAGE, type PackageSet } from './packages';
import { digestOf, groupOf, partOf, type Part } from './part';
import { NodeVersions, platform } from './platform';

export interface OwnKey {
  readonly whole: Part;
  /** The inputs, which must not change while it runs. */
  readonly sources: Part;
  /** What its `outputs` matched, and those of them that are inputs too. */
  readonly found: readonly Found[];
  readonly kept?: Part;
}

export class OwnKeys {
  readonly nodes = new NodeVersions();
  private readonly platform = platform();

  constructor(
    private readonly setup: CacheSetup,
    private readonly checkout: Checkout,
    private readonly environments: Environments,
    private readonly lineage: Lineage,
  ) {}

  rulesOf(task: Task): VariableRules {
    return new VariableRules(task, this.scriptOf(task));
  }

  take(task: Task, env: Variables): OwnKey {
    const { folder, outputs } = this.checkout.of(task);
    const found = task.cache ? (outputs?.survey() ?? []) : [];
    const kept = outputs?.keptPart(found);
    const sources = this.sources(task);
    const whole = groupOf({
      definition: this.definition(task),
      platform: this.platform,
      'version of Node': this.nodes.of(folder, env),
      environment: this.environments.partFor(this.rulesOf(task), env),
      sources,
      outputs: kept,
    });
    return { whole, sources, found, kept };
  }

  sources(task: Task): Part {
    const { files, packages } = this.checkout;
    const { folder, inputs } = this.checkout.of(task);
    const own = this.withoutOutputs(task, inputs ? files.matching(inputs) : files.inFolder(folder));
    if (task.package === undefined || !packages) return own;

    const home = packages.folderOf(task.package);
    const built: PackageSet | undefined =
      task.cache?.upstream === 'outputs' ? this.lineage.built(task) : undefined;
    return groupOf({
      inputs: own,
      package:
        inputs || home === folder
          ? packages.manifest(task.package)
          : this.withoutOutputs(task, files.inFolder(home)),
      workspace: packages.shared(),
      dependencies:
        built === undefined
          ? packages.dependencySources(task.package)
          : packages.unbuiltSources(task.package, built),
      "root's dependencies": built === undefined ? packages.dependencySources(ROOT_PACKAGE) : undefined,
    });
  }

  /** For a cached task, those outputs that are inputs too have a part of their own. */
  private withoutOutputs(task: Task, listing: Listing): Part {
    const globs = this.checkout.of(task).outputs?.globs;
    if (!globs) return listing.part;
    const { bases } = globs;
    const rest = listing.files.filter(({ file, field }) => {
      if (field[1] === EMPTY_FOLDER && bases.some((base) => within(file, base))) return false;
      return !globs.matches(file) || (!task.cache && this.checkout.files.repository.tracks(file));
    });
    return rest.length === listing.files.length ? listing.part : filesPart(rest);
  }

  private scriptOf({ run, script, package: name }: Task): string {
    if (script === undefined) return run ?? '';
    const scripts = this.setup.workspace?.packages.get(name ?? '')?.scripts ?? {};
    return [`pre${script}`, script, `post${script}`].map((hook) => scripts[hook] ?? '').join('\n');
  }

  /** Its `env` shows in the environment. */
  private definition(task: Task): Part {
    const { id, run, script, directory, inputs, outputs, cache, stdin, chunk } = task;
    const shell = task.shell ?? this.setup.shell;
    const written = {
      id,
      run,
      script,
      shell,
      'working-directory': directory,
      inputs,
      outputs,
      cache,
      stdin,
      chunk,
    };
    const fields = Object.entries(written)
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => [name, digestOf(this.environments.portable(JSON.stringify(value)))] as const);
    return { ...partOf('definition', fields), guessable: this.setup.holdsSecret(run ?? '') };
  }
}
