// A key is a tree of plain records. The same tree is hashed to find a result and compared to explain a miss,
// so the two cannot disagree.
import { hash, scrypt, scryptSync } from 'node:crypto';
import { promisify } from 'node:util';

/** What the names in a part stand for. */
export type Kind = 'group' | 'definition' | 'variables' | 'values' | 'files' | 'packages' | 'ancestors';

export type Field = readonly [name: string, value: string | Part];

export interface Touch {
  readonly file: string;
  readonly atMs: number;
}

export interface Part {
  readonly kind: Kind;
  readonly fields: readonly Field[];
  readonly digest: string;
  /** The file below it that was written last. It reveals an edit that was undone. */
  readonly touch?: Touch;
  /** Its fields may hold secrets: only their names and its digest may leave the machine. */
  readonly sealed?: boolean;
  /** It, or a part below it, holds a masked value that could be found by trying. */
  readonly guessable?: boolean;
}

export function digestOf(text: string): string {
  return hash('sha256', text).slice(0, 32);
}

export function valueOf(value: string | Part): string {
  return typeof value === 'string' ? value : value.digest;
}

export function later(a: Touch | undefined, b: Touch | undefined): Touch | undefined {
  return a && (!b || a.atMs >= b.atMs) ? a : b;
}

export function partOf(kind: Kind, fields: readonly Field[], touch?: Touch): Part {
  let text: string = kind;
  let guessable = false;
  for (const [name, value] of fields) {
    text += `\0${name}\0${valueOf(value)}`;
    if (typeof value === 'string') continue;
    touch = later(touch, value.touch);
    guessable ||= value.guessable === true;
  }
  return { kind, fields, digest: digestOf(text), touch, guessable };
}

export function groupOf(fields: Readonly<Record<string, string | Part | undefined>>): Part {
  return partOf(
    'group',
    Object.entries(fields).filter((field): field is [string, string | Part] => field[1] !== undefined),
  );
}

export function byName(a: Field, b: Field): number {
  return a[0] < b[0] ? -1 : 1;
}

/** Masked values up to this long are taken to be passwords, which no hash protects well enough. */
export const GUESSABLE_LENGTH = 15;

const SALT = 'dagrun';
const STRETCHED_BYTES = 16;

export type Texts = readonly (readonly [name: string, text: string])[];

export function plainPart(kind: Kind, texts: Texts): Part {
  return partOf(kind, texts.map(([name, text]): Field => [name, digestOf(text)]).sort(byName));
}

/** Keeps secrets from being worked out of keys that other people can read. */
export class Sealer {
  private readonly stretched = new Map<string, string>();

  /** @param shared whether keys leave the machine */
  constructor(
    private readonly shared: boolean,
    private readonly holdsSecret: (text: string) => boolean,
  ) {}

  /** Makes each guess at what is behind a digest cost as much as a guess at a stored password. */
  stretch(digest: string): string {
    if (!this.shared) return digest;
    const slow = this.stretched.get(digest) ?? scryptSync(digest, SALT, STRETCHED_BYTES).toString('hex');
    this.stretched.set(digest, slow);
    return slow;
  }

  /** Does the slow part of a `seal` that is to come, on another thread. */
  async prepare(kind: Kind, texts: Texts): Promise<void> {
    if (texts.length === 0) return;
    const { digest } = plainPart(kind, texts);
    const slow = await promisify<string, string, number, Buffer>(scrypt)(digest, SALT, STRETCHED_BYTES);
    this.stretched.set(digest, slow.toString('hex'));
  }

  seal(kind: Kind, texts: Texts): Part {
    const part = plainPart(kind, texts);
    if (texts.length === 0) return part;
    const guessable = texts.some(([, text]) => this.holdsShortSecret(text));
    return { ...part, digest: this.stretch(part.digest), sealed: true, guessable };
  }

  private holdsShortSecret(text: string): boolean {
    if (!this.shared || !this.holdsSecret(text)) return false;
    for (let at = 0; at < text.length; at++) {
      if (this.holdsSecret(text.slice(at, at + GUESSABLE_LENGTH))) return true;
    }
    return false;
  }
}
