// A task's stored result. The contents of its files lie end to end in a bundle.
import type { Values } from '../execute/values';
import type { Span } from './disk';
import { digestOf } from './part';
import type { FileType } from './walk';

export interface OutputFile {
  /** From the root. */
  readonly name: string;
  readonly type: FileType;
  readonly mode: number;
  /** Of a file; otherwise 0. */
  readonly size: number;
  /** A file's hash, or a link's target. */
  readonly content: string;
}

export interface Entry {
  readonly task: string;
  /** Sorted by name. */
  readonly files: readonly OutputFile[];
  readonly values: Values;
  readonly durationMs: number;
  /** Present if the files or values hold the root's path, and so are right for no other checkout. */
  readonly root?: string;
}

/** An entry that a store has. */
export interface Stored {
  readonly entry: Entry;
  /** Gives nothing if the bundle is gone. */
  bundle(): Promise<Span | undefined>;
}

export function bundleSize({ files }: Pick<Entry, 'files'>): number {
  return files.reduce((sum, { size }) => sum + size, 0);
}

/** Entries with the same contents share a bundle. */
export function bundleName({ files }: Pick<Entry, 'files'>): string {
  return digestOf(files.map(({ size, content }) => (size > 0 ? content : '')).join(''));
}

/** All the text of an entry that came from its task, apart from the bundle. */
export function textsOf({ files, values }: Pick<Entry, 'files' | 'values'>): string[] {
  return [
    ...files.flatMap(({ name, type, content }) => (type === 'link' ? [name, content] : [name])),
    ...Object.entries(values.outputs).flat(),
    ...Object.entries(values.env).flat(),
    ...values.path,
  ];
}

/** JSON after a checksum, so that a damaged file is never taken for a good one. */
export function encode(value: unknown): string {
  const json = JSON.stringify(value);
  return `${digestOf(json)}\n${json}`;
}

export function decode(text = ''): unknown {
  const start = text.indexOf('\n') + 1;
  const json = text.slice(start);
  return text.slice(0, start) === `${digestOf(json)}\n` ? JSON.parse(json) : undefined;
}
