/**
 * The GitHub Actions cache, as a store of single files under immutable keys. No call throws or waits without
 * bound. After the first sign of trouble it warns once, and every later call is a quick miss; a refusal to
 * write, or to read, stops only that. Calls may overlap. Keys are lower-case, without commas, and at most 512 long.
 */
export interface Remote {
  readonly readable: boolean;
  readonly writable: boolean;
  /**
   * Tells this ref's entries from those it inherits. A lookup stops at the first ref with a match, so keys
   * hold one of these tags: `own` first, then the pull request's base and the default branch, without repeats.
   */
  readonly refs: readonly [own: string, ...inherited: string[]];
  /** The same for every run of this workflow, job, matrix leg and title, and for no other. Safe in a key. */
  readonly job: string;
  /** The same for every job of this workflow. Safe in a key. */
  readonly workflow: string;
  /** The same for every step with this title. Safe in a key. */
  readonly title: string;
  /** Whether this job is a leg of the matrix that a plan gave. */
  readonly isShard: boolean;
  /** Differs for every run, attempt and step. Safe in a key. */
  readonly run: string;
  /** Writes the newest entry whose key starts with `prefix` to `file`, and gives its key; undefined is a miss. */
  download(prefix: string, file: string): Promise<string | undefined>;
  /** Whether `key` is now taken: by `file`, or by an earlier upload, which stays. */
  upload(key: string, file: string): Promise<boolean>;
  /** Gives up on whatever is still under way. */
  close(): void;
}
