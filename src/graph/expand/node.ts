// A task between the text and the finished graph: already plain, but still knowing where it was written.
import path from 'node:path';
import { shortestPath } from '../digraph';
import type { Package } from '../workspace';
import type { Definition } from '../schema/definitions';
import type { Spec } from '../schema/fields';
import type { Combination } from '../schema/matrix';
import type { Limit } from '../model';
import type { Text } from '../parse/tree';
import type { Span } from '../parse/source';

export interface Need {
  readonly name: Text;
  /** The id of the task or group that has this need. A pattern never matches that one's own members. */
  readonly owner: string;
}

/** What a task has from its own keys and from the groups around it. */
export interface Settings {
  readonly needs: readonly Need[];
  /** What comes before it in a `serial` group. */
  readonly after: readonly TaskNode[];
  readonly conditions: readonly Text[];
  readonly env: NonNullable<Spec['env']>;
  readonly shell?: string;
  readonly directory?: string;
  readonly limits: readonly Limit[];
}

export interface Edge {
  readonly at: Span;
  /** Whether the edge exists only because of a package's dev dependency. */
  readonly dev: boolean;
}

export interface TaskNode {
  readonly id: string;
  readonly name: string;
  readonly definition: Definition;
  readonly settings: Settings;
  readonly family?: string;
  readonly combination?: Combination;
  readonly package?: Package;
  /** The package does not have this task. The node stays out of the graph, and its dependents get its needs. */
  readonly leftOut?: boolean;
  /** These three are filled in once every id is known. */
  readonly needs: Map<TaskNode, Edge>;
  readonly stdin: Map<TaskNode, Edge>;
  readonly cancels: TaskNode[];
}

export function createNode(fields: Omit<TaskNode, 'needs' | 'stdin' | 'cancels'>): TaskNode {
  return { ...fields, needs: new Map(), stdin: new Map(), cancels: [] };
}

export function parentNodes({ needs, stdin }: TaskNode): TaskNode[] {
  return [...needs.keys(), ...stdin.keys()];
}

export function directoryOf(
  { package: pkg, settings }: TaskNode,
  directory = settings.directory ?? '.',
): string {
  return pkg && !path.isAbsolute(directory) ? path.posix.join(pkg.directory, directory) : directory;
}

/** The test remembers each path it finds, so that a long chain in which every task asks about the first is walked once. */
export function ancestryTest(): (node: TaskNode, ancestor: TaskNode) => boolean {
  const knownDescendants = new Map<TaskNode, Set<TaskNode>>();
  return (node, ancestor) => {
    if (node.needs.has(ancestor)) return true;
    const known = knownDescendants.get(ancestor) ?? new Set([ancestor]);
    knownDescendants.set(ancestor, known);
    const found = shortestPath(node, (other) => known.has(other) || other.needs.has(ancestor), parentNodes);
    for (const other of found ?? []) known.add(other);
    return found !== undefined;
  };
}

export const NO_SETTINGS: Settings = { needs: [], after: [], conditions: [], env: new Map(), limits: [] };

/** Needs, conditions and limits add up. Of the rest, the innermost wins. */
export function inherit(outer: Settings, { id, spec }: Definition): Settings {
  const size = spec.chunk ? undefined : spec['max-parallel'];
  return {
    needs: spec.needs
      ? [...outer.needs, ...spec.needs.map((name) => ({ name, owner: id.text }))]
      : outer.needs,
    after: outer.after,
    conditions: spec.if ? [...outer.conditions, spec.if] : outer.conditions,
    env: spec.env ? new Map([...outer.env, ...spec.env]) : outer.env,
    shell: spec.shell ?? outer.shell,
    directory: spec['working-directory'] ?? outer.directory,
    limits: size ? [...outer.limits, { name: id.text, size }] : outer.limits,
  };
}
