// Writes dagrun's own lines, formatted for the runner, a terminal or a file.
import { styleText } from 'node:util';
import type { Variables } from '../system/variables';
import { disarm, formatCommand, type WorkflowCommand } from './commands';
import { Masks } from './masks';
import { Sink } from './sink';

export type Style = 'red' | 'green' | 'yellow' | 'cyan' | 'dim' | 'bold';
type Severity = 'error' | 'warning' | 'notice';

const SEVERITY_STYLES: Readonly<Record<Severity, Style>> = {
  error: 'red',
  warning: 'yellow',
  notice: 'cyan',
};

export class Log {
  readonly sink: Sink;
  readonly masks: Masks;
  /** Whether a runner reads our output. */
  readonly github: boolean;
  /** Whether a person watches it on a screen that we can redraw. */
  readonly terminal: boolean;
  private readonly colour: boolean;

  constructor(
    readonly stream: NodeJS.WriteStream,
    env: Variables,
  ) {
    this.sink = new Sink(stream);
    this.github = env.GITHUB_ACTIONS === 'true';
    this.terminal = stream.isTTY && !this.github && env.TERM !== 'dumb';
    this.colour = env.FORCE_COLOR ? env.FORCE_COLOR !== '0' : this.terminal && !env.NO_COLOR;
    this.masks = this.github
      ? new Masks((secret) => this.sink.lineAtOnce(formatCommand('add-mask', secret)), workflowValues(env))
      : new Masks(() => undefined);
  }

  paint(style: Style | undefined, text: string): string {
    return this.colour && style ? styleText(style, text, { validateStream: false }) : text;
  }

  /** Text that holds no secret that we know of, and no command. */
  safe(text: string): string {
    const masked = this.masks.apply(text);
    return this.github ? disarm(masked) : masked;
  }

  line(text: string, style?: Style): void {
    this.sink.line(() => this.paint(style, this.safe(text)));
  }

  /** On GitHub it folds what follows, until `endGroup`. */
  startGroup(title: string, style?: Style): void {
    if (this.github) this.sink.line(() => formatCommand('group', this.masks.apply(title)));
    else this.line(title, style);
  }

  endGroup(): void {
    if (this.github) this.sink.line(() => formatCommand('endgroup', ''));
  }

  annotate(severity: Severity, message: string, properties: WorkflowCommand['properties'] = {}): void {
    this.sink.line(() => this.annotation(severity, message, properties));
  }

  annotation(severity: Severity, message: string, properties: WorkflowCommand['properties']): string {
    const text = this.masks.apply(message);
    const masked = this.masks.applyTo(properties);
    if (this.github) return formatCommand(severity, text, masked);
    const place = [masked.file, masked.line, masked.col].filter(Boolean).join(':');
    const parts = [this.paint(SEVERITY_STYLES[severity], severity), place, masked.title, text];
    return parts.filter(Boolean).join(': ');
  }
}

/** A workflow's secrets come in through `env`, among its other variables. */
function workflowValues(env: Variables): string[] {
  return Object.entries(env).flatMap(([name, value]) => (/^(GITHUB|RUNNER|INPUT)_/.test(name) ? [] : value));
}
