// @actions/cache reports a failure as a miss, and tells what really happened only in what it prints.
import { outage, type Direction, type Trouble } from './protocol';

/** Besides warnings and errors: a refused reservation gives its cause in a debug line, and a failed save in a plain one. */
const ERROR_LINE =
  /^(?:::(?:warning|error)::|::debug::(?=Failed to reserve cache: )|(?=Failed to save: ))(.*)/;
const SECOND_FAILURE = /\bAttempt 2 of \d+ failed with error: (.*?)(?:\. Retrying.*)?$/;
const TAKEN = /already exist|\(409\)|Response was not ok/i;
const REFUSED = /cache (read|write) denied:|storage quota|data cap|\(403\)|with 403/i;
const DAMAGED = /^Failed to restore: .* failed with error: The process /;
const PREAMBLE =
  /^(?:(?:Failed to [\w ]+|Error|Received non-retryable error|Unable to reserve .* details): )+/;

export function errorIn(line: string): string | undefined {
  return ERROR_LINE.exec(line)?.[1];
}

/** The library would go on retrying for half a minute. One retry gets over a blip, and is enough. */
export function outageIn(line: string): Trouble | undefined {
  const cause = SECOND_FAILURE.exec(line)?.[1];
  return cause === undefined ? undefined : outage(causeIn(cause));
}

/** What a call's first error message means. The later ones only repeat it, less exactly. */
export function diagnose(direction: Direction, message: string): Trouble | 'taken' {
  if (direction === 'upload' && TAKEN.test(message)) return 'taken';
  // Uploads have to go on, or nothing would ever supersede the bad entry.
  if (DAMAGED.test(message)) return { cause: 'an entry could not be unpacked', stops: [] };
  const cause = causeIn(message);
  return REFUSED.test(message) ? { cause, stops: [direction] } : outage(cause);
}

/** Its first line, without the query of any address: that of a signed one is a credential. */
function causeIn(message: string): string {
  return message
    .replace(PREAMBLE, '')
    .replace(/%0[AD].*|\?\S+/g, '')
    .slice(0, 300);
}
