// Turns signals into deadlines. To cancel a step, the runner sends SIGINT and kills it ten seconds later.
import { setImmediate } from 'node:timers/promises';
import { uptimeMs } from './clock';
import { WINDOWS } from './windows';

export const CANCELLED_EXIT_CODE = 130;
/** The last is what the runner sends after Ctrl+C on Windows, and what Ctrl+\ sends elsewhere. */
const CANCEL_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', WINDOWS ? 'SIGBREAK' : 'SIGQUIT'] as const;

const ABANDON_AFTER_MS = 5000;
const EXIT_AFTER_MS = 6500;
/** One Ctrl+C can arrive twice, from the terminal and through a parent such as npm. */
const ECHO_MS = 500;

export interface Cancellation {
  /** Tasks are to stop, and clean-up tasks to run. */
  readonly cancel: AbortSignal;
  /** Whatever still runs is to be killed, to leave time for the report. A second signal skips ahead to this. */
  readonly abandon: AbortSignal;
}

/** Waits until Node has run the handlers of signals that have already arrived. */
export async function deliverSignals(): Promise<void> {
  // Node polls for signals once in each turn of its loop, and the first of these may still fall in the current turn.
  await setImmediate();
  await setImmediate();
}

export function watchSignals(): Cancellation {
  const cancel = new AbortController();
  const abandon = new AbortController();
  let firstAt = Infinity;
  const onSignal = (): void => {
    if (uptimeMs() - firstAt > ECHO_MS) abandon.abort();
    if (cancel.signal.aborted) return;
    firstAt = uptimeMs();
    setTimeout(() => abandon.abort(), ABANDON_AFTER_MS);
    // Nothing, not even a reader that has stalled, keeps us past this.
    setTimeout(() => process.exit(CANCELLED_EXIT_CODE), EXIT_AFTER_MS);
    cancel.abort();
  };
  for (const name of CANCEL_SIGNALS) process.on(name, onSignal);
  return { cancel: cancel.signal, abandon: abandon.signal };
}
