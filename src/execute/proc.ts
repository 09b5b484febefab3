// One process, from Linux's /proc.
import fs from 'node:fs';

export interface ProcessInfo {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  /** With the pid, this tells a process from a later one that reuses it. */
  readonly startTicks: number;
  /** Its own, and that of the children it has waited for. */
  readonly cpuMs: number;
  readonly memoryBytes: number;
}

export const HAS_PROCESS_TABLE = process.platform === 'linux' && fs.existsSync('/proc/self/stat');

const MS_PER_TICK = 10;
const buffer = Buffer.allocUnsafe(4096);

/** Empty for a process that has gone, or that is not ours to read. */
export function readProc(pid: number | 'sys', name: string): string {
  let fd: number | undefined;
  try {
    fd = fs.openSync(`/proc/${pid}/${name}`, 'r');
    let text = '';
    for (let length = buffer.length; length === buffer.length; text += buffer.toString('latin1', 0, length)) {
      length = fs.readSync(fd, buffer);
    }
    return text;
  } catch {
    return '';
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}

export function readInfo(pid: number): ProcessInfo | undefined {
  const stat = readProc(pid, 'stat');
  // The name before it may hold anything. Field numbers are those of proc(5).
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ', 20);
  const field = (number: number): number => Number(fields[number - 3]);
  if (stat === '' || (fields[0] === 'Z' && field(20) <= 1)) return undefined;
  return {
    pid,
    parent: field(4),
    group: field(5),
    startTicks: field(22),
    cpuMs: (field(14) + field(15) + field(16) + field(17)) * MS_PER_TICK,
    get memoryBytes() {
      // Anonymous memory only: the programs and libraries that processes share would count many times over.
      return Number(/^RssAnon:\s*(\d+)/m.exec(readProc(pid, 'status'))?.[1] ?? 0) * 1024;
    },
  };
}
