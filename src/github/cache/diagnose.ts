// @actions/cache reports a failure as a miss, and tells what really happened only in what it prints.
import { outage, type Direction, type Trouble } from './protocol';

/** A refused reservation has its cause only in a debug line, and a failed save is at times a plain one. */
const COMPLAINT =
  /^(?:::(?:warning|error)::|::debug::(?=Failed to reserve cache: )|(?=Failed to save: ))(.*)/;
const SECOND_FAILURE = /\bAttempt 2 of \d+ failed with error: (.*?)(?:\. Retrying.*)?$/;
const TAKEN = /already exist|\(409\)|Response was not ok/i;
const REFUSED = /cache (read|write) denied:|storage quota|data cap|\(403\)|with 403/i;
const DAMAGED = /^Failed to restore: .* failed with error: The process /;
const PREAMBLE =
  /^(?:(?:Failed to [\w ]+|Error|Received non-retryable error|Unable to reserve .* details): )+/;

export function complaintIn(line: string): string | undefined {
  return COMPLAINT.exec(line)?.[1];
}

/** The library would go on retrying for half a minute. One retry gets over a blip, and is enough. */
export function outageIn(line: string): Trouble | undefined {
  const cause = SECOND_FAILURE.exec(line)?.[1];
  return cause === undefined ? undefined : outage(causeIn(cause));
}

/** What a call's first complaint means. The later ones only repeat it, less exactly. */
export function diagnose(direction: Direction, complaint: string): Trouble | 'taken' {
  if (direction === 'upload' && TAKEN.test(complaint)) return 'taken';
  // Uploads have to go on, or nothing would ever supersede the bad entry.
  if (DAMAGED.test(complaint)) return { cause: 'an entry could not be unpacked', stops: [] };
  const cause = causeIn(complaint);
  return REFUSED.test(complaint) ? { cause, stops: [direction] } : outage(cause);
}

/** Its first line, without the query of any address: that of a signed one is a credential. */
function causeIn(complaint: string): string {
  return complaint
    .replace(PREAMBLE, '')
    .replace(/%0[AD].*|\?\S+/g, '')
    .slice(0, 300);
}
