// The first key: what is known of a task before it runs. It finds the task's earlier records.
import os from 'node:os';
import type { Values } from '../../execute/values';
import { parentsOf, type Task } from '../../graph/model';
import { readText } from '../../system/files';
import { memoize } from '../../system/lists';
import type { Variables } from '../../system/variables';
import type { Checkout } from '../checkout';
import type { TaskEnd } from '../model';
import { digestOf, type Field, groupOf, type KeyNode, nodeOf } from './node';
import { plainNode } from './sealer';
import { isIdentity, VariableNodes, VariableRules } from './variables';
import type { Packages } from './wide/packages';
import type { Sources } from './wide/sources';

/** How the rest of a task's key is found. */
export type Method =
  | { readonly observed: true }
  /** `obstacle` says why this very task cannot be observed, where others can. */
  | { readonly observed: false; readonly obstacle?: string };

/** What decides how a package's script starts, apart from its manifest. Each is in the package or the workspace's root. */
const SCRIPT_SETTINGS = ['.npmrc', '.yarnrc', '.yarnrc.yml', '.env.yarn'];

/** The system, its release and the processor. On Linux the distribution counts, and the kernel does not. */
function platform(): string {
  const release = process.platform === 'linux' ? readText('/etc/os-release') : os.release().split('.')[0];
  // A point release changes these lines with the runner's image.
  const lasting = release?.replace(/^(PRETTY_NAME|VERSION|DEBIAN_VERSION_FULL)=.*/gm, '');
  return digestOf(`${process.platform} ${process.arch} ${lasting ?? ''}`);
}

export class FirstKeys {
  readonly variables: VariableNodes;
  private readonly platform = platform();
  private readonly ends = new Map<string, TaskEnd>();
  private readonly handedDown = new Map<string, Promise<KeyNode>>();
  private readonly rules = new Map<string, VariableRules>();

  constructor(
    private readonly checkout: Checkout,
    private readonly packages: Packages | undefined,
    private readonly sources: Sources,
  ) {
    this.variables = new VariableNodes(checkout);
  }

  noteEnd({ id }: Task, end: TaskEnd): void {
    this.ends.set(id, end);
  }

  rulesOf(task: Task): VariableRules {
    const { checkout } = this;
    return memoize(
      this.rules,
      task.id,
      () => new VariableRules(task, checkout.scriptOf(task), checkout.setup.ignoreEnv),
    );
  }

  async of(task: Task, env: Variables, method: Method): Promise<KeyNode> {
    const base = this.checkout.setup.env;
    const rules = this.rulesOf(task);
    const keyed = Object.keys(env).filter((name) => rules.isKeyed(name, method.observed));
    // Its ancestors saw the run's value of a variable that this task sets anew.
    const replaced = keyed.filter((name) => base[name] !== env[name] && !isIdentity(name));
    return groupOf({
      'kind of key': method.observed ? 'observed' : 'wide',
      obstacle: method.observed ? undefined : method.obstacle,
      definition: this.definition(task),
      platform: this.platform,
      environment: await this.variables.of(keyed, env),
      "ancestors' environment": await this.variables.of(task.needs.length > 0 ? replaced : [], base),
      needs: await this.valuesAbove(task),
      inputs: await this.sources.declared(task),
      package: await this.packageNode(task),
    });
  }

  /** A task's part in its descendants' keys. The run's variables are in those already, less their `ignore-env`. */
  async ofAncestor(task: Task, env: Variables): Promise<KeyNode> {
    const base = this.checkout.setup.env;
    const rules = this.rulesOf(task);
    const isOwn = (name: string): boolean =>
      base[name] !== env[name] || (isIdentity(name) && rules.mentions(name));
    const keyed = Object.keys(env).filter((name) => isOwn(name) && rules.isKeyed(name, false));
    return groupOf({
      definition: this.definition(task),
      environment: await this.variables.of(keyed, env),
      inputs: await this.sources.declared(task),
    });
  }

  /** Its `env` shows in the environment. */
  definition(task: Task): KeyNode {
    const { checkout } = this;
    const { id, run, script, args, directory, inputs, outputs, cache, stdin, chunk } = task;
    const shell = task.shell ?? checkout.setup.shell;
    const written = {
      id,
      run,
      script,
      args,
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
      .map(([name, value]): Field => [name, digestOf(checkout.portable(JSON.stringify(value)))]);
    return {
      ...nodeOf('definition', fields),
      guessable: checkout.masks.holds([run, ...(args ?? [])].join(' ')),
    };
  }

  /** An unset variable is in it too, since the task would have used it. */
  identityNode(names: readonly string[], env: Variables): KeyNode {
    return plainNode(
      'variables',
      names.map((name) => [name, name in env ? this.variables.meaningOf(name, env) : '\0']),
    );
  }

  valuesNode({ outputs, env, path }: Values): Promise<KeyNode> {
    const texts = [
      ...Object.entries(outputs).map(([name, value]) => [`outputs.${name}`, value] as const),
      ...Object.entries(env).map(([name, value]) => [`env.${name}`, value] as const),
      ...(path.length > 0 ? [['GITHUB_PATH', path.join('\n')] as const] : []),
    ];
    const { checkout } = this;
    return checkout.sealer.seal(
      'values',
      texts.map(([name, text]) => [name, checkout.portable(text)]),
    );
  }

  /** The values and failures of all ancestors. One that has neither, nor an ancestor with any, is left out. */
  private async valuesAbove(task: Task): Promise<KeyNode> {
    const fields: Field[] = [];
    for (const id of parentsOf(task).toSorted()) {
      const node = await memoize(this.handedDown, id, () => this.valuesFrom(this.checkout.graph.get(id)));
      if (node.fields.length > 0) fields.push([id, node]);
    }
    return nodeOf('ancestors', fields);
  }

  private async valuesFrom(task: Task): Promise<KeyNode> {
    // A key must be the same whether or not an install has run.
    const end = this.checkout.isInstall(task) ? undefined : this.ends.get(task.id);
    const unlessEmpty = (node: KeyNode | undefined): KeyNode | undefined =>
      node?.fields.length ? node : undefined;
    return groupOf({
      result: end?.result === 'success' ? undefined : end?.result,
      'list of values': unlessEmpty(end && (await this.valuesNode(end.values))),
      'outcome of its needs': unlessEmpty(await this.valuesAbove(task)),
    });
  }

  /** dagrun reads these files to start the script, so no tracer sees it. */
  private async packageNode(task: Task): Promise<KeyNode | undefined> {
    const { packages, checkout } = this;
    if (task.script === undefined || task.package === undefined || !packages) return undefined;
    const home = packages.folderOf(task.package);
    const settings = [packages.root, home].flatMap((folder) =>
      SCRIPT_SETTINGS.map((name) => `${folder}/${name}`),
    );
    const fields: Field[] = [];
    for (const file of [`${home}/package.json`, ...settings].filter((each) => checkout.view.info(each))) {
      fields.push([checkout.nameOf(file), await checkout.contents.valueOf(file)]);
    }
    // The lists in this file say what to install, and change with every bump of a dependency.
    const options = readText(`${packages.root}/pnpm-workspace.yaml`)?.match(/^\w+:[ \t]*[^\s#].*/gm);
    if (options) fields.push(['pnpm-workspace.yaml', digestOf(options.join('\n'))]);
    return nodeOf('files', fields);
  }
}
