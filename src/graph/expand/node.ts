import type { Package } from '../workspace';
import type { Definition } from '../schema/definitions';
import type { Spec } from '../schema/fields';
import type { Combination } from '../schema/matrix';
import type { Limit } from '../model';
import type { Text } from '../parse/tree';
import type { Span } from '../parse/source';

export interface Need {
  readonly name: Text;
  /** The task or group that wrote it, whose own members a pattern never matches. */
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
  /** It is there only because of a package's dev dependency. */
  readonly dev: boolean;
}

/** A plain task that still knows where it was written. */
export interface TaskNode {
  readonly id: string;
  readonly name: string;
  readonly definition: Definition;
  readonly settings: Settings;
  readonly family?: string;
  readonly combination?: Combination;
  readonly package?: Package;
  /** A package without this task. It is no part of the graph, but passes on its needs. */
  readonly leftOut?: boolean;
  /** These three are filled in once every id is known. */
  readonly needs: Map<TaskNode, Edge>;
  readonly stdin: Map<TaskNode, Edge>;
  readonly cancels: TaskNode[];
}

export function createNode(fields: Omit<TaskNode, 'needs' | 'stdin' | 'cancels'>): TaskNode {
  return { needs: new Map(), stdin: new Map(), cancels: [], ...fields };
}

export function parentNodes({ needs, stdin }: TaskNode): TaskNode[] {
  return [...needs.keys(), ...stdin.keys()];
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
