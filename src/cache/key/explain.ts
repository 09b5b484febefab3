// Says why two keys differ. It names files, variables and tasks, and never a value.
import { listSome } from '../../system/format';
import { packageOf } from '../files/scratch';
import { type KeyNode, type NodeKind, valueOf } from './node';

export interface Difference {
  readonly kind: NodeKind;
  readonly name: string;
  /** `may have changed` is for one of several values that are hashed together. */
  readonly verb: 'changed' | 'is new' | 'is gone' | 'may have changed';
  /** The ancestor in whose part of the key it lies. */
  readonly ancestor?: string;
}

/** Enough to tell the closest record, and to explain it. */
const MOST_DIFFERENCES = 200;

/** The fields in which the keys differ, followed down to their causes. */
export function differencesOf(before: KeyNode, now: KeyNode): Difference[] {
  const found: Difference[] = [];
  const seen = new Set<string>();
  const compare = (old: KeyNode, { kind, fields, digest }: KeyNode, ancestor?: string): void => {
    const pair = old.digest + digest;
    if (old.digest === digest || seen.has(pair) || found.length >= MOST_DIFFERENCES) return;
    seen.add(pair);
    const remaining = new Map(old.fields);
    let isExplained = false;
    for (const [name, value] of fields) {
      const earlier = remaining.get(name);
      remaining.delete(name);
      if (earlier !== undefined && valueOf(earlier) === valueOf(value)) continue;
      isExplained = true;
      if (typeof earlier === 'object' && typeof value === 'object') {
        compare(earlier, value, kind === 'ancestors' ? name : ancestor);
      } else found.push({ kind, name, verb: earlier === undefined ? 'is new' : 'changed', ancestor });
    }
    for (const name of remaining.keys()) found.push({ kind, name, verb: 'is gone', ancestor });
    if (isExplained || remaining.size > 0) return;
    // The digests differ, but no field does. A credential's field is stored empty, so those fields are suspected first.
    const hidden = fields.filter(([, hint]) => hint === '');
    const suspects = hidden.length > 0 ? hidden : fields;
    const verb = suspects.length > 1 ? 'may have changed' : 'changed';
    for (const [name] of suspects) found.push({ kind, name, verb, ancestor });
  };
  compare(before, now);
  return found;
}

const SUBJECTS: Readonly<Record<NodeKind, (name: string) => string>> = {
  group: (name) => `the ${name}`,
  definition: (name) => `the task's "${name}"`,
  variables: (name) => `the variable ${name}`,
  values: (name) => `the value ${name}`,
  programs: (name) => `the program ${name}`,
  files: (name) => name,
  folder: (name) => name,
  packages: (name) => `the dependency ${name}`,
  ancestors: (name) => `the need ${name}`,
};

const NAMES_SHOWN = 4;

/** An installed package stands for its files. */
function inUsersTerms(difference: Difference): Difference {
  // A key has a `result` only for an ancestor that did not pass, so "is new" and "is gone" both mean that it changed.
  if (difference.kind === 'group' && difference.name === 'result') return { ...difference, verb: 'changed' };
  const name = difference.kind === 'folder' ? packageOf(difference.name) : undefined;
  return name === undefined ? difference : { ...difference, name, verb: 'changed' };
}

/** Gives nothing if there are no differences. */
export function explain(differences: readonly Difference[]): string | undefined {
  const all = differences.map(inUsersTerms);
  // The folder of a scope, such as `@types`, comes and goes with the packages in it.
  const named = all.filter(({ kind, name }) => kind !== 'folder' || !/^@[^/]+$/.test(name));
  const [first, ...rest] = named.length > 0 ? named : all;
  if (!first) return undefined;
  const { kind, name, verb, ancestor } = first;
  const alike = rest.filter(
    (other) => other.kind === kind && other.ancestor === ancestor && kind !== 'group',
  );
  const names = [...new Set([name, ...alike.map((other) => other.name)])];
  const list = (some: string[]): string => listSome(some, NAMES_SHOWN, String);
  const where = ancestor === undefined ? '' : `, in the ancestor ${ancestor}`;
  if (verb === 'may have changed') return `one of the ${kind} ${list(names)} changed${where}`;
  return `${SUBJECTS[kind](name)} ${verb}${names.length > 1 ? ` (also ${list(names.slice(1))})` : ''}${where}`;
}
