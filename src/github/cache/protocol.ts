// The messages between the Action and its transfer process.

export type Direction = 'download' | 'upload';

export interface Call {
  readonly id: number;
  readonly direction: Direction;
  /** For a download, a prefix. */
  readonly key: string;
  readonly file: string;
}

export interface Trouble {
  readonly cause: string;
  /** The directions that are not worth trying again in this run. */
  readonly stops: readonly Direction[];
}

export interface Answer {
  readonly id: number;
  /** The key that a download found, or that exists after an upload. */
  readonly key?: string;
  readonly trouble?: Trouble;
}

export function outage(cause: string): Trouble {
  return { cause, stops: ['download', 'upload'] };
}
