// The processes that started after some moment, found without reading the others. Linux gives out ids in a circle,
// so until it can have come round, theirs lie between the latest id of that moment and the latest now.
import fs from 'node:fs';
import { uptimeMs } from '../system/clock';
import { HAS_PROCESS_TABLE, readInfo, readProc } from './proc';

const COUNTER = '/proc/sys/kernel/ns_last_pid';
export const HAS_PID_COUNTER = HAS_PROCESS_TABLE && fs.existsSync(COUNTER);

/** More ids than a machine with that `pid_max` gives out in a millisecond. */
const MAX_PIDS_PER_MS = 64;
/** Up to this many ids are tried one by one, which is quicker than listing /proc. */
const FEW = 64;
const MAX_LOOKS = 4;

interface Moment {
  readonly latest: number;
  /** Goes up whenever the circle may have closed: between any two readings that are far apart, too. */
  readonly lap: number;
}

const OUR_START: Moment = { latest: process.pid, lap: 0 };
let last = { ...OUR_START, atMs: 0 };
let counter: { readonly fd: number; readonly circleMs: number } | undefined;
const digits = Buffer.allocUnsafe(16);

function now(): Moment {
  if (!HAS_PID_COUNTER) return { latest: 0, lap: 1 };
  counter ??= {
    fd: fs.openSync(COUNTER, 'r'),
    circleMs: Number(readProc('sys', 'kernel/pid_max')) / MAX_PIDS_PER_MS,
  };
  const latest = Number(digits.toString('latin1', 0, fs.readSync(counter.fd, digits, 0, digits.length, 0)));
  const atMs = uptimeMs();
  const sameLap = latest >= last.latest && atMs - last.atMs < counter.circleMs;
  last = { latest, lap: sameLap ? last.lap : last.lap + 1, atMs };
  return last;
}

/** The processes that may have started after `from`. */
export function listNewcomers(from = OUR_START): number[] {
  const pids = fs.readdirSync('/proc').map(Number);
  const above = now().lap === from.lap ? from.latest : 0;
  return pids.filter((pid) => pid > above);
}

function mayBeIn(group: number, pids: readonly number[]): boolean {
  let stranger: number | undefined;
  return pids.some((pid) => {
    if (pid === group || !fs.existsSync(`/proc/${pid}`)) return false;
    // Threads take ids too, and most follow their process closely.
    if (stranger !== undefined && fs.existsSync(`/proc/${stranger}/task/${pid}`)) return false;
    const info = readInfo(pid);
    // It has just ended, unless nothing can be read for want of a file descriptor.
    if (!info) return !readInfo(group);
    stranger = pid;
    return info.group === group;
  });
}

/** Tells whether a process group has gained members. */
export class GroupWatch {
  private checked = now();

  /** Whether a process that started since the last call is still in the group. When in doubt, it is. */
  findsOthers(leader: number): boolean {
    // One that forks and ends while we look leaves a child that only the next look finds.
    for (let look = 0; look < MAX_LOOKS; look++) {
      const from = this.checked;
      this.checked = now();
      const count = this.checked.lap === from.lap ? this.checked.latest - from.latest : Infinity;
      if (count === 0) return false;
      const pids =
        count > FEW
          ? listNewcomers(from)
          : Array.from({ length: count }, (_, index) => from.latest + 1 + index);
      if (mayBeIn(leader, pids)) return true;
    }
    return true;
  }
}
