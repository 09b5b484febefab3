// The files that both stores write. An index holds records, and leads to their results.
import { createHash } from 'node:crypto';
import { isSystemError } from '../../system/errors';
import type { Field, KeyNode, NodeKind } from '../key/node';
import type { CacheRecord } from './model';

export const FORMAT = 'v2';

/** Where a bundle or a large result is kept. */
export interface Location {
  /** From its contents. */
  readonly name: string;
  /** The key of a pack in the Actions cache, or a file of the local store. */
  readonly pack: string;
  readonly offset: number;
  readonly size: number;
}

export interface IndexEntry {
  readonly record: CacheRecord;
  readonly usedAtMs: number;
  /** The result's JSON, or where to find it if it is large. */
  readonly result: string | Location;
  /** Absent if it would be empty. */
  readonly bundle?: Location;
}

/** An entry as it is written. Numbers stand for lines of the index. */
interface Row extends Pick<IndexEntry, 'usedAtMs' | 'bundle'>, Pick<CacheRecord, 'task' | 'root'> {
  readonly nodes: readonly [key: number, inputs: number, ...installs: number[]];
  readonly result: number | Location;
}

type NodeLine = readonly [kind: NodeKind, digest: string, ...namesAndValues: number[]];

/** The first line of a file that goes on with these parts. */
export function headerOf(parts: readonly (string | Buffer)[]): string {
  const checksum = parts.reduce((hash, part) => hash.update(part), createHash('sha256'));
  return `dagrun ${FORMAT} ${checksum.digest('hex')}\n`;
}

/** With it, a damaged file is never taken for a good one, and no formatter takes the file for JSON. */
export function withChecksum(text: string): string {
  return headerOf([text]) + text;
}

/** Gives nothing if the file is damaged, or has another format. */
export function verified(file = ''): string | undefined {
  const start = file.indexOf('\n') + 1;
  const text = file.slice(start);
  return file.slice(0, start) === headerOf([text]) ? text : undefined;
}

/** What cannot be read from a store is a miss. */
export function unlessUnreadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (isSystemError(error)) return undefined;
    throw error;
  }
}

/** Gives a function that works out a value for a node from its children's, once for each digest and at any depth. */
export function foldNodes<T>(
  combine: (node: KeyNode, valueOf: (child: KeyNode) => T) => T,
): (node: KeyNode) => T {
  const values = new Map<string, T>();
  const valueOf = ({ digest }: KeyNode): T => values.get(digest) as T;
  return (root) => {
    const stack = [root];
    for (let node = stack.at(-1); node; node = stack.at(-1)) {
      const { length } = stack;
      if (!values.has(node.digest)) {
        for (const [, value] of node.fields)
          if (typeof value !== 'string' && !values.has(value.digest)) stack.push(value);
        if (stack.length > length) continue;
        values.set(node.digest, combine(node, valueOf));
      }
      stack.pop();
    }
    return valueOf(root);
  };
}

/** Each distinct string, node and result gets one line of JSON, and the last line lists the entries. */
export function encodeIndex(entries: readonly IndexEntry[]): string {
  const lines: string[] = [];
  const interning = (encode: (text: string) => string): ((text: string) => number) => {
    const numbers = new Map<string, number>();
    return (text) => {
      const number = numbers.get(text) ?? lines.push(encode(text)) - 1;
      if (number === lines.length - 1) numbers.set(text, number);
      return number;
    };
  };
  const addString = interning(JSON.stringify);
  const addResult = interning((json) => json);
  const addNode = foldNodes<number>(({ kind, digest, fields }, numberOf) => {
    const line: (string | number)[] = [kind, digest];
    for (const [name, value] of fields)
      line.push(addString(name), typeof value === 'string' ? addString(value) : numberOf(value));
    return lines.push(JSON.stringify(line)) - 1;
  });
  const rows = entries.map(({ record: { task, root, key, inputs, installs }, result, ...rest }): Row => ({
    ...rest,
    task,
    root,
    nodes: [addNode(key), addNode(inputs), ...installs.map(addNode)],
    result: typeof result === 'string' ? addResult(result) : result,
  }));
  lines.push(JSON.stringify(rows));
  return withChecksum(lines.join('\n'));
}

/** Most nodes of an index are never looked into, so the fields are read when they are first asked for. */
function lazyNode([kind, digest, ...numbers]: NodeLine, valueAt: (line: number) => Field[1]): KeyNode {
  let fields: Field[] | undefined;
  const field = (at: number): Field => [
    valueAt(numbers[2 * at] ?? 0) as string,
    valueAt(numbers[2 * at + 1] ?? 0),
  ];
  return {
    kind,
    digest,
    get fields() {
      return (fields ??= Array.from({ length: numbers.length / 2 }, (_, at) => field(at)));
    },
  };
}

/** A damaged index has no entries. */
export function decodeIndex(file: string | undefined): IndexEntry[] {
  const lines = verified(file)?.split('\n') ?? [];
  const values = new Array<Field[1] | undefined>(lines.length);
  const parse = (line: number): Field[1] => {
    const value = JSON.parse(lines[line] ?? '') as string | NodeLine;
    return typeof value === 'string' ? value : lazyNode(value, valueAt);
  };
  const valueAt = (line: number): Field[1] => (values[line] ??= parse(line));
  const nodeAt = (line: number): KeyNode => valueAt(line) as KeyNode;
  const rows = JSON.parse(lines.at(-1) ?? '[]') as Row[];
  return rows.map(({ task, root, nodes: [key, inputs, ...installs], result, ...rest }) => ({
    ...rest,
    record: { task, root, key: nodeAt(key), inputs: nodeAt(inputs), installs: installs.map(nodeAt) },
    result: typeof result === 'number' ? (lines[result] ?? '') : result,
  }));
}
