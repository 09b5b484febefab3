import { shorten } from './text';

// Labels are Markdown, HTML and Mermaid at once, so all is spelt as an entity but letters, digits, and a few
// marks within a word. Mermaid also takes any line with "direction LR" in it for that statement.
const UNSAFE =
  /[^\p{L}\p{N}\p{M} ./,@+-]|(?<![\p{L}\p{N}])[.+-]|(?<=www)\.|\.(?= |$)|(?<=\S)@|(?<=direction) /giu;

// Maths, icons and Mermaid's own stand-ins for entities are found after decoding: only a gap of no width stops them.
const GAPS = /(?<=\$)(?=\$)|(?<=:)(?=fa-)|(?<=ﬂ)(?=°)|(?<=¶)(?=ß)/g;

/** Short enough that a diagram of 50 labels stays under the 50,000 characters that GitHub draws. */
export function mermaidText(name: string): string {
  return shorten(name, 60)
    .replace(GAPS, '\u200b')
    .replace(UNSAFE, (character) => `#${character.codePointAt(0) ?? 0};`);
}
