import type { Variables } from '../system/variables';

export interface Dependency {
  readonly name: string;
  /** Listed only as a development or peer dependency, so a loop may be cut here. */
  readonly dev: boolean;
}

export interface Package {
  /** Its folder stands in where the manifest gives no name, or under pnpm one that is taken twice. */
  readonly name: string;
  /** From the workspace's root, with forward slashes. */
  readonly directory: string;
  readonly scripts: Variables;
  /** The workspace packages that the package manager links into this one. */
  readonly dependencies: readonly Dependency[];
}

/** One process of a package script. A script's commands run in order, until one fails. */
export interface ScriptCommand {
  /** The program, looked up on the command's own PATH, and its arguments. */
  readonly argv: readonly [string, ...string[]];
  /** The whole environment. */
  readonly env: Variables;
  /** Windows only: the arguments are already quoted for cmd.exe. */
  readonly verbatim?: boolean;
}

export interface Workspace {
  /** Absolute. */
  readonly root: string;
  /** By name, in the order of their folders. The root is not among them. */
  readonly packages: ReadonlyMap<string, Package>;
  /** The packages that the root's own manifest links, which any package can therefore import or run. */
  readonly rootDependencies: readonly string[];
  /** The environment with the package's bin folders at the front of PATH, for a task's own `run`. */
  withBins(pkg: Package, env: Variables): Variables;
  /** What the package manager would start for a script, hooks included, given the task's environment. */
  commands(pkg: Package, script: string, env: Variables, args?: readonly string[]): readonly ScriptCommand[];
}
