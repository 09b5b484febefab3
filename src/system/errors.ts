/** Where a mistake stands in the graph's text. Lines and columns count from 1. */
export interface Position {
  /** Absent when the graph did not come from a file. */
  readonly file?: string;
  readonly line: number;
  readonly column: number;
  readonly length: number;
  /** The whole line, without its line end. */
  readonly text: string;
}

export interface Problem {
  readonly message: string;
  readonly at?: Position;
}

/** The user's graph or settings cannot work, and nothing has run. */
export class ConfigError extends Error {
  readonly problems: readonly Problem[];

  constructor(problems: string | readonly Problem[]) {
    const list = typeof problems === 'string' ? [{ message: problems }] : problems;
    super(list.map(({ message }) => message).join('\n'));
    this.problems = list;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Whether a call to the operating system failed, as opposed to a mistake in our own code. */
export function isSystemError(error: unknown): error is NodeJS.ErrnoException {
  return typeof error === 'object' && error !== null && 'syscall' in error;
}
