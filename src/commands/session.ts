// What a front end gives the engine, and what it gets back.
import type { Cancellation } from '../system/cancellation';
import type { Values } from '../execute/values';
import type { Variables } from '../system/variables';
import type { Timings } from '../report/timings';
import type { Log } from '../log/log';
import type { Remote } from '../github/cache/model';
import type { Report, Result } from '../report/model';
import type { Settings } from './settings';
import type { Matrix } from '../shard/matrix';

export const REFUSED_EXIT_CODE = 2;

export interface Publication {
  readonly result: Result;
  /** Renders it as Markdown. A large one takes time, so only a front end that wants it calls this. */
  readonly summary: () => string;
  readonly report?: Report;
  /** With a report: this run's own folder in the state folder. */
  readonly folder?: string;
  /** By task, in graph order. */
  readonly values?: ReadonlyMap<string, Values>;
  /** From `plan`. */
  readonly matrix?: Matrix;
}

export interface FrontEnd {
  readonly settings: Settings;
  /** What tasks may see. */
  readonly env: Variables;
  /** What a task sees only if its `env` asks for it. */
  readonly withheld?: Variables;
  /** What paths in the log are relative to. */
  readonly workspace: string;
  readonly stateDirectory: string;
  readonly temporaryFolder: string;
  readonly remote?: Remote;
  /** Called as soon as the result is known, ahead of anything that could be slow. */
  publish(publication: Publication): void;
  comment?(report: Report, baseline: () => Promise<Timings>, signal: AbortSignal): Promise<void>;
}

export interface Session extends FrontEnd, Cancellation {
  readonly log: Log;
}
