// The processes that started after some moment, found without reading the others. Linux gives out ids in a circle,
// so until it can have come round, theirs lie between the latest id of that moment and the latest now.
import fs from 'node:fs';
import { uptimeMs } from '../clock';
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
  readonly atMs: number;
}

let counter: { readonly fd: number; readonly circleMs: number } | undefined;
const digits = Buffer.allocUnsafe(16);

function now(): Moment {
  if (!HAS_PID_COUNTER) return { latest: 0, atMs: Infinity };
  counter ??= {
    fd: fs.openSync(COUNTER, 'r'),
    circleMs: Number(readProc('sys', 'kernel/pid_max')) / MAX_PIDS_PER_MS,
  };
  const length = fs.readSync(counter.fd, digits, 0, digits.length, 0);
  return { latest: Number(digits.toString('latin1', 0, length)), atMs: uptimeMs() };
}

/** How many ids went out between two moments. Undefined if the circle may have closed. */
function countBetween(from: Moment, to: Moment): number | undefined {
  const sure = to.latest >= from.latest && to.atMs - from.atMs < (counter?.circleMs ?? 0);
  return sure ? to.latest - from.latest : undefined;
}

/** The processes that may have started after `from`, by default after us. */
export function listNewcomers(from: Moment = { latest: process.pid, atMs: 0 }): number[] {
  const pids = fs.readdirSync('/proc').map(Number);
  const above = countBetween(from, now()) === undefined ? 0 : from.latest;
  return pids.filter((pid) => pid > above);
}

function mayBeIn(group: number, pid: number): boolean {
  if (!fs.existsSync(`/proc/${pid}`)) return false;
  const info = readInfo(pid);
  // It has just ended, unless nothing can be read for want of a file descriptor.
  return info ? info.group === group : !readInfo(group);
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
      const count = countBetween(from, this.checked) ?? Infinity;
      if (count === 0) return false;
      const pids =
        count > FEW
          ? listNewcomers(from)
          : Array.from({ length: count }, (_, index) => from.latest + 1 + index);
      if (pids.some((pid) => pid !== leader && mayBeIn(leader, pid))) return true;
    }
    return true;
  }
}
