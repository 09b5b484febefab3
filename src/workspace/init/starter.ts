// A starting graph, before it is written as YAML.

/** The keys of a task, in the order in which they are written. */
export interface StarterTask {
  packages?: string | string[];
  'for-each'?: string[];
  'working-directory'?: string;
  run?: string;
  needs?: string[];
  inputs?: string[];
  outputs?: string[];
  cache?: boolean;
  'on-demand'?: boolean;
}

export interface Starter {
  readonly tasks: Map<string, StarterTask>;
  /** For the user: what was left out, and why. */
  readonly notes: string[];
  /** The package scripts that run only if they have a task, and not as a part of another script. */
  readonly scriptNames?: readonly string[];
}

export const INSTALL = 'install';

/** `^build` and `web#build` both belong to `build`. */
export function familyOf(id: string): string {
  return id.replace(/^\^|.*#/, '');
}
