// The files that describe a project, read as loose data: any field may be absent or of the wrong type.
import fs from 'node:fs';
import path from 'node:path';
import type { Variables } from '../system/variables';
import { messageOf, ConfigError } from '../system/errors';

export type Fields = Readonly<Record<string, unknown>>;

const DECODER = new TextDecoder();

export function fieldsOf(value: unknown): Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as Fields) : {};
}

export function textOf(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function stringsOf(value: unknown): string[] {
  return Array.isArray(value) ? value.filter((item) => typeof item === 'string') : [];
}

/** The entries of a mapping whose values are text. It has no prototype, so `constructor` is not a script. */
export function variablesOf(value: unknown): Variables {
  const variables = Object.create(null) as Record<string, string>;
  for (const [name, text] of Object.entries(fieldsOf(value))) {
    if (typeof text === 'string') variables[name] = text;
  }
  return variables;
}

export function hasAny(folder: string, ...files: string[]): boolean {
  return files.some((file) => fs.existsSync(path.join(folder, file)));
}

/** Undefined when there is no such file. An error names the file as it is given here. */
export function readFile<T>(root: string, file: string, parser: (text: string) => T): T | undefined {
  const absolute = path.resolve(root, file);
  if (!fs.existsSync(absolute)) return undefined;
  try {
    return parser(DECODER.decode(fs.readFileSync(absolute)));
  } catch (error) {
    throw new ConfigError(`${file} cannot be read: ${messageOf(error)}`);
  }
}

export function readJson(root: string, file: string): Fields | undefined {
  return readFile(root, file, (text) => {
    const value: unknown = JSON.parse(text);
    if (value !== fieldsOf(value)) throw new Error('it must hold a JSON object');
    return fieldsOf(value);
  });
}

/** The folder's package.json. A broken one counts as empty, and is left for the package manager to report. */
export function manifestIn(folder: string): Fields {
  try {
    return readJson(folder, 'package.json') ?? {};
  } catch (error) {
    if (error instanceof ConfigError) return {};
    throw error;
  }
}
