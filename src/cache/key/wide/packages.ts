// The files that a package's task depends on beyond its own.
import { memoize } from '../../../system/lists';
import { relativeTo } from '../../../system/paths';
import { isInert } from '../../../workspace/inert-files';
import { resolvePath } from '../../checkout';
import type { CacheSetup } from '../../model';
import { Derived } from '../../derived';
import type { Listings } from '../listings';
import { type Field, type KeyNode, nodeOf } from '../node';

/** A set of packages, one bit each. */
export type PackageSet = bigint;

/** Stands for the root's manifest, whose dependencies any package can import. */
export const ROOT_PACKAGE = '';

const NEVER_INPUTS = ['.github/workflows', '.changeset'];

export class Packages {
  readonly root: string;
  private readonly names: readonly string[];
  private readonly bits: ReadonlyMap<string, PackageSet>;
  private readonly folders = new Map<string, string>();
  private readonly notShared: ReadonlySet<string>;
  /** The packages from which no loop of dependencies can be reached. */
  private readonly loopFree = new Set<string>();
  private readonly closures = new Map<string, PackageSet>();
  private readonly sources: Derived<Promise<KeyNode>>;

  constructor(
    private readonly workspace: NonNullable<CacheSetup['workspace']>,
    private readonly listings: Listings,
  ) {
    this.root = resolvePath(workspace.root);
    this.names = [...workspace.packages.keys()];
    this.bits = new Map(this.names.map((name, index) => [name, 1n << BigInt(index)]));
    for (const { name, directory } of workspace.packages.values()) {
      this.folders.set(name, resolvePath(this.root, directory));
    }
    this.notShared = new Set([
      ...this.folders.values(),
      ...NEVER_INPUTS.map((name) => `${this.root}/${name}`),
    ]);
    this.sources = new Derived(listings);
    this.findLoopFree();
  }

  folderOf(name: string): string {
    return this.folders.get(name) ?? this.root;
  }

  bitOf(name: string | undefined): PackageSet {
    return this.bits.get(name ?? '') ?? 0n;
  }

  /** The files outside every package. */
  shared(): Promise<KeyNode> {
    const leavesOut = (file: string): boolean =>
      this.notShared.has(file) || isInert(relativeTo(this.root, file));
    return this.listings.inFolder(this.root, leavesOut);
  }

  manifest(name: string): Promise<KeyNode> {
    return this.listings.exactly(`manifest ${name}`, [`${this.folderOf(name)}/package.json`]);
  }

  /** The files of all that a package depends on, at any depth. */
  dependencySources(name: string): Promise<KeyNode> {
    return this.sources.of(name, async () => {
      const fields: Field[] = [];
      for (const link of this.linksOf(name)) {
        fields.push(await this.filesOf(link));
        if (this.loopFree.has(link))
          fields.push([`${link}'s dependencies`, await this.dependencySources(link)]);
      }
      return nodeOf('packages', fields);
    });
  }

  /** The files of those dependencies, at any depth, that are not among `built`. */
  async unbuiltSources(name: string, built: PackageSet): Promise<KeyNode> {
    const all = this.closureOf(name) | this.closureOf(ROOT_PACKAGE);
    const digits = (all & ~built & ~this.bitOf(name)).toString(2);
    const unbuilt = [...digits.matchAll(/1/g)].map(
      ({ index }) => this.names[digits.length - 1 - index] ?? '',
    );
    return nodeOf('packages', await Promise.all(unbuilt.sort().map((link) => this.filesOf(link))));
  }

  private closureOf(name: string): PackageSet {
    return memoize(this.closures, name, () =>
      this.linksOf(name).reduce(
        (set, link) => set | this.bitOf(link) | (this.loopFree.has(link) ? this.closureOf(link) : 0n),
        0n,
      ),
    );
  }

  private async filesOf(name: string): Promise<Field> {
    return [name, await this.listings.inFolder(this.folderOf(name))];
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
