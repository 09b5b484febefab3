// Prepares a task's output for our log. Its workflow commands were written for a step of its own, in its own
// folder, so they are rewritten: they must neither break our groups nor fail our step.
import fs from 'node:fs';
import path from 'node:path';
import { slashed } from '../system/paths';
import {
  CANDIDATE_LINE,
  formatCommand,
  mayHoldCommand,
  parseCommand,
  type WorkflowCommand,
} from './commands';
import type { Log } from './log';

/** A line that starts as compilers name a place: `src/a.ts(3,1)` or `src/a.c:3`. */
const LOCATED_LINE = /^(?![\s/])([^\n\r:]{1,240}?\.\w+)(?=\(\d+,\d+\)|:\d+[:\s]|: line \d).*/gm;
const LINE_START = /(?<=^|\n|\r(?!\n))(?=[^])/g;

export interface TaskPaths {
  /** Absolute, as is `workspace`. */
  readonly directory: string;
  /** What paths in the log are relative to. */
  readonly workspace: string;
}

export class OutputFormatter {
  /** Put before each line of text. */
  prefix = '';
  private midLine = false;

  constructor(
    private readonly log: Log,
    private readonly paths: TaskPaths,
  ) {}

  /** @param text whole lines, or a part of a very long one */
  format(text: string, commandsOnly = false): string {
    const parts = mayHoldCommand(text) ? text.split(CANDIDATE_LINE) : [text];
    let formatted = '';
    let dropLineEnd = false;
    for (const [index, part] of parts.entries()) {
      const whole = index % 2 === 1 && !this.midLine && parts[index + 1] !== '';
      const command = whole ? this.command(part, commandsOnly) : undefined;
      const plain = dropLineEnd ? part.replace(/^(\r\n?|\n)/, '') : part;
      if (command !== undefined) formatted += command && `${command}\n`;
      else if (plain !== '') {
        if (!commandsOnly) formatted += this.text(plain);
        this.midLine = !/[\r\n]/.test(plain.slice(-1));
      }
      dropLineEnd = command !== undefined;
    }
    return formatted;
  }

  private text(text: string): string {
    const safe = this.log.safe(text);
    const matched = this.log.github && (this.prefix !== '' || this.paths.directory !== this.paths.workspace);
    if (this.prefix === '')
      return matched
        ? safe.replace(LOCATED_LINE, (line, file: string) => this.locate(line, file) ?? line)
        : safe;
    // A prefix would become part of the file's name for a problem matcher, so such lines go without.
    return safe
      .split(LINE_START)
      .map((line, index) => {
        if (index === 0 && this.midLine) return line;
        const [, file] = (matched ? line.matchAll(LOCATED_LINE).next().value : undefined) ?? [];
        return (file === undefined ? undefined : this.locate(line, file)) ?? this.prefix + line;
      })
      .join('');
  }

  /** The runner's problem matchers look for a file from the workspace, not from the task's folder. */
  private locate(line: string, file: string): string | undefined {
    return fs.existsSync(path.resolve(this.paths.directory, file))
      ? this.rebase(file) + line.slice(file.length)
      : undefined;
  }

  /** A tool that was made for the runner already gives its paths from the workspace. */
  private annotationPath(file: string): string {
    const { directory, workspace } = this.paths;
    const found = [directory, workspace].map((base) => path.resolve(base, file)).find(fs.existsSync);
    return this.rebase(found ?? file);
  }

  private rebase(file: string): string {
    const { directory, workspace } = this.paths;
    return slashed(path.relative(workspace, path.resolve(directory, file)));
  }

  /** The text that replaces a command's line, which may be empty. Undefined if the line is only text. */
  private command(line: string, commandsOnly: boolean): string | undefined {
    const command = parseCommand(line);
    if (command?.name === 'group')
      return commandsOnly ? '' : this.prefix + this.log.safe(`▸ ${command.data}`);
    return command && this.forward(command);
  }

  private forward({ name, data, properties }: WorkflowCommand): string | undefined {
    const { log } = this;
    switch (name) {
      case 'error':
      case 'warning':
      case 'notice': {
        const { file } = properties;
        const line = log.annotation(
          name,
          data,
          file === undefined ? properties : { ...properties, file: this.annotationPath(file) },
        );
        return log.github ? line : this.prefix + line;
      }
      case 'add-matcher':
      case 'remove-matcher': {
        const file = data && path.resolve(this.paths.directory, data);
        // The runner fails the whole step over a matcher file that it cannot read.
        if (file !== '' && !fs.existsSync(file)) return undefined;
        return log.github ? formatCommand(name, file, log.masks.applyTo(properties)) : '';
      }
      case 'debug':
        return log.github ? formatCommand(name, log.masks.apply(data)) : '';
      case 'stop-commands':
      case 'add-mask':
      case 'set-output':
      case 'endgroup':
      case 'echo':
        return '';
      default:
        return undefined;
    }
  }
}
