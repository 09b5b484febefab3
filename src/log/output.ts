// Receives one task's output: cuts it into whole lines, searches it for new secrets, and spools it.
import { StringDecoder } from 'node:string_decoder';
import { CANDIDATE_LINE, disarm, formatCommand, mayHoldCommand, parseCommand } from './commands';
import { Excerpt } from './excerpt';
import type { Masks } from './masks';
import type { SpooledText, Spool } from './spool';

/** A longer line is passed on in parts, so that memory stays flat. */
const MAX_OPEN_LINE = 256 * 1024;
/** Standard output and error share a pipe, so an unfinished line on one can precede a command on the other. */
const MASK_IN_MID_LINE = /::add-mask::[^\r\n]{6,}/gi;
const LOST = '\n[some output was lost here, because the disk is full]\n';

/** Each of a task's processes has its own writer, so that the lines of concurrent batches stay whole. */
export interface OutputWriter {
  readonly write: (bytes: Buffer) => void;
  /** Finishes the open line. A background process may still write afterwards. */
  flush(): void;
}

export class TaskOutput {
  /** What the task has set with the deprecated `::set-output`. */
  readonly outputs: [name: string, value: string][] = [];
  private readonly chunks: SpooledText[] = [];
  /** The `flush` of each writer that may have an open line. */
  private readonly unflushed = new Set<() => void>();
  private excerpt: Excerpt;
  private losing = false;

  /** @param onOutput called when there is new output to take */
  constructor(
    private readonly masks: Masks,
    private readonly spool: Spool,
    private readonly onOutput: () => void,
  ) {
    this.excerpt = new Excerpt(masks);
  }

  get pending(): boolean {
    return this.chunks.length > 0;
  }

  writer(): OutputWriter {
    const decoder = new StringDecoder();
    const runCommands = this.commandRunner();
    let open = '';
    let cut = false;
    const write = (bytes: Buffer): void => {
      this.unflushed.add(flush);
      const text = decoder.write(bytes);
      // A CR at the very end may be half of a CRLF.
      const end = Math.max(text.lastIndexOf('\n'), text.slice(0, -1).lastIndexOf('\r')) + 1;
      if (end > 0) {
        this.accept(runCommands(open + text.slice(0, end)), cut);
        open = '';
        cut = false;
      }
      open += text.slice(end);
      if (open.length < MAX_OPEN_LINE + this.masks.longest) return;
      const [part, rest] = cutLongLine(open, this.masks);
      this.accept(runCommands(part), cut);
      open = rest;
      cut = true;
    };
    const flush = (): void => {
      this.unflushed.delete(flush);
      const rest = open + decoder.end();
      if (rest !== '' || cut) this.accept(runCommands(`${rest}\n`), cut);
      open = '';
      cut = false;
    };
    return { write, flush };
  }

  /** Finishes the open lines of background processes. */
  flush(): void {
    for (const flush of this.unflushed) flush();
  }

  /** A line of our own, in its place among the task's. */
  note(line: string): void {
    this.hold(`${line}\n`);
  }

  take(): SpooledText[] {
    return this.chunks.splice(0);
  }

  /** The lines that would explain a failure, not yet masked. The next excerpt starts from here. */
  takeExcerpt(): string {
    const text = this.excerpt.toString();
    this.excerpt = new Excerpt(this.masks);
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
  private commandRunner(): (lines: string) => string {
    let resume: string | undefined;
    const runLine = (line: string): string => {
      if (resume !== undefined) {
        if (!line.trimStart().toLowerCase().startsWith(resume)) return disarm(line);
        resume = undefined;
        return formatCommand('stop-commands', '');
      }
      const command = parseCommand(line);
      const name = command?.properties.name;
      if (command?.name === 'stop-commands') resume = `::${command.data.toLowerCase()}::`;
      else if (command?.name === 'set-output' && name !== undefined) this.outputs.push([name, command.data]);
      return line;
    };
    return (lines) => {
      if (!mayHoldCommand(lines)) return lines;
      learnSecrets(lines, this.masks);
      if (resume === undefined && !/stop-commands|set-output/i.test(lines)) return lines;
      const parts = lines.split(CANDIDATE_LINE);
      return parts.map((part, index) => (index % 2 === 1 ? runLine(part) : part)).join('');
    };
  }

  private hold(text: string): void {
    const chunk = this.spool.hold(text);
    if (chunk !== undefined) this.chunks.push(chunk);
    else if (!this.losing) this.chunks.push(LOST);
    this.losing = chunk === undefined;
    this.onOutput();
  }
}

/** Also applies after `::stop-commands::`, since one mask too many does less harm than one too few. */
export function learnSecrets(lines: string, masks: Masks): void {
  if (!/add-mask/i.test(lines)) return;
  const candidates = lines.split(CANDIDATE_LINE).filter((_, index) => index % 2 === 1);
  for (const line of [...candidates, ...(lines.match(MASK_IN_MID_LINE) ?? [])]) {
    const command = parseCommand(line);
    if (command?.name === 'add-mask') masks.add(command.data);
  }
}

/** Splits a very long line into a part to pass on, and a rest that may hold the start of a secret. */
function cutLongLine(line: string, masks: Masks): [part: string, rest: string] {
  const text = masks.apply(line);
  // Never inside `##[`, a run of colons or a surrogate pair.
  let end = Math.max(0, text.length - masks.longest - 64);
  for (let step = 0; step < 32 && /[#[:\udc00-\udfff]/.test(text.charAt(end)); step++) end++;
  return [text.slice(0, end), text.slice(end)];
}
