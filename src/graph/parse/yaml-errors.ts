// YAML's own messages describe the parser's state. These describe what the person typed.
import type { YAMLError } from 'yaml';
import type { Source, Span } from './source';
import { placeholderAdvice } from '../wording';

export const QUOTE_IT = 'Put the whole value in quotes, or on its own line under "|".';

const MEANINGS = new Map([
  ['!', 'a tag'],
  ['&', 'an anchor'],
  ['*', 'an alias'],
  ['[', 'the start of a list'],
  ['-', 'the start of a list'],
  ['>', 'the start of a block'],
  ['|', 'the start of a block'],
]);

/** For a value that starts with a character that means something to YAML. */
export function indicatorAdvice(character: string): string {
  return `YAML reads a leading "${character}" as ${MEANINGS.get(character) ?? 'syntax'}. Put the whole value in quotes.`;
}

/** For a text that was meant as `key: value`, or as a comment, says why YAML does not see one. */
export function keySyntaxAdvice(text: string): string | undefined {
  if (text.startsWith('//')) return 'A comment starts with "#".';
  if (/^[^\s:]+\uFF1A/.test(text)) return 'This is a full-width colon. A key ends with ":" and a space.';
  if (/^[^\s:]+:[^\S \t\n]/.test(text))
    return 'A no-break or wide space follows the ":" of this key. Use an ordinary space.';
  return /^[^\s:]+:\S/.test(text) ? 'A space must follow the ":" of a key.' : undefined;
}

/** One typo causes further errors up to the end of its top-level entry, so only the first of those is reported. */
export function reportSyntaxErrors(errors: readonly YAMLError[], source: Source): void {
  const margin = /^( *)[^\s#]/m.exec(source.text)?.[1] ?? '';
  const nextEntry = new RegExp(`\n${margin}[^\\s#]`, 'g');
  const parserGaveUp = errors.some(({ message }) => message.includes('in YAML stream'));
  let quietUntil = -1;
  for (const error of errors.toSorted((a, b) => a.pos[0] - b.pos[0])) {
    const [start, end] = error.pos;
    if (start <= quietUntil) continue;
    const [message, at = { start, end }] = explain(error, source);
    source.report(at, message);
    nextEntry.lastIndex = start;
    quietUntil = parserGaveUp ? Infinity : (nextEntry.exec(source.text)?.index ?? Infinity);
  }
}

/** A message, and a better place for it than the parser's. */
type Explanation = readonly [message: string, at?: Span];

function explain(error: YAMLError, source: Source): Explanation {
  const {
    code,
    message,
    pos: [start, end],
  } = error;
  const line = source.lineAround(start);
  const written = source.slice(line);
  const first = source.text.charAt(start);
  if (code === 'MULTIPLE_DOCS') return ['A graph is one YAML document. Remove this "---".'];
  if (code === 'RESOURCE_EXHAUSTION') return ['This is nested too deeply to read.'];
  if (code === 'TAB_AS_INDENT' || written.startsWith('\t'))
    return ['YAML does not allow tabs as indentation. Use spaces.'];
  if (/^(<{7}|={7}|>{7})/.test(written)) return ['This is left over from a merge conflict.', line];
  if (written.startsWith('```')) return ['This is a Markdown fence. Remove the line.', line];
  if (code === 'BAD_ALIAS') return [indicatorAdvice(first)];
  if (code === 'BAD_SCALAR_START')
    return [`A YAML value cannot start with "${first}". Put the whole value in quotes.`];
  if (code === 'BAD_DQ_ESCAPE')
    return ['Inside double quotes a backslash starts an escape. Double it, or use single quotes.'];
  if (code === 'BLOCK_IN_FLOW')
    return ['YAML reads ": " or "- " here as structure. Add the missing comma, or put the value in quotes.'];
  if (message.startsWith('Missing closing')) {
    // The parser only notices where the text ends.
    const quote = source.text.lastIndexOf(message.includes('"') ? '"' : "'", start - 1);
    return ['This quote is never closed.', { start: Math.max(0, quote), end }];
  }
  const unclosed = /^Flow (map|seq).* end with/.exec(message)?.[1];
  if (unclosed) return [`A "${unclosed === 'map' ? '{' : '['}" before this point is never closed.`];

  const content = { start: line.end - written.trimStart().length, end: line.end };
  if (start <= content.start) return [explainLine(source.slice(content)), content];
  if (code === 'BLOCK_AS_IMPLICIT_KEY' || code === 'MULTILINE_IMPLICIT_KEY') {
    const rest = { start, end: line.end };
    const typo =
      /^ *- +$/.test(source.slice({ start: line.start, end: start })) && keySyntaxAdvice(source.slice(rest));
    if (typo && !source.slice(rest).includes(': ')) return [typo, rest];
    return /:(\s|$)/.test(source.slice(rest))
      ? [`YAML reads ": " inside this value as the start of a mapping. ${QUOTE_IT}`, rest]
      : [
          'This value runs on into a key below it. Line that key up with this one, or move this value under "run:".',
          rest,
        ];
  }
  return [explainValue(written, first) ?? `This is not valid YAML: ${message}.`];
}

/** For a line that is wrong from its start. */
function explainLine(content: string): string {
  if (content.startsWith('- '))
    return 'This list item stands among keys, or does not line up with the items above it.';
  if (/^[^\s:]+:([ \t]|$)/.test(content))
    return 'This line does not line up with the entries above it. Check its indentation.';
  return (
    keySyntaxAdvice(content) ??
    'Expected "key: value" here. If this line belongs to a script, indent it under "|".'
  );
}

function explainValue(line: string, unexpected: string): string | undefined {
  if (line.includes('${{'))
    return /\bif:/.test(line) ? 'Write the condition without ${{ }}.' : placeholderAdvice(line);
  const opener = /^[\s-]*[^\s:]+:\s+(\S)/.exec(line)?.[1] ?? '';
  if (MEANINGS.has(opener)) return indicatorAdvice(opener);
  if (/["']/.test(opener)) return `YAML ends this value at its closing quote. ${QUOTE_IT}`;
  return /[[\]{}]/.test(unexpected)
    ? `Inside { } or [ ], a value that holds "${unexpected}" must be in quotes.`
    : undefined;
}
