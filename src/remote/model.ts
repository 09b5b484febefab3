/**
 * The GitHub Actions cache, as a store of single files under immutable keys. No call throws or waits without
 * bound. After the first sign of trouble it warns once, and every later call is a quick miss.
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
  /** Differs for every run, attempt and step. Safe in a key. */
  readonly run: string;
  /** Writes the newest entry whose key starts with `prefix` to `file`, and gives its key; undefined is a miss. */
  download(prefix: string, file: string): Promise<string | undefined>;
  /** Whether `file` is now stored under `key`. */
  upload(key: string, file: string): Promise<boolean>;
  /** Gives up on whatever is still under way. */
  close(): void;
}
