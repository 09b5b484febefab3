// The files that a package's task depends on beyond its own.
import { slashed } from '../system/paths';
import type { Workspace } from '../graph/workspace';
import { realPathOf } from './disk';
import type { Files } from './files';
import { fold } from './fold';
import { partOf, type Field, type Part } from './part';

/** A set of packages, one bit each. */
export type PackageSet = bigint;

/** Stands for the root's manifest, whose dependencies any package can import. */
export const ROOT_PACKAGE = '';

const NEVER_INPUTS = ['.github/workflows', '.changeset'];

export class Packages {
  private readonly root: string;
  private readonly names: readonly string[];
  private readonly bits: ReadonlyMap<string, PackageSet>;
  private readonly folders = new Map<string, string>();
  private readonly notShared: ReadonlySet<string>;
  /** The packages from which no loop of dependencies can be reached. */
  private readonly loopFree = new Set<string>();
  private readonly closures = new Map<string, PackageSet>();
  private sources = { version: -1, parts: new Map<string, Part>() };

  constructor(
    private readonly workspace: Workspace,
    private readonly files: Files,
  ) {
    this.root = realPathOf(workspace.root) ?? slashed(workspace.root);
    this.names = [...workspace.packages.keys()];
    this.bits = new Map(this.names.map((name, index) => [name, 1n << BigInt(index)]));
    for (const { name, directory } of workspace.packages.values()) {
      const folder = `${this.root}/${directory}`;
      this.folders.set(name, realPathOf(folder) ?? folder);
    }
    this.notShared = new Set([
      ...this.folders.values(),
      ...NEVER_INPUTS.map((name) => `${this.root}/${name}`),
    ]);
    this.findLoopFree();
  }

  folderOf(name: string): string {
    return this.folders.get(name) ?? this.root;
  }

  bitOf(name: string | undefined): PackageSet {
    return this.bits.get(name ?? '') ?? 0n;
  }

  /** The files outside every package. */
  shared(): Part {
    return this.files.inFolder(this.root, this.notShared).part;
  }

  manifest(name: string): Part {
    return this.files.single(`${this.folderOf(name)}/package.json`).part;
  }

  /** The files of all that a package depends on, at any depth. */
  dependencySources(name: string): Part {
    if (this.sources.version !== this.files.version)
      this.sources = { version: this.files.version, parts: new Map() };
    return this.foldDependencies(name, this.sources.parts, (links, partFor) =>
      partOf(
        'packages',
        links.flatMap((link): Field[] =>
          this.loopFree.has(link)
            ? [this.filesOf(link), [`${link}'s dependencies`, partFor(link)]]
            : [this.filesOf(link)],
        ),
      ),
    );
  }

  /** The files of those dependencies, at any depth, that are not among `built`. */
  unbuiltSources(name: string, built: PackageSet): Part {
    const all = this.closureOf(name) | this.closureOf(ROOT_PACKAGE);
    const digits = (all & ~built & ~this.bitOf(name)).toString(2);
    const unbuilt = [...digits.matchAll(/1/g)].map(
      ({ index }) => this.names[digits.length - 1 - index] ?? '',
    );
    return partOf(
      'packages',
      unbuilt.sort().map((link) => this.filesOf(link)),
    );
  }

  private closureOf(name: string): PackageSet {
    return this.foldDependencies(name, this.closures, (links, closureOf) =>
      links.reduce(
        (set, link) => set | this.bitOf(link) | (this.loopFree.has(link) ? closureOf(link) : 0n),
        0n,
      ),
    );
  }

  private filesOf(name: string): Field {
    return [name, this.files.inFolder(this.folderOf(name)).part];
  }

  private dependenciesOf(name: string): readonly string[] {
    if (name === ROOT_PACKAGE) return this.workspace.rootDependencies;
    return this.workspace.packages.get(name)?.dependencies.map((dependency) => dependency.name) ?? [];
  }

  /** A package's direct dependencies, and theirs too wherever a loop keeps them from having a value of their own. */
  private linksOf(name: string): string[] {
    const links = new Set(this.dependenciesOf(name));
    for (const link of links)
      if (!this.loopFree.has(link)) for (const next of this.dependenciesOf(link)) links.add(next);
    links.delete(name);
    return [...links].sort();
  }

  private foldDependencies<T>(
    name: string,
    known: Map<string, T>,
    compute: (links: readonly string[], valueOf: (name: string) => T) => T,
  ): T {
    const below = (node: string): string[] => this.linksOf(node).filter((link) => this.loopFree.has(link));
    return fold(name, known, below, (node, valueOf) => compute(this.linksOf(node), valueOf));
  }

  private findLoopFree(): void {
    const waiting = new Map(this.names.map((name) => [name, new Set(this.dependenciesOf(name))]));
    const dependents = new Map(this.names.map((name): [string, string[]] => [name, []]));
    for (const [name, dependencies] of waiting) {
      if (dependencies.size === 0) this.loopFree.add(name);
      for (const dependency of dependencies) dependents.get(dependency)?.push(name);
    }
    for (const name of this.loopFree) {
      for (const dependent of dependents.get(name) ?? []) {
        waiting.get(dependent)?.delete(name);
        if (waiting.get(dependent)?.size === 0) this.loopFree.add(dependent);
      }
    }
  }
}
