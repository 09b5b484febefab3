import type { Position } from '../refusal';

/** A graph on one line can be megabytes long. */
const CONTEXT = 120;

/** The line of a mistake, and carets under the mistake itself. */
export async function excerptMaker(): Promise<(at: Position) => string> {
  const { default: width } = await import('string-width');
  const spaced = (text: string): string => text.replaceAll('\t', ' ');
  return ({ text, line, column, length }) => {
    const start = column - 1;
    // Cut only at white space, since half a secret is not masked.
    const before = start > CONTEXT ? text.slice(start - CONTEXT, start).replace(/^\S*/, '…') : text.slice(0, start);
    const rest = text.length - start > CONTEXT ? text.slice(start, start + CONTEXT).replace(/\S*$/, '…') : text.slice(start);
    const carets = '^'.repeat(Math.max(1, width(spaced(rest.slice(0, length)))));
    const margin = ' '.repeat(String(line).length);
    return `  ${line} | ${spaced(before + rest)}\n  ${margin} | ${' '.repeat(width(spaced(before)))}${carets}`;
  };
}
