import { shorten } from '../text';

// A label is parsed as Markdown, HTML and Mermaid, so every character is written as an entity except letters, digits
// and a few marks. Those marks stay wherever they mean nothing: the runner masks an access token only if it is unchanged.
const UNSAFE = new RegExp(
  [
    /[^\p{L}\p{N}\p{M} ./,@+=_-]/u,
    // A list, a rule or a link.
    /^[.+_-]|\.(?= |$)|(?<=www)\.|(?<=\S)@/,
    // Emphasis.
    /(?<![\p{L}\p{N}]_*)_(?=.*_(?![\p{L}\p{N}]))/u,
    // Mermaid takes any line with "direction LR" in it for that statement.
    /(?<=direction) /,
  ]
    .map(({ source }) => source)
    .join('|'),
  'giu',
);

// Mermaid finds maths, icons and its own entity placeholders after decoding, so only a zero-width space stops them.
const GAPS = /(?<=\$)(?=\$)|(?<=:)(?=fa-)|(?<=ﬂ)(?=°)|(?<=¶)(?=ß)/g;

/** A name as a label. It is short enough that 40 labels stay under the 50,000 characters that GitHub draws. */
export function mermaidText(name: string): string {
  return shorten(name, 80)
    .replace(GAPS, '\u200b')
    .replace(UNSAFE, (character) => `#${character.codePointAt(0) ?? 0};`);
}
