import { ConfigError, type Position, type Problem } from '../../system/errors';
import { LIMITS } from '../limits';

/** A range of the graph's text, by offsets. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** The graph's text, and the mistakes found in it so far. */
export class Source {
  readonly text: string;
  private readonly found = new Map<string, { at: Span | undefined; message: string }>();

  constructor(
    text: string,
    readonly file?: string,
  ) {
    this.text = text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  }

  /** A mistake in a template or a matrix is met many times, and reported once. */
  report(at: Span | undefined, message: string): void {
    const key = `${at?.start ?? ''} ${message}`;
    if (this.found.has(key)) return;
    if (this.found.size === LIMITS.problems) {
      throw new ConfigError([...this.problems(), { message: `Stopped after ${LIMITS.problems} mistakes.` }]);
    }
    this.found.set(key, { at, message });
  }

  /** Reports a mistake after which checking cannot go on. */
  abort(at: Span | undefined, message: string): never {
    this.report(at, message);
    throw new ConfigError(this.problems());
  }

  /** Throws an error from elsewhere, such as the workspace, together with the mistakes found so far. */
  rethrow(error: unknown): never {
    throw error instanceof ConfigError ? new ConfigError([...this.problems(), ...error.problems]) : error;
  }

  throwIfErrors(): void {
    if (this.found.size > 0) throw new ConfigError(this.problems());
  }

  slice({ start, end }: Span): string {
    return this.text.slice(start, end);
  }

  lineAround(offset: number): Span {
    const end = this.text.indexOf('\n', offset);
    return {
      start: offset === 0 ? 0 : this.text.lastIndexOf('\n', offset - 1) + 1,
      end: end === -1 ? this.text.length : end,
    };
  }

  lineNumber(offset: number): number {
    return this.text.slice(0, offset).split('\n').length;
  }

  private problems(): Problem[] {
    const offset = (at: Span | undefined): number => at?.start ?? this.text.length + 1;
    return [...this.found.values()]
      .sort((a, b) => offset(a.at) - offset(b.at))
      .map(({ at, message }) => (at ? { message, at: this.position(at) } : { message }));
  }

  private position({ start, end }: Span): Position {
    const line = this.lineAround(start);
    return {
      file: this.file,
      line: this.lineNumber(start),
      column: start - line.start + 1,
      length: Math.max(1, Math.min(end, line.end) - start),
      text: this.slice(line),
    };
  }
}
