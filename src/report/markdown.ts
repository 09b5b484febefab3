// GitHub finds mentions, issue numbers, emoji, links and maths after it has undone backslash escapes, but
// never inside code. Code also keeps a secret as it was, which the runner needs in order to mask it.
import { formatCount } from '../system/format';
import { cutAtSpace, oneLine, shorten } from './text';

const MARKUP = /[\\`*_~[\]<>&|#@$]|:\S|www\.|\bgh-\d|\b[\da-f]{7,40}\b/i;
// GitHub's parser stops counting backticks at 80 in a code span, and at 255 in a fence.
const UNQUOTABLE = /`{79,}/g;
/** The marks before and after a word. The brackets of `(shop)/a.ts` and `always()` are part of the word. */
const PUNCTUATION = /((?<!\S)\((?!\S*\)\/)|(?:[.,;:]|(?<!\S\([^\s)]*)\)){1,3}(?!\S))/;

/** Ends a line without ending the paragraph. */
export const LINE_BREAK = '\\\n';

function backticksAround(text: string, least: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return '`'.repeat(Math.max(least, longest + 1));
}

export function codeSpan(line: string): string {
  const text = line.replace(UNQUOTABLE, '…') || ' ';
  const ticks = backticksAround(text, 1);
  return ticks.length > 1 ? `${ticks} ${text} ${ticks}` : `\`${text}\``;
}

/** An id or a path, shortened if it is very long. */
export function code(id: string): string {
  return codeSpan(shorten(id, 120));
}

/** Words, with those that could be taken for markup set as code. It must not start a line. */
export function prose(text: string, most = 300): string {
  return markupAsCode(cutAtSpace(oneLine(text), most));
}

/** The same for our own words, whose punctuation stays outside the code. In a task's, it may be part of a secret. */
export function sentence(text: string, most = 300): string {
  const parts = cutAtSpace(oneLine(text), most).split(PUNCTUATION);
  return parts.map((part, index) => (index % 2 === 1 ? part : markupAsCode(part))).join('');
}

function markupAsCode(text: string): string {
  const runs: { words: string[]; isCode: boolean }[] = [];
  for (const word of text.split(' ')) {
    const isCode = MARKUP.test(word);
    const last = runs.at(-1);
    if (last?.isCode === isCode) last.words.push(word);
    else runs.push({ words: [word], isCode });
  }
  return runs.map(({ words, isCode }) => (isCode ? codeSpan(words.join(' ')) : words.join(' '))).join(' ');
}

/** A name or a title in one piece: as code, if any of it could be taken for markup. It must not start a line. */
export function inlineName(name: string, most: number): string {
  const text = shorten(name, most);
  return MARKUP.test(text) ? codeSpan(text) : text;
}

/** A task's display name, if it has one, and its id. It must not start a line. */
export function taskLabel({ id, name }: { readonly id: string; readonly name: string }): string {
  return name === id ? code(id) : `${inlineName(name, 120)} (${code(id)})`;
}

export function link(label: string, url: string): string {
  return `[${label}](<${url.replace(/[<>\\\s]/g, encodeURIComponent)}>)`;
}

export function fenced(language: string, content: string): string {
  const text = content.replace(UNQUOTABLE, '…');
  const fence = backticksAround(text, 3);
  return `${fence}${language}\n${text}\n${fence}`;
}

/** @param summary HTML, which is not escaped */
export function details(summary: string, body: string): string {
  return `<details><summary>${summary}</summary>\n\n${body}\n\n</details>`;
}

export function blocks(...parts: readonly (string | false | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

export function andMore(count: number): string {
  return count > 0 ? `And ${formatCount(count)} more.` : '';
}

export function noticeList(notices: readonly string[]): string {
  const shown = notices.slice(0, 20).map((notice) => `ℹ️ ${sentence(notice, 1000)}`);
  return blocks(...shown, andMore(notices.length - shown.length));
}

export type Row = Readonly<Record<string, string>>;

const NUMERIC = new Set(['Time', 'Slack', 'Change', 'Expected', 'Task time']);

/** The rows' keys are the headings. A column with nothing in it is left out. */
export function table(rows: readonly Row[]): string {
  const headings = Object.keys(rows[0] ?? {}).filter((heading) => rows.some((row) => row[heading]));
  if (headings.length === 0) return '';
  const rule = headings.map((heading) => (NUMERIC.has(heading) ? '--:' : ':--'));
  return [headings, rule, ...rows.map((row) => headings.map((heading) => row[heading] ?? ''))]
    .map(tableLine)
    .join('\n');
}

function tableLine(cells: readonly string[]): string {
  return `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
}

/** The first items, rendered, as many as fit in that many bytes. */
export function renderWithin<T, R extends Row | string>(
  items: readonly T[],
  bytes: number,
  render: (item: T) => R,
): R[] {
  const lines: R[] = [];
  let left = bytes;
  for (const item of items) {
    const line = render(item);
    left -= Buffer.byteLength(typeof line === 'string' ? line : tableLine(Object.values(line))) + 1;
    if (left < 0) break;
    lines.push(line);
  }
  return lines;
}

/** What is left of a job summary's size. GitHub discards the whole of one that is over 1 MiB. */
export class ByteBudget {
  // The rest of the MiB is for the headings between the parts, which are not counted.
  bytes = 1_000_000;

  /** The text if it fits, or else nothing. */
  take(text: string): string {
    const size = Buffer.byteLength(text) + 2;
    if (size > this.bytes) return '';
    this.bytes -= size;
    return text;
  }
}
