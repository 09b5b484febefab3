// Says why two keys differ. It names files, variables and tasks, and never a value.
import { valueOf, type Kind, type Part } from './part';

/** A part as it is saved: a field that was a part holds its digest, and a withheld one is empty. */
type SavedPart = readonly [kind: Kind, fields: readonly (readonly [string, string])[], sealed?: true];

/** Parts by digest. */
export type SavedParts = Readonly<Record<string, SavedPart>>;

/** The key of each task's latest result. */
export interface SavedKeys {
  readonly tasks: readonly (readonly [id: string, digest: string])[];
  readonly parts: SavedParts;
}

export function saveParts(keys: Iterable<Part>): Record<string, SavedPart> {
  const saved: Record<string, SavedPart> = {};
  const pending = [...keys];
  for (const { kind, fields, digest, sealed } of pending) {
    if (digest in saved) continue;
    const flat = fields.map(([name, value]) => [name, valueOf(value)] as const);
    saved[digest] = sealed ? [kind, flat, true] : [kind, flat];
    for (const [, value] of fields) if (typeof value !== 'string') pending.push(value);
  }
  return saved;
}

/** Adds keys to saved ones, and drops the parts that nothing refers to any more. */
export function mergeKeys(earlier: SavedKeys | undefined, keys: ReadonlyMap<string, Part>): SavedKeys {
  const tasks = new Map(earlier?.tasks);
  for (const [id, { digest }] of keys) tasks.set(id, digest);
  const parts = saveParts(keys.values());
  const reached = new Set(tasks.values());
  for (const digest of reached) {
    // A part that is there already has all that is below it.
    const part = digest in parts ? undefined : earlier?.parts[digest];
    if (!part) continue;
    parts[digest] = part;
    if (part[0] !== 'files') for (const [, value] of part[1]) reached.add(value);
  }
  return { tasks: [...tasks], parts };
}

/** The keys as other people may see them. */
export function withoutSealedFields({ tasks, parts }: SavedKeys): SavedKeys {
  const open = Object.entries(parts).map(([digest, [kind, fields, sealed]]): [string, SavedPart] => [
    digest,
    [kind, sealed ? fields.map(([name]) => [name, '']) : fields],
  ]);
  return { tasks, parts: Object.fromEntries(open) };
}

const SUBJECTS: Readonly<Record<Kind, (name: string) => string>> = {
  group: (name) => `the ${name}`,
  definition: (name) => `the task's "${name}"`,
  variables: (name) => `the variable ${name}`,
  values: (name) => `the value ${name}`,
  files: (name) => name,
  packages: (name) => `the dependency ${name}`,
  ancestors: (name) => `the need ${name}`,
};

const NAMES_SHOWN = 4;

export function listOf(names: readonly string[]): string {
  const more = names.length - NAMES_SHOWN;
  return names.slice(0, NAMES_SHOWN).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

interface Difference {
  readonly name: string;
  readonly before?: string;
  readonly now?: string | Part;
}

function differences(part: Part, before: ReadonlyMap<string, string>): Difference[] {
  const found: Difference[] = part.fields
    .map(([name, now]) => ({ name, now, before: before.get(name) }))
    .filter(({ now, before }) => before !== '' && before !== valueOf(now));
  const names = new Set(part.fields.map(([name]) => name));
  for (const [name, value] of before) if (!names.has(name)) found.push({ name, before: value });
  return found;
}

function describe({ kind, fields }: Part, [first, ...others]: readonly Difference[]): string {
  if (!first) {
    // The saved values were withheld, so any of them may be the one.
    const names = fields.map(([name]) => name);
    return `${names.length > 1 ? `one of the ${kind} ${listOf(names)}` : SUBJECTS[kind](names.join())} changed`;
  }
  const verb = first.before === undefined ? 'is new' : first.now === undefined ? 'is gone' : 'changed';
  const rest =
    others.length > 0 && kind !== 'group' ? ` (also ${listOf(others.map(({ name }) => name))})` : '';
  return `${SUBJECTS[kind](first.name)} ${verb}${rest}`;
}

/** Follows the first difference down to its cause. Gives nothing if the keys are the same, or `digest` is unknown. */
export function explain(key: Part, digest: string, saved: SavedParts): string | undefined {
  let part = key;
  let before = key.digest === digest ? undefined : saved[digest];
  let ancestor: string | undefined;
  while (before) {
    const found = differences(part, new Map(before[1]));
    const [first] = found;
    before = saved[first?.before ?? ''];
    if (!before || typeof first?.now !== 'object') {
      return describe(part, found) + (ancestor === undefined ? '' : `, in the ancestor ${ancestor}`);
    }
    if (part.kind === 'ancestors') ancestor = first.name;
    part = first.now;
  }
  return undefined;
}
