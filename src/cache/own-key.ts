// The part of a task's key that is about the task itself: what it is, sees and reads.
import type { Task } from '../graph/model';
import type { Variables } from '../system/variables';
import type { Checkout } from './checkout';
import { VariableRules } from './environment';
import type { CacheSetup } from './model';
import type { Found } from './outputs';
import { digestOf, groupOf, partOf, type Part } from './part';
import { NodeVersions, platform } from './platform';
import type { Sources } from './sources';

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
    private readonly sources: Sources,
  ) {}

  rulesOf(task: Task): VariableRules {
    return new VariableRules(task, this.scriptOf(task));
  }

  /** @param dormant it is only for descendants, which do not care whether the outputs are there */
  take(task: Task, env: Variables, dormant: boolean): OwnKey {
    const { folder, outputs } = this.checkout.of(task);
    const found = task.cache ? (outputs?.survey({ onlyTracked: dormant }) ?? []) : [];
    const kept = outputs?.keptPart(found);
    const sources = this.sources.of(task);
    const whole = groupOf({
      definition: this.definition(task),
      platform: this.platform,
      'version of Node': this.nodes.of(folder, env),
      environment: this.checkout.environments.partFor(this.rulesOf(task), env),
      sources,
      outputs: kept,
    });
    return { whole, sources, found, kept };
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
      .map(
        ([name, value]) =>
          [name, digestOf(this.checkout.environments.portable(JSON.stringify(value)))] as const,
      );
    return { ...partOf('definition', fields), guessable: this.setup.holdsSecret(run ?? '') };
  }
}
