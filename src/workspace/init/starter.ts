// The tasks of a starting graph, from task definitions in Turborepo's terms.
import type { Variables } from '../../system/variables';
import { stringsOf, type Fields } from '../files';
import type { Workspace } from '../../graph/workspace';
import type { Definitions } from './turbo';

export interface Entry {
  packages?: string | string[];
  run?: string;
  needs?: string[];
  inputs?: string[];
  outputs?: string[];
  'on-demand'?: true;
}

export const INSTALL = 'install';
export const ROOT_PREFIX = '//#';

/** Good both as an id and as a word in a shell. */
const PLAIN_NAME = new RegExp('^[\\p{L}\\w][\\p{L}\\w:.@/+-]*$', 'u');

/** The owner is a package's name, `//` for the root, or undefined for every package. */
export function splitId(id: string): { owner?: string; script: string } {
  const at = id.indexOf('#');
  return at < 0 ? { script: id } : { owner: id.slice(0, at), script: id.slice(at + 1) };
}

export class Starter {
  readonly entries = new Map<string, Entry>();
  /** What could not be carried over. */
  readonly dropped = new Set<string>();
  /** The ids that stand for a script that some package, or the root, really has. */
  private readonly runnable = new Set<string>();

  constructor(
    private readonly definitions: Definitions,
    private readonly workspace: Workspace,
    private readonly root: { readonly scripts: Variables; command(script: string): string },
  ) {
    for (const [id, task] of definitions) this.admit(id, task);
    for (const [id, task] of definitions) if (this.runnable.has(id)) this.add(id, task);
  }

  private admit(id: string, task: Fields): void {
    const { owner, script } = splitId(id);
    const owners = owner === undefined ? [...this.workspace.packages.keys()] : [owner];
    const exists = owners.some(
      (name) => (name === '//' ? this.root : this.workspace.packages.get(name))?.scripts[script],
    );
    if (!exists) this.dropped.add(`${id}, as there is no such script`);
    else if (task.persistent === true) this.dropped.add(`${id}, which never ends (see "service" for that)`);
    else if (!PLAIN_NAME.test(script)) this.dropped.add(`${id}, whose name cannot be an id`);
    else if (script === INSTALL) this.dropped.add(`${id}, which the package manager runs as it installs`);
    else this.runnable.add(id).add(owner === '//' ? id : script);
  }

  private add(id: string, task: Fields): void {
    const { owner, script } = splitId(id);
    if (task.persistent === true) return;
    const needs = [INSTALL, ...this.needsOf(id, task)];
    const outputs = this.outputsOf(id, task);
    const keys = { needs, ...(outputs.length > 0 && { outputs }) };
    if (owner === undefined) {
      this.entries.set(id, { packages: '*', ...keys });
    } else if (owner === '//') {
      this.entries.set(this.rootId(script), { run: this.root.command(script), ...keys });
    } else {
      const family = this.definitions.get(script);
      if (!family || family.persistent === true) {
        const others = stringsOf(this.entries.get(script)?.packages);
        this.entries.set(script, { packages: [...others, owner], needs: [INSTALL] });
      }
      // An override keeps each key of its family that it does not name.
      this.entries.set(id, stringsOf(family?.outputs).length > 0 ? { needs, outputs } : keys);
    }
  }

  /** A dependency that runs nothing is replaced by its own dependencies. */
  private needsOf(id: string, task: Fields): Set<string> {
    const atRoot = id.startsWith(ROOT_PREFIX);
    const needs = new Set<string>();
    const pending = new Set(stringsOf(task.dependsOn));
    for (const written of pending) {
      const caret = written.startsWith('^') ? '^' : '';
      const plain = written.slice(caret.length);
      const local = atRoot && !caret && !plain.includes('#') && this.definitions.has(ROOT_PREFIX + plain);
      const target = local ? ROOT_PREFIX + plain : plain;
      const { owner, script } = splitId(target);
      const definition = this.definitions.get(target) ?? this.definitions.get(script);
      if (owner === '//' && this.runnable.has(target)) needs.add(this.rootId(script));
      else if (owner === undefined && this.runnable.has(script)) needs.add(atRoot ? script : written);
      else if (this.runnable.has(script) && this.isMember(target)) needs.add(target);
      else if (!definition) this.dropped.add(`the dependency of ${id} on ${written}`);
      else
        for (const next of stringsOf(definition.dependsOn))
          pending.add(/^\^|#/.test(next) ? next : caret + next);
    }
    return needs;
  }

  private isMember(id: string): boolean {
    const { owner = '', script } = splitId(id);
    if (this.definitions.has(id) || !this.definitions.has(script)) return this.runnable.has(id);
    return this.workspace.packages.get(owner)?.scripts[script] !== undefined;
  }

  private rootId(script: string): string {
    return this.runnable.has(script) ? `root-${script}` : script;
  }

  private outputsOf(id: string, task: Fields): string[] {
    return stringsOf(task.outputs).filter((glob) => {
      const fromRoot = glob.includes('$TURBO_ROOT$');
      if (fromRoot) this.dropped.add(`the output ${glob} of ${id}`);
      return !fromRoot;
    });
  }
}
