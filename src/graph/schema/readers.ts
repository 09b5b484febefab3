// A reader checks one kind of value, gives it a type, and describes it as JSON Schema.
import { isBlank, isNothing, type Mapping, type Text, type Value } from '../parse/tree';
import type { Source } from '../parse/source';
import { keySyntaxAdvice, QUOTE_IT } from '../parse/yaml-errors';
import { didYouMean, listed, placeholderAdvice, quoted } from '../wording';

export type Schema = Readonly<Record<string, unknown>>;

export interface Reader<T> {
  readonly schema: Schema;
  /** Gives undefined after reporting a mistake. `key` is what messages call the value. */
  read(value: Value, key: string, source: Source): T | undefined;
}

/** To an editor `1.10` is a number and `true` a boolean, although dagrun reads both as text. */
export const SCALAR: Schema = { type: ['string', 'number', 'boolean'] };

export function mismatch(value: Value, key: string, expected: string): string {
  if (isBlank(value)) return `"${key}" is empty. It must be ${expected}.`;
  return `"${key}" must be ${expected}, not ${value.kind === 'text' ? quoted(value.text) : `a ${value.kind}`}.`;
}

/** Adds a rule that is checked before the value is read. `problem` gives a message for a value that breaks it. */
export function guarded<T>(
  reader: Reader<T>,
  problem: (value: Value, key: string, source: Source) => string | undefined,
): Reader<T> {
  return {
    schema: reader.schema,
    read(value, key, source) {
      const message = problem(value, key, source);
      if (message === undefined) return reader.read(value, key, source);
      source.report(value, message);
      return undefined;
    },
  };
}

/** Reads one text. `convert` gives undefined for a text that is not `expected`. */
export function scalar<T>(
  expected: string,
  schema: Schema,
  convert: (value: Text) => T | undefined,
): Reader<T> {
  return {
    schema,
    read(value, key, source) {
      const text = value.kind === 'text' ? value.text : '';
      const result = value.kind === 'text' ? convert(value) : undefined;
      if (text.includes('${{')) source.report(value, placeholderAdvice(text, key));
      else if (text.includes('\0')) source.report(value, `"${key}" cannot hold a NUL character.`);
      else if (result === undefined) source.report(value, mismatch(value, key, expected));
      else return result;
      return undefined;
    },
  };
}

/** A text that is not blank, with its position. */
export function located(expected: string): Reader<Text> {
  return scalar(expected, SCALAR, (value) => (isBlank(value) ? undefined : value));
}

export function text(expected: string): Reader<string> {
  return mapped(located(expected), (value) => value.text);
}

/** A text that may be blank. A workflow expression such as `${{ inputs.name }}` often leaves it so. */
export function optionalText(expected: string): Reader<string> {
  return scalar(expected, { type: ['string', 'number', 'boolean', 'null'] }, (value) => value.text);
}

export const script = guarded(text('a script'), (value, key, source) => {
  if (value.kind === 'text') {
    if (!joinsCommands(value, source)) return undefined;
    return `YAML joins these lines into one command. Write "${key}: |" for one command on each line, or "${key}: >" if they are one.`;
  }
  const opener = source.text.charAt(value.start);
  const advice = '[{'.includes(opener)
    ? `YAML reads a leading "${opener}" as the start of one. ${QUOTE_IT}`
    : `Write "${key}: |" and then one command on each line.`;
  return `"${key}" must be a script, not a ${value.kind}. ${advice}`;
});

/** Finds commands on lines of their own under `run:` with no `|`. The second would become arguments of the first. */
function joinsCommands(value: Text, source: Source): boolean {
  if (!value.plain || !/(?<![&|;\s])\s*\n\s*[^-&|<>\s]/.test(source.slice(value))) return false;
  return source.slice({ start: source.lineAround(value.start).start, end: value.start }).trim() === '';
}

export function parseBoolean(text: string): boolean | undefined {
  return /^(true|false)$/i.test(text) ? text.toLowerCase() === 'true' : undefined;
}

export const boolean = scalar('true or false', { enum: [true, false, 'true', 'false'] }, ({ text }) =>
  parseBoolean(text),
);

export function number(
  expected: string,
  schema: { type: 'integer' | 'number'; minimum: number; maximum?: number },
): Reader<number> {
  const form = schema.type === 'integer' ? /^\d+(\.0+)?$/ : /^\d*\.?\d+$/;
  const { minimum, maximum = Number.MAX_SAFE_INTEGER } = schema;
  return scalar(expected, { ...schema, type: [schema.type, 'string'], pattern: form.source }, ({ text }) =>
    form.test(text) && Number(text) >= minimum && Number(text) <= maximum ? Number(text) : undefined,
  );
}

export function wholeNumber(minimum: number): Reader<number> {
  return number(`a whole number, ${minimum} or more`, { type: 'integer', minimum });
}

export function choice<const T extends string>(...words: T[]): Reader<T> {
  return scalar(listed(words, 'or'), { enum: words }, ({ text }) => words.find((word) => word === text));
}

export function mapped<T, U>(reader: Reader<T>, convert: (result: T) => U): Reader<U> {
  return {
    schema: reader.schema,
    read(value, key, source) {
      const result = reader.read(value, key, source);
      return result === undefined ? undefined : convert(result);
    },
  };
}

/** Adds a rule that is checked after the value is read. `problem` gives a message for a result that breaks it. */
export function checked<T>(
  reader: Reader<T>,
  problem: (result: T, key: string) => string | undefined,
): Reader<T> {
  return {
    schema: reader.schema,
    read(value, key, source) {
      const result = reader.read(value, key, source);
      const message = result === undefined ? undefined : problem(result, key);
      if (message === undefined) return result;
      source.report(value, message);
      return undefined;
    },
  };
}

export function described<T>(description: string, reader: Reader<T>): Reader<T> {
  return { ...reader, schema: { description, ...reader.schema } };
}

/** A list, a single value, or nothing. */
export function list<T>(item: Reader<T>): Reader<T[]> {
  return {
    schema: { anyOf: [item.schema, { type: ['array', 'null'], items: item.schema }] },
    read(value, key, source) {
      if (isNothing(value)) return [];
      const items = value.kind === 'list' ? value.items : [value];
      return items.map((each) => item.read(each, key, source)).filter((each) => each !== undefined);
    },
  };
}

/** A short form, or a mapping that says more. */
export function shortOrLong<S, L>(short: Reader<S>, long: Reader<L>): Reader<S | L> {
  return {
    schema: { anyOf: [short.schema, long.schema] },
    read: (value, key, source) => (value.kind === 'mapping' ? long : short).read(value, key, source),
  };
}

/** A mapping whose keys the user chooses. */
export function dictionary<T>(
  expected: string,
  item: Reader<T>,
  keyProblem: (key: string) => string | undefined,
): Reader<Map<string, T>> {
  return {
    schema: { type: ['object', 'null'], additionalProperties: item.schema },
    read(value, key, source) {
      const results = new Map<string, T>();
      if (isNothing(value)) return results;
      if (value.kind !== 'mapping') {
        source.report(value, mismatch(value, key, expected));
        return undefined;
      }
      for (const [name, entry] of value.entries) {
        const problem = keyProblem(name);
        if (problem) source.report(entry.key, problem);
        const result = item.read(entry.value, name, source);
        if (result !== undefined) results.set(name, result);
      }
      return results;
    },
  };
}

type Shape = Readonly<Record<string, Reader<unknown>>>;

export type Fields<S extends Shape> = {
  readonly [K in keyof S]?: S[K] extends Reader<infer T> ? T : never;
} & {
  /** Every key as written, whether or not it could be read. */
  readonly written: Mapping['entries'];
  /** Whether some key could not be read. Later checks then keep quiet about keys that seem to be missing. */
  readonly hasErrors: boolean;
};

/** A mapping with known keys, all optional. `adviceFor` knows what some unknown ones were meant to be. */
export function record<S extends Shape>(
  expected: string,
  shape: S,
  adviceFor?: (key: string) => string | undefined,
): Reader<Fields<S>> {
  const readers = new Map(Object.entries(shape));
  const properties = Object.fromEntries([...readers].map(([key, { schema }]) => [key, schema]));

  function advice(name: string, value: Value): string {
    const known = keySyntaxAdvice(name) ?? adviceFor?.(name);
    if (known) return ` ${known}`;
    const nearest = didYouMean(name, readers.keys());
    if (nearest) return nearest;
    if (value.start === value.end)
      return ' Inside { } a comma ends the value: put a list in [ ], and a text with a comma in quotes.';
    return readers.size <= 8 ? ` The keys here are ${listed([...readers.keys()])}.` : '';
  }

  return {
    schema: { type: 'object', properties, additionalProperties: false },
    read(value, key, source) {
      if (value.kind !== 'mapping') {
        source.report(value, mismatch(value, key, expected));
        return undefined;
      }
      const fields: Record<string, unknown> = { written: value.entries, hasErrors: false };
      for (const [name, entry] of value.entries) {
        const reader = readers.get(name);
        const result = reader?.read(entry.value, name, source);
        if (!reader) source.report(entry.key, `Unknown key ${quoted(name)}.${advice(name, entry.value)}`);
        if (result === undefined) fields.hasErrors = true;
        else fields[name] = result;
      }
      return fields as Fields<S>;
    },
  };
}
