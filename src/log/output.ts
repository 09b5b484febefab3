// One task's output on its way in: cut into whole lines, searched for new secrets, and spooled.
import { StringDecoder } from 'node:string_decoder';
import { CANDIDATE_LINE, disarm, formatCommand, mayHoldCommand, parseCommand } from './commands';
import { Excerpt } from './excerpt';
import type { Masks } from './masks';
import type { Piece, Spool } from './spool';

/** A longer line moves on in parts, so that memory stays flat. */
const MAX_OPEN_LINE = 256 * 1024;
/** Standard output and error share a pipe, so an unfinished line on one can precede a command on the other. */
const MASK_IN_MID_LINE = /::add-mask::[^\r\n]{6,}/gi;
const LOST = '\n[some output was lost here, because the disk is full]\n';

export interface Intake {
  readonly masks: Masks;
  readonly spool: Spool;
  /** New pieces can be taken. */
  arrived(): void;
  /** The deprecated `::set-output`. */
  setOutput(name: string, value: string): void;
}

/** One source of a task's output. Each has its own, so that the lines of concurrent batches stay whole. */
export interface Inlet {
  readonly write: (bytes: Buffer) => void;
  /** Finishes the open line. A background process may still write afterwards. */
  flush(): void;
}

export class TaskOutput {
  private pieces: Piece[] = [];
  private excerpt: Excerpt;
  private losing = false;

  constructor(private readonly intake: Intake) {
    this.excerpt = new Excerpt(intake.masks);
  }

  get pending(): boolean {
    return this.pieces.length > 0;
  }

  inlet(): Inlet {
    const decoder = new StringDecoder();
    const obey = this.obeyer();
    let open = '';
    let cut = false;
    const write = (bytes: Buffer): void => {
      const text = decoder.write(bytes);
      // A CR at the very end may be half of a CRLF.
      const end = Math.max(text.lastIndexOf('\n'), text.slice(0, -1).lastIndexOf('\r')) + 1;
      if (end > 0) {
        this.accept(obey(open + text.slice(0, end)), cut);
        open = '';
        cut = false;
      }
      open += text.slice(end);
      if (open.length < MAX_OPEN_LINE + this.intake.masks.longest) return;
      const [part, rest] = cutLongLine(open, this.intake.masks);
      this.accept(obey(part), cut);
      open = rest;
      cut = true;
    };
    const flush = (): void => {
      const rest = open + decoder.end();
      if (rest !== '' || cut) this.accept(obey(`${rest}\n`), cut);
      open = '';
      cut = false;
    };
    return { write, flush };
  }

  /** A line of our own, in its place among the task's. */
  note(line: string): void {
    this.hold(`${line}\n`);
  }

  take(): Piece[] {
    const { pieces } = this;
    this.pieces = [];
    return pieces;
  }

  /** The lines that would explain a failure, not yet masked. The next excerpt starts from here. */
  takeExcerpt(): string {
    const text = this.excerpt.toString();
    this.excerpt = new Excerpt(this.intake.masks);
    return text;
  }

  /** @param continued the text starts inside a very long line, and so perhaps inside a secret */
  private accept(text: string, continued: boolean): void {
    const lines = continued ? text.replace(/^[^\n]*\n?/, '') : text;
    if (lines !== '') this.excerpt.add(lines);
    this.hold(text);
  }

  /**
   * Carries out the commands that cannot wait until the lines are printed, and gives the lines back. Those that
   * `::stop-commands::` covers come back disarmed, so that nothing further on has to know of it.
   */
  private obeyer(): (lines: string) => string {
    let resume: string | undefined;
    const obeyLine = (line: string): string => {
      if (resume !== undefined) {
        if (!line.trimStart().toLowerCase().startsWith(resume)) return disarm(line);
        resume = undefined;
        return formatCommand('stop-commands', '');
      }
      const command = parseCommand(line);
      const name = command?.properties.name;
      if (command?.name === 'stop-commands') resume = `::${command.data.toLowerCase()}::`;
      else if (command?.name === 'set-output' && name !== undefined)
        this.intake.setOutput(name, command.data);
      return line;
    };
    return (lines) => {
      if (!mayHoldCommand(lines)) return lines;
      learnSecrets(lines, this.intake.masks);
      if (resume === undefined && !/stop-commands|set-output/i.test(lines)) return lines;
      const parts = lines.split(CANDIDATE_LINE);
      return parts.map((part, index) => (index % 2 === 1 ? obeyLine(part) : part)).join('');
    };
  }

  private hold(text: string): void {
    const piece = this.intake.spool.hold(text);
    if (piece !== undefined) this.pieces.push(piece);
    else if (!this.losing) this.pieces.push(LOST);
    this.losing = piece === undefined;
    this.intake.arrived();
  }
}

/** Even where commands are stopped: one mask too many does less harm than one too few. */
export function learnSecrets(lines: string, masks: Masks): void {
  if (!/add-mask/i.test(lines)) return;
  const candidates = lines.split(CANDIDATE_LINE).filter((_, index) => index % 2 === 1);
  for (const line of [...candidates, ...(lines.match(MASK_IN_MID_LINE) ?? [])]) {
    const command = parseCommand(line);
    if (command?.name === 'add-mask') masks.add(command.data);
  }
}

/** The start of a very long line, which can move on, and an end that may hold the start of a secret. */
function cutLongLine(line: string, masks: Masks): [part: string, rest: string] {
  const text = masks.apply(line);
  // Never inside `##[`, a run of colons or a surrogate pair.
  let end = Math.max(0, text.length - masks.longest - 64);
  for (let step = 0; step < 32 && /[#[:\udc00-\udfff]/.test(text.charAt(end)); step++) end++;
  return [text.slice(0, end), text.slice(end)];
}
