// From the lines that strace writes to whole calls.
import { isUtf8 } from 'node:buffer';
import type { TraceProblem } from '../tracer';

export interface Call {
  readonly pid: number;
  readonly name: string;
  /** As strace printed them. */
  readonly args: readonly string[];
  /** A number, with its path if it is a descriptor, or `?` if the process was killed during the call. */
  readonly result: string;
  /** Such as `ENOENT`. */
  readonly error: string | undefined;
  /** Whether another thread may have changed the working directory meanwhile. */
  readonly overlapped: boolean;
}

/** Thrown for a line from which the accesses cannot be told. The message is a problem's reason. */
export class UnreadableLine extends Error {
  constructor(reason = 'a line of its trace was not understood') {
    super(reason);
  }
}

const START =
  /^(\d+) +(?:([\w?]+)\(|<\.\.\. ([\w?]+) resumed>|\+\+\+ superseded by execve in pid (\d+) \+\+\+$)/;
const UNFINISHED = / <(?:unfinished|detached|pid changed to \d+) \.\.\.>$/;
/** A call whose thread was killed has no result, or one that is unavailable or makes no sense. */
const RESULT =
  /^ += (?:(?:-1|\?) (E\w+) \([^()]*\)|(\d+(?:<.*>(?:\(deleted\))?)?)|\?(?: <unavailable>)?|-1 \(errno \d+\))$/;
/** strace ends with a table of how many calls it saw. */
const SUMMARY = /^(?: +(\d+) total| +\w+ \w+|-+ -+|System call usage summary for (.*))$/;
/** Later calls depend on these, and can be printed before these return. */
const GOES_FIRST = /^(?:clone3?|v?fork|f?chdir)$/;
const ESCAPES: Readonly<Record<string, string>> = { n: '\n', t: '\t', r: '\r', v: '\v', f: '\f' };

/** A call's place in the order. It is empty until the call has returned. */
interface Slot {
  call?: Call;
}

export class LineParser {
  /** How many straces have written their last line. */
  ended = 0;
  /** The calls that strace counted, less those that were read. A disk that was full for a while leaves a gap. */
  lost = 0;
  private readonly unfinished = new Map<number, { name: string; text: string; slot?: Slot }>();
  private readonly superseded = new Set<number>();
  private readonly queue: Slot[] = [];

  constructor(
    private readonly onCall: (call: Call) => void,
    private readonly onProblem: (problem: TraceProblem) => void,
  ) {}

  take(line: string): void {
    this.guarded(() => this.parse(line));
    this.release();
  }

  /** Passes on what was held back for calls that never returned. */
  finish(): void {
    for (const pid of this.unfinished.keys()) this.guarded(() => this.resume(pid, ') = ?'));
    this.release();
  }

  private parse(line: string): void {
    const [start, id, name, resumed, thread] = START.exec(line) ?? [];
    if (start === undefined) return this.summarize(line);
    const pid = Number(id);
    const text = line.slice(start.length);
    if (resumed !== undefined) {
      if (this.superseded.delete(pid)) return this.afterThreadExec(text);
      if (this.unfinished.get(pid)?.name !== resumed) throw new UnreadableLine();
      return this.resume(pid, text);
    }
    if (this.unfinished.has(pid)) this.guarded(() => this.resume(pid, ') = ?'));
    if (name === undefined) {
      this.superseded.add(pid);
      return this.resume(Number(thread), ') = 0');
    }
    if (text.endsWith('...>') && UNFINISHED.test(text)) {
      const slot = GOES_FIRST.test(name) ? {} : undefined;
      if (slot) this.queue.push(slot);
      this.unfinished.set(pid, { name, text: text.replace(UNFINISHED, ''), slot });
    } else this.queue.push({ call: this.callOf(pid, name, text, this.queue.length > 0) });
  }

  private resume(pid: number, rest: string): void {
    const begun = this.unfinished.get(pid);
    if (!begun) throw new UnreadableLine();
    this.unfinished.delete(pid);
    const { name, text, slot = {} } = begun;
    if (!begun.slot) this.queue.push(slot);
    try {
      slot.call = this.callOf(pid, name, text + rest, true);
    } finally {
      if (!slot.call) this.queue.splice(this.queue.indexOf(slot), 1);
    }
  }

  /** After an `execve` by a thread other than the first, some versions of strace take the next call for its result. */
  private afterThreadExec(text: string): void {
    if (!text.endsWith('= 0'))
      this.onProblem({ kind: 'blind', reason: 'one of its threads replaced the program' });
  }

  private callOf(pid: number, name: string, text: string, overlapped: boolean): Call {
    const args: string[] = [];
    const [ending, error, value] = RESULT.exec(text.slice(splitArguments(text, args))) ?? [];
    if (ending === undefined) throw new UnreadableLine();
    // strace does not count a call that has no result at all.
    if (!ending.endsWith('?')) this.lost--;
    return { pid, name, args, result: value ?? (error ? '-1' : '?'), error, overlapped };
  }

  private summarize(line: string): void {
    const [row, total, mode] = SUMMARY.exec(line) ?? [];
    if (row === undefined) throw new UnreadableLine();
    if (mode !== undefined) this.onProblem({ kind: 'blind', reason: 'it ran a 32-bit program' });
    if (total === undefined) return;
    this.ended++;
    this.lost += Number(total);
  }

  private release(): void {
    if (!this.queue[0]?.call) return;
    const waiting = this.queue.findIndex(({ call }) => !call);
    for (const { call } of this.queue.splice(0, waiting < 0 ? Infinity : waiting))
      if (call) this.guarded(() => this.onCall(call));
  }

  private guarded(step: () => void): void {
    try {
      step();
    } catch (error) {
      if (!(error instanceof UnreadableLine)) throw error;
      this.onProblem({ kind: 'incomplete', reason: error.message });
    }
  }
}

/** What lies between two brackets or commas. A quoted string or a descriptor's `</path>` may hold either. */
const PLAIN = /(?:[^"<,()[\]{}]+|"[^"\\]*(?:\\.[^"\\]*)*"|<\/[^>]*>|<)*/y;

/** Adds the arguments to the list, and gives the position after their closing bracket. */
function splitArguments(text: string, args: string[]): number {
  for (let at = 0, start = 0, depth = 0; at < text.length; at++) {
    PLAIN.lastIndex = at;
    PLAIN.test(text);
    at = PLAIN.lastIndex;
    const mark = text[at];
    if (mark === '"') break;
    if (mark === '(' || mark === '[' || mark === '{') depth++;
    else if (depth > 0) depth -= mark === ',' ? 0 : 1;
    else if (mark === ',' || mark === ')') {
      args.push(text.slice(start, at));
      if (mark === ')') return at + 1;
      start = at + 2;
    }
  }
  throw new UnreadableLine();
}

function unescape(text: string): string {
  if (!text.includes('\\')) return text;
  const byte = (_: string, octal: string | undefined, letter: string): string =>
    octal === undefined ? (ESCAPES[letter] ?? letter) : String.fromCharCode(parseInt(octal, 8));
  const bytes = Buffer.from(text.replace(/\\(?:([0-7]{1,3})|(.))/g, byte), 'latin1');
  if (!isUtf8(bytes)) throw new UnreadableLine('it used a file whose name is not UTF-8');
  return bytes.toString();
}

/** The text of a `"quoted"` argument. strace prints an address instead if it may not read the process's memory. */
export function stringOf(arg = ''): string {
  if (!arg.startsWith('"') || !arg.endsWith('"')) throw new UnreadableLine();
  return unescape(arg.slice(1, -1));
}

/** The path of a descriptor such as `3</etc/hosts>`. A pipe or a socket has none. */
export function pathOf(descriptor = ''): string | undefined {
  const start = descriptor.indexOf('<') + 1;
  if (start === 0) throw new UnreadableLine();
  return descriptor[start] === '/' ? unescape(descriptor.slice(start, descriptor.indexOf('>'))) : undefined;
}

/** Before version 5.19, strace puts the mark inside the brackets. */
export function isDeleted(descriptor = ''): boolean {
  return descriptor.endsWith('>(deleted)') || descriptor.endsWith(' (deleted)>');
}
