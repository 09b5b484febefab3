// Prints mistakes in the graph or the settings, each with its source line.
import width from 'string-width';
import type { Position, Problem } from '../system/errors';
import type { Log } from './log';

/** A graph on one line can be megabytes long. */
const CONTEXT = 120;
const MAX_IN_SUMMARY = 100;

/** Also gives them as plain text, for the summary. */
export function printProblems(log: Log, problems: readonly Problem[]): string {
  const texts = problems.map(({ message, at }) => {
    const text = at ? `${place(at)}: ${message}` : message;
    // The runner's log shows an annotation's message, but not its properties.
    log.annotate('error', text, log.github && at ? properties(at) : {});
    if (!at) return text;
    log.line(sourceLine(at));
    return `${text}\n${sourceLine(at)}`;
  });
  return log.masks.apply(texts.slice(0, MAX_IN_SUMMARY).join('\n\n'));
}

function place({ file, line, column }: Position): string {
  return file === undefined ? `line ${line}, column ${column}` : `${file}:${line}:${column}`;
}

function properties({ file, line, column, length }: Position): Record<string, string> {
  return file === undefined
    ? {}
    : { file, line: String(line), col: String(column), endColumn: String(column + length) };
}

function sourceLine({ text, line, column, length }: Position): string {
  const shown = text.replace(/\p{Cc}/gu, ' ');
  const start = column - 1;
  // Cut only at white space, since half a secret is not masked.
  const before =
    start > CONTEXT ? shown.slice(start - CONTEXT, start).replace(/^\S*/, '…') : shown.slice(0, start);
  const rest =
    shown.length - start > CONTEXT
      ? shown.slice(start, start + CONTEXT).replace(/\S*$/, '…')
      : shown.slice(start);
  const carets = '^'.repeat(Math.max(1, width(rest.slice(0, length))));
  return `  ${line} | ${before}${rest}\n  ${' '.repeat(String(line).length)} | ${' '.repeat(width(before))}${carets}`;
}
