import { shorten } from '../text';

// Labels are Markdown, HTML and Mermaid at once, so all is spelt as an entity but letters, digits and a few marks.
// Those marks stay wherever they mean nothing: an access token has to be as it was for the runner to mask it.
function unsafe(alphanumerics: string, accents: string): RegExp {
  const patterns = [
    `[^${alphanumerics}${accents} ./,@+=_-]`,
    // A list, a rule or a link.
    /^[.+_-]|\.(?= |$)|(?<=www)\.|(?<=\S)@/.source,
    // Emphasis.
    `(?<![${alphanumerics}]_*)_(?=.*_(?![${alphanumerics}]))`,
    // Mermaid takes any line with "direction LR" in it for that statement.
    '(?<=direction) ',
  ];
  return new RegExp(patterns.join('|'), 'giu');
}

// Maths, icons and Mermaid's own stand-ins for entities are found after decoding: only a gap of no width stops them.
const GAPS = /(?<=\$)(?=\$)|(?<=:)(?=fa-)|(?<=ﬂ)(?=°)|(?<=¶)(?=ß)/g;

/** Short enough that a diagram of 50 labels stays under the 50,000 characters that GitHub draws. */
export function mermaidText(name: string): string {
  // Unicode's classes take milliseconds to build.
  const pattern = /[^ -~]/.test(name) ? unsafe('\\p{L}\\p{N}', '\\p{M}') : unsafe('a-z0-9', '');
  return shorten(name, 80)
    .replace(GAPS, '\u200b')
    .replace(pattern, (character) => `#${character.codePointAt(0) ?? 0};`);
}
