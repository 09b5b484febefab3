// Keeps secrets from being worked out of keys that other people can read.
import { scrypt, scryptSync } from 'node:crypto';
import type { Masks } from '../../log/masks';
import { memoize } from '../../system/lists';
import { isCredential } from '../store/secrets';
import { byName, digestOf, type Field, type KeyNode, nodeOf, type NodeKind } from './node';

export type Texts = readonly (readonly [name: string, text: string])[];

/** Masked values up to this long are taken to be passwords, which no hash protects well enough. */
const GUESSABLE_LENGTH = 15;
const SALT = 'dagrun';
const DIGEST = { bytes: 16, cost: 16_384 };
/** One byte tells which value changed, nearly always, and tells next to nothing about the value. */
const HINT = { bytes: 1, cost: 1024 };

export function plainNode(kind: NodeKind, texts: Texts): KeyNode {
  return nodeOf(kind, texts.map(([name, text]): Field => [name, digestOf(text)]).sort(byName));
}

export class Sealer {
  private readonly stretched = new Map<string, Promise<string>>();
  private readonly hints = new Map<string, string>();

  /** @param shared whether keys leave the machine */
  constructor(
    private readonly shared: boolean,
    private readonly masks: Masks,
  ) {}

  /** Makes each guess at what is behind a digest cost as much as a guess at a stored password. */
  stretch(digest: string): Promise<string> {
    if (!this.shared) return Promise.resolve(digest);
    return memoize(
      this.stretched,
      digest,
      () =>
        new Promise((resolve, reject) =>
          scrypt(digest, SALT, DIGEST.bytes, { cost: DIGEST.cost }, (error, slow) =>
            error ? reject(error) : resolve(slow.toString('hex')),
          ),
        ),
    );
  }

  /** A node whose values enter its digest only all together. Each field holds a hint, or nothing for a credential. */
  async seal(kind: NodeKind, texts: Texts): Promise<KeyNode> {
    const plain = plainNode(kind, texts);
    if (!this.shared || texts.length === 0) return plain;
    const hints = (): Field[] =>
      texts.map(([name, text]): Field => [name, this.hint(name, text)]).sort(byName);
    let fields: Field[] | undefined;
    return {
      kind,
      digest: await this.stretch(plain.digest),
      guessable: texts.some(([, text]) => this.holdsShortSecret(text)),
      // Only storing a result and explaining a miss need these, so a job in which all hits never pays for them.
      get fields() {
        return (fields ??= hints());
      },
    };
  }

  private hint(name: string, text: string): string {
    if (isCredential(name) || this.masks.holds(text)) return '';
    const digest = digestOf(`${name}=${text}`);
    return memoize(this.hints, digest, () =>
      scryptSync(digest, SALT, HINT.bytes, { cost: HINT.cost }).toString('hex'),
    );
  }

  private holdsShortSecret(text: string): boolean {
    if (!this.masks.holds(text)) return false;
    for (let at = 0; at < text.length; at++) {
      if (this.masks.holds(text.slice(at, at + GUESSABLE_LENGTH))) return true;
    }
    return false;
  }
}
