// A key is a tree of named fields. The same tree is hashed to find a result and compared to explain a miss,
// so the two cannot disagree.
import { hash } from 'node:crypto';

/** What the names of a node's fields stand for. */
export type NodeKind =
  | 'group'
  | 'definition'
  | 'variables'
  | 'values'
  | 'programs'
  | 'files'
  | 'folder'
  | 'packages'
  | 'ancestors';

export type Field = readonly [name: string, value: string | KeyNode];

export interface KeyNode {
  readonly kind: NodeKind;
  readonly fields: readonly Field[];
  /** Identifies the node. It cannot always be worked out from the fields, which hide secret values. */
  readonly digest: string;
  /** This node, or one below it, holds a masked value that is short enough to be guessed. Never stored. */
  readonly guessable?: boolean;
}

export function digestOf(text: string | Buffer): string {
  return hash('sha256', text).slice(0, 32);
}

export function valueOf(value: string | KeyNode): string {
  return typeof value === 'string' ? value : value.digest;
}

export function nodeOf(kind: NodeKind, fields: readonly Field[]): KeyNode {
  let text: string = kind;
  let guessable = false;
  for (const [name, value] of fields) {
    text += `\0${name}\0${valueOf(value)}`;
    if (typeof value !== 'string' && value.guessable) guessable = true;
  }
  return { kind, fields, digest: digestOf(text), guessable };
}

/** Leaves out the fields that are undefined. */
export function groupOf(fields: Readonly<Record<string, string | KeyNode | undefined>>): KeyNode {
  return nodeOf(
    'group',
    Object.entries(fields).filter((field): field is [string, string | KeyNode] => field[1] !== undefined),
  );
}

export function childOf(node: KeyNode, name: string): KeyNode | undefined {
  const value = node.fields.find((field) => field[0] === name)?.[1];
  return typeof value === 'object' ? value : undefined;
}

export function byName(a: Field, b: Field): number {
  return a[0] < b[0] ? -1 : 1;
}
