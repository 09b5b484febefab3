// Chooses the part of a task's output that explains a failure: the first errors with their context, then the
// last lines. It sees the output once, as it arrives, and keeps a fixed number of lines.
import { stripVTControlCharacters } from 'node:util';
import { cutAtSpace } from '../report/text';
import { mayHoldCommand, parseCommand } from './commands';
import type { Masks } from './masks';

/** Output of this many lines is shown whole. So is the end of output in which no error was found. */
const WHOLE_LINES = 50;
const ERROR_LINES = 45;
const TAIL_LINES = 15;
/** Only within the error's paragraph. */
const LINES_BEFORE = 10;
/** Blank lines do not count. */
const LINES_AFTER = 16;
const LINE_LENGTH = 1000;
const GAP = '⋯';

/** A failed test or assertion, or an error at a line and column. */
const FAILURE =
  /^\W*(FAIL(ED|URES)?|not ok|Assertion\w+)\b|^E {3}|^\s*● (?!Console)|\d[:,]\d+\)?[\s:-]+(fatal )?error\b/;
/** What an error looks like, from most to least certain. A less certain kind gets only the room that is left. */
const ERRORS = [
  // The task's own annotation.
  /^\s*(::error\b|##\[error\b)/i,
  FAILURE,
  // Any other line that is labelled as an error.
  /^\s*[✕✖✗×]|\b(ERROR|FAILED|FATAL|Traceback)\b|([Ee]rror|Exception|fatal|panic)( ?\[\w+\]| [A-Z]+\d+)?:/,
];
/** Every match of `ERRORS` matches this too. It lets most output pass without being split into lines. */
const MAY_HOLD_ERROR = /error|fail|fatal|panic|exception|assertion|traceback|not ok|E {3}|[●✕✖✗×]/i;
/** A test that passed is no error, whatever its name says, and it ends the context of one. */
const PASSED = /^\W*([✓✔√]|(ok|PASS)\b)|\bPASSED\b/;

interface Line {
  readonly number: number;
  readonly text: string;
}

export class Excerpt {
  private readonly kinds = ERRORS.map((pattern) => ({ pattern, lines: new Set<Line>(), linesAfter: 0 }));
  private readonly recent: Line[] = [];
  /** The last line that was not indented. Linters name the file there, and list its errors below. */
  private heading?: Line;
  private count = 0;

  constructor(private readonly masks: Masks) {}

  /** @param output whole lines, or the start of a very long one */
  add(output: string): void {
    const open = this.kinds.filter(({ lines }) => lines.size < ERROR_LINES);
    const search =
      open.some(({ linesAfter }) => linesAfter > 0) || (open.length > 0 && MAY_HOLD_ERROR.test(output));
    const start = search ? 0 : startOfLastLines(output, WHOLE_LINES + 1);
    if (start > 0) this.count++;
    for (const line of output.slice(start).replace(/\n$/, '').split('\n')) {
      // As on a terminal, a progress bar shows only its last state.
      const shown = stripVTControlCharacters(line.split('\r').findLast(Boolean) ?? '');
      for (const [index, text] of withoutCommand(shown).entries())
        this.addLine(text, index === 0 ? shown : '');
    }
  }

  /** The chosen lines in order, with a mark for each gap. */
  toString(): string {
    const chosen = new Set<Line>();
    for (const line of this.kinds.flatMap(({ lines }) => [...lines])) {
      if (chosen.size < ERROR_LINES) chosen.add(line);
    }
    const tail = chosen.size > 0 && this.count > WHOLE_LINES ? this.recent.slice(-TAIL_LINES) : this.recent;
    return [...new Set([...chosen, ...tail])]
      .sort((a, b) => a.number - b.number)
      .flatMap(({ number, text }, index, lines) =>
        number > (lines[index - 1]?.number ?? 0) + 1 ? [GAP, text] : text,
      )
      .join('\n');
  }

  /** @param written the line as the task wrote it, in which an annotation is still a command */
  private addLine(text: string, written: string): void {
    // Masked before the cut, which could otherwise leave half of a secret.
    const kept = text.length > LINE_LENGTH ? cutAtSpace(this.masks.apply(text), LINE_LENGTH) : text;
    const line = { number: ++this.count, text: kept };
    const start = written.slice(0, LINE_LENGTH);
    const passed = PASSED.test(start);
    if (/^\S/.test(text)) this.heading = passed ? undefined : line;

    for (const kind of this.kinds) {
      if (passed || kind.lines.size >= ERROR_LINES) kind.linesAfter = 0;
      else if (kind.pattern.test(start)) {
        const before = this.recent.slice(-LINES_BEFORE);
        const edge = before.findLastIndex((other) => other.text.trim() === '' || PASSED.test(other.text));
        for (const context of [this.heading ?? line, ...before.slice(edge + 1), line])
          kind.lines.add(context);
        kind.linesAfter = LINES_AFTER;
      } else if (kind.linesAfter > 0) {
        kind.lines.add(line);
        if (text.trim() !== '') kind.linesAfter--;
      }
    }
    if (this.recent.push(line) > WHOLE_LINES) this.recent.shift();
  }
}

/** Where the paragraph of the first failed test or compiler error starts. Errors before it were mostly only logged. */
export function startOfCause(excerpt: string): number {
  const lines = excerpt.split('\n');
  const first = lines.findIndex((line) => FAILURE.test(line));
  const edge = lines.findLastIndex((line, index) => index < first && (line === GAP || line.trim() === ''));
  return lines.slice(0, edge + 1).join('\n').length;
}

function startOfLastLines(text: string, count: number): number {
  let end = text.length;
  for (let found = 0; found < count && end > 0; found++) end = text.lastIndexOf('\n', end - 1);
  return end > 0 ? end + 1 : 0;
}

/** A line as plain text: an annotation keeps its place and message, and other workflow commands are dropped. */
function withoutCommand(line: string): string[] {
  const command = mayHoldCommand(line) ? parseCommand(line) : undefined;
  if (!command) return [line];
  const { name, data, properties } = command;
  if (name === 'group') return [`▸ ${data}`];
  if (!['error', 'warning', 'notice'].includes(name)) return [];
  const place = [properties.file, properties.line].filter(Boolean).join(':');
  return [name, place, properties.title, data.trimEnd()].filter(Boolean).join(': ').split(/\r?\n/);
}
