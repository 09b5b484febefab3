// A matrix's combinations, by the rules of a job's `strategy.matrix`.
import { LIMITS, theLimit } from '../limits';
import { isBlank, isNothing, type Pair, type Mapping, type Value } from '../parse/tree';
import { mismatch, parseBoolean, type Reader } from './readers';
import type { Source } from '../parse/source';
import { didYouMean, matrixVariable, placeholderAdvice, quoted } from '../wording';

export interface Combination {
  readonly values: Map<string, Value>;
  /** The values that go into its id and name. Those that `include` adds to an existing combination do not. */
  readonly labels: readonly string[];
}

const ENTRIES = { type: ['array', 'object', 'null'], items: { type: 'object' } };

export const matrix: Reader<Combination[]> = {
  schema: {
    type: 'object',
    minProperties: 1,
    properties: {
      include: {
        description: 'Values to add to matching combinations, or further combinations.',
        ...ENTRIES,
      },
      exclude: { description: 'Combinations to leave out.', ...ENTRIES },
    },
  },
  read(value, key, source) {
    const written = source.slice(value);
    if (written.includes('${{') && JSON.stringify(toData(value)).includes('${{'))
      source.report(value, placeholderAdvice(written));
    else if (value.kind === 'mapping') return combinations(value, source);
    else source.report(value, mismatch(value, key, 'a mapping such as { node: [22, 24] }'));
    return undefined;
  },
};

function combinations(mapping: Mapping, source: Source): Combination[] | undefined {
  const axes = new Map([...mapping.entries].filter(([key]) => key !== 'include' && key !== 'exclude'));
  const [include, exclude] = [entriesOf(mapping, 'include', source), entriesOf(mapping, 'exclude', source)];
  checkKeys(axes, include, exclude, source);

  const empty = [...axes.values()].filter(({ value }) => itemsOf(value).length === 0);
  for (const { key } of empty) source.report(key, `The matrix key ${quoted(key.text)} has no values.`);
  if (empty.length > 0) return undefined;
  const count = [...axes.values()].reduce((size, { value }) => size * itemsOf(value).length, 1);
  if (count > LIMITS.matrixCombinations) {
    source.report(mapping, `This matrix has more than ${theLimit('matrixCombinations')} combinations.`);
    return undefined;
  }

  const originals = product(axes).filter(
    ({ values }) => !exclude.some((entry) => agrees(values, [...entry.values()])),
  );
  const all = [...originals];
  for (const entry of include) {
    const pairs = [...entry.values()];
    const onAxes = [...axes.keys()].flatMap((key) => entry.get(key) ?? []);
    const extra = pairs.filter(({ key }) => !axes.has(key.text));
    const extended = originals.filter(({ values }) => agrees(values, onAxes));
    for (const { values } of extended) for (const { key, value } of extra) values.set(key.text, value);
    if (extended.length === 0)
      all.push(combination([...onAxes, ...extra].map(({ key, value }) => [key.text, value])));
  }
  if (all.length > 0) return all;
  source.report(mapping, 'This matrix has no combinations.');
  return undefined;
}

function entriesOf(mapping: Mapping, key: string, source: Source): Mapping['entries'][] {
  const value = mapping.entries.get(key)?.value;
  const items = value && !isNothing(value) ? itemsOf(value) : [];
  if (items.length > LIMITS.matrixEntries) {
    source.abort(value, `"${key}" has more than ${theLimit('matrixEntries')} entries.`);
  }
  return items.flatMap((item) => {
    if (item.kind === 'mapping' && item.entries.size > 0) return [item.entries];
    source.report(item, `Each entry of "${key}" must give values by key, such as { node: 24 }.`);
    return [];
  });
}

function checkKeys(
  axes: Mapping['entries'],
  include: Mapping['entries'][],
  exclude: Mapping['entries'][],
  source: Source,
): void {
  const keyOf = new Map<string, string>();
  for (const { key } of [axes, ...include].flatMap((entries) => [...entries.values()])) {
    const variable = matrixVariable(key.text);
    const other = keyOf.get(variable) ?? key.text;
    if (other !== key.text)
      source.report(
        key,
        `The matrix keys ${quoted(other)} and ${quoted(key.text)} would both set ${variable}.`,
      );
    keyOf.set(variable, other);
  }
  for (const { key } of exclude.flatMap((entries) => [...entries.values()])) {
    if (!axes.has(key.text))
      source.report(
        key,
        `The matrix has no key ${quoted(key.text)} to exclude by.${didYouMean(key.text, axes.keys())}`,
      );
  }
}

function itemsOf(value: Value): readonly Value[] {
  if (value.kind === 'list') return value.items;
  return isBlank(value) ? [] : [value];
}

function product(axes: Mapping['entries']): Combination[] {
  let rows: [string, Value][][] = axes.size > 0 ? [[]] : [];
  for (const [key, { value }] of axes) {
    rows = rows.flatMap((row) => itemsOf(value).map((item): [string, Value][] => [...row, [key, item]]));
  }
  return rows.map(combination);
}

function combination(pairs: readonly (readonly [string, Value])[]): Combination {
  return { values: new Map(pairs), labels: pairs.flatMap(([, value]) => texts(value)) };
}

function texts(value: Value): string[] {
  if (value.kind === 'text') return [value.text];
  return (
    value.kind === 'list' ? value.items : [...value.entries.values()].map((entry) => entry.value)
  ).flatMap(texts);
}

function agrees(values: ReadonlyMap<string, Value>, wanted: readonly Pair[]): boolean {
  return wanted.every(({ key, value }) => matches(values.get(key.text), value));
}

/** A mapping matches one that has at least its keys. */
function matches(value: Value | undefined, wanted: Value): boolean {
  switch (wanted.kind) {
    case 'text':
      return value?.kind === 'text' && value.text === wanted.text;
    case 'list':
      return (
        value?.kind === 'list' &&
        value.items.length === wanted.items.length &&
        wanted.items.every((item, index) => matches(value.items[index], item))
      );
    case 'mapping':
      return (
        value?.kind === 'mapping' &&
        [...wanted.entries].every(([key, entry]) => matches(value.entries.get(key)?.value, entry.value))
      );
  }
}

/** As expressions see it: `false` is falsy, and a number is one unless that would change how it reads (`3.10`). */
export function toData(value: Value): unknown {
  if (value.kind === 'list') return value.items.map(toData);
  if (value.kind === 'mapping')
    return Object.fromEntries([...value.entries].map(([key, entry]) => [key, toData(entry.value)]));
  if (!value.plain) return value.text;
  if (value.text === 'null') return null;
  const number = Number(value.text);
  return Number.isFinite(number) && String(number) === value.text
    ? number
    : (parseBoolean(value.text) ?? value.text);
}

export function matrixVariables({ values }: Combination): Map<string, string> {
  const textOf = (value: Value): string =>
    value.kind === 'text' ? value.text : JSON.stringify(toData(value));
  return new Map([...values].map(([key, value]) => [matrixVariable(key), textOf(value)]));
}

/** Gives each combination an id that is unique and can be named in `targets`. */
export function matrixIds(family: string, all: readonly Combination[]): Map<string, Combination> {
  const byId = new Map<string, Combination>();
  const uses = new Map<string, number>();
  for (const each of all) {
    const base = [
      family,
      ...each.labels.map((label) => label.replace(/(?:[\s,*]|[^ -~\xa0-\uffff])+/g, '-')),
    ].join('/');
    let id = base;
    while (id === family || byId.has(id)) {
      const count = (uses.get(base) ?? 1) + 1;
      uses.set(base, count);
      id = `${base}~${count}`;
    }
    byId.set(id, each);
  }
  return byId;
}
