/** What a task usually takes, smoothed over runs. */
export interface Timing {
  readonly durationMs: number;
  /** How far single runs stray from `durationMs`. */
  readonly spreadMs: number;
  readonly runs: number;
  /** The cores it keeps busy, on average: near 0 for a task that mostly waits. */
  readonly cores?: number;
  readonly peakMemoryBytes?: number;
}

export type Timings = ReadonlyMap<string, Timing>;
