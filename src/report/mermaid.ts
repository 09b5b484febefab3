import { shorten } from './text';

/** GitHub shows an error in place of a longer diagram. */
export const MOST_CHARACTERS = 50_000;

// Labels are Markdown, HTML and Mermaid at once, so all is spelt as an entity but letters, digits, and a few
// marks within a word. Mermaid also takes any line with "direction LR" in it for that statement.
const UNSAFE =
  /[^\p{L}\p{N}\p{M} ./,@+-]|(?<![\p{L}\p{N}])[.+-]|(?<=www)\.|\.(?= |$)|(?<=\S)@|(?<=direction) /giu;

export function mermaidText(name: string): string {
  return shorten(name, 60).replace(UNSAFE, (character) => `#${character.codePointAt(0) ?? 0};`);
}
