// YAML's own messages describe the parser's state. These describe what the person typed.
import type { YAMLError } from 'yaml';
import type { Source, Span } from './source';
import { placeholderAdvice } from './wording';

export const QUOTE_IT = 'Put the whole value in quotes, or on its own line under "|".';

/** One slip sets off errors up to the end of its top-level entry, so only the first of those is reported. */
export function reportSyntaxErrors(errors: readonly YAMLError[], source: Source): void {
  const margin = /^( *)[^\s#]/m.exec(source.text)?.[1] ?? '';
  const nextEntry = new RegExp(`\n${margin}[^\\s#]`, 'g');
  let quietUntil = -1;
  for (const error of errors.toSorted((a, b) => a.pos[0] - b.pos[0])) {
    const [start, end] = error.pos;
    if (start <= quietUntil) continue;
    const { at = { start, end }, message } = explain(error, source);
    source.report(at, message);
    nextEntry.lastIndex = start;
    const parserGaveUp = errors.some((other) => other.message.includes('in YAML stream'));
    quietUntil = parserGaveUp ? Infinity : (nextEntry.exec(source.text)?.index ?? Infinity);
  }
}

function explain(
  { code, message, pos: [start, end] }: YAMLError,
  source: Source,
): { at?: Span; message: string } {
  const around = source.lineAround(start);
  const line = source.slice(around);
  const first = source.text.charAt(start);
  if (code === 'MULTIPLE_DOCS') return { message: 'A graph is one YAML document. Remove this "---".' };
  if (code === 'RESOURCE_EXHAUSTION') return { message: 'This is nested too deeply to read.' };
  if (code === 'TAB_AS_INDENT' || /^ *\t/.test(line)) {
    return { message: 'YAML does not allow tabs as indentation. Use spaces.' };
  }
  if (/^(<{7}|={7}|>{7})/.test(line)) return { message: 'This is left over from a merge conflict.' };
  if (code === 'BAD_ALIAS') return { message: misread(first) };
  if (code === 'BAD_SCALAR_START')
    return { message: `A YAML value cannot start with "${first}". ${QUOTE_IT}` };
  if (code === 'BAD_DQ_ESCAPE') {
    return { message: 'Inside double quotes a backslash starts an escape. Double it, or use single quotes.' };
  }
  if (message.startsWith('Missing closing'))
    return { at: openQuote(start, message, source), message: 'This quote is never closed.' };
  if (/^Flow (map|seq).* end with/.test(message)) {
    return { message: `A "${message.includes('map') ? '{' : '['}" before this point is never closed.` };
  }
  if (code === 'BLOCK_AS_IMPLICIT_KEY' || code === 'MULTILINE_IMPLICIT_KEY')
    return explainKey(code, start, end, source);
  if (code === 'BLOCK_IN_FLOW')
    return {
      message: `YAML reads ": " or "- " here as structure. Add the missing comma, or put the value in quotes.`,
    };
  if (code === 'BAD_INDENT' || source.text.slice(around.start, start).trim() === '') {
    return /^\s*(- |[^\s:]+:(\s|$))/.test(line)
      ? {
          at: trimmed(around, source),
          message: 'This line does not line up with the entries above it. Check its indentation.',
        }
      : {
          at: trimmed(around, source),
          message: 'Expected "key: value" here. If this line belongs to a script, indent it under "|".',
        };
  }
  if (line.includes('${{'))
    return {
      message: /\bif:/.test(line)
        ? 'Write the condition without ${{ }}, in quotes.'
        : placeholderAdvice(line),
    };
  const opener = /^[\s-]*[^\s:]+:\s+([!&*>|"'[])/.exec(line)?.[1];
  if (opener) return { message: misread(opener) };
  if (/[[\]{}]/.test(first))
    return { message: `Inside { } or [ ], a value that holds "${first}" must be in quotes.` };
  return { message: `This is not valid YAML: ${message}.` };
}

const MEANINGS: Readonly<Record<string, string>> = {
  '!': 'a tag',
  '&': 'an anchor',
  '*': 'an alias',
  '[': 'the start of a list',
  '>': 'the start of a block',
  '|': 'the start of a block',
};

/** For a value that starts with a character that means something to YAML. */
export function misread(character: string): string {
  const meaning = MEANINGS[character];
  if (!meaning) return `YAML ends this value at its closing quote. ${QUOTE_IT}`;
  return `YAML reads a leading "${character}" as ${meaning}. Put the whole value in quotes.`;
}

function explainKey(code: string, start: number, end: number, source: Source): { at: Span; message: string } {
  const line = source.lineAround(start);
  const at = { start, end: line.end };
  const rest = source.slice(at);
  if (/:(\s|$)/.test(rest))
    return { at, message: `YAML reads ": " inside this value as the start of a mapping. ${QUOTE_IT}` };
  if (code === 'BLOCK_AS_IMPLICIT_KEY' || source.text.slice(line.start, start).includes(':')) {
    return {
      at,
      message:
        'This value runs on into a key below it. Line that key up with this one, or move this value under "run:".',
    };
  }
  return {
    at: { start, end },
    message: /^[\w-]+:\S/.test(rest)
      ? 'A space must follow the ":" of a key.'
      : 'Expected "key: value" here. If this line belongs to a script, indent it under "|".',
  };
}

/** The parser only notices where the text ends. */
function openQuote(offset: number, message: string, source: Source): Span {
  const start = Math.max(0, source.text.lastIndexOf(message.includes('"') ? '"' : "'", offset - 1));
  return { start, end: offset };
}

function trimmed(line: Span, source: Source): Span {
  return { start: line.end - source.slice(line).trimStart().length, end: line.end };
}
