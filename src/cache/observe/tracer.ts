// The interface of a way to watch a task's processes.

/** A path as the process gave it, made absolute. It may hold `..` and pass through links. */
interface AtPath {
  readonly path: string;
  /** Whether a link at the end of the path is followed. */
  readonly follow: boolean;
}

/** One file system call. Calls that failed and changed nothing are a `look`. */
export type Access =
  /**
   * `read`: opened to read, or to change in place. `run`: executed, as is a script's interpreter. `stat`: asked for
   * its details. `probe`: asked only whether it is there, allowed, or a link. `list`: read a folder's entries.
   * `found` is false if nothing is at the path.
   */
  | (AtPath & {
      readonly op: 'look';
      readonly how: 'read' | 'run' | 'stat' | 'probe' | 'list';
      readonly found: boolean;
    })
  /**
   * `create`: made a file that was not there. `replace`: made one, or emptied the one that was there. `edit`: opened
   * one to append or to change in place, and made it if it was not there. `metadata`: set its mode, owner or times.
   */
  | (AtPath & { readonly op: 'write'; readonly how: 'create' | 'replace' | 'edit' | 'metadata' })
  | { readonly op: 'mkdir'; readonly path: string; readonly existed: boolean }
  | { readonly op: 'remove'; readonly path: string; readonly folder: boolean }
  | { readonly op: 'symlink'; readonly path: string; readonly target: string }
  | { readonly op: 'rename'; readonly from: string; readonly path: string };

/** Why the accesses may not be all that happened. Each `reason` completes "It could not be observed, because". */
export interface TraceProblem {
  /**
   * `disturbed`: the task may have behaved differently under the tracer, and will do so again. `crashed`: the tracer
   * did not start, or ended before the task, whose file calls then fail. `blind`: the task has files read in a way
   * that the tracer cannot see, and will do so again. `incomplete`: only this trace is of no use.
   */
  readonly kind: 'disturbed' | 'crashed' | 'blind' | 'incomplete';
  readonly reason: string;
}

/** The trace of one attempt, which may have several commands. */
export interface Trace {
  /** What to put before a command's program and arguments. */
  readonly prefix: readonly string[];
  /**
   * Once the attempt has ended: passes on its accesses in order, and gives the gravest problem, if any.
   * Nothing of the trace is kept afterwards.
   * @param gone how many of the commands are known to have no process left, not even a tracer
   */
  read(onAccess: (access: Access) => void, gone?: number): Promise<TraceProblem | undefined>;
  discard(): void;
}

/** `opens` is cheaper, and gives only what was opened, run, listed or renamed. */
export type Scope = 'all' | 'opens';

export interface Tracer {
  /** @param directory where the commands start */
  start(directory: string, scope: Scope): Trace;
}
