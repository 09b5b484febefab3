// The processes that started after us, from Linux's /proc. Elsewhere the table is empty.
import fs from 'node:fs';
import { groupBy } from '../report/lists';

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

/** What makes a process part of a tree, besides descending from another part. */
export interface Tree {
  readonly groups: readonly number[];
  /** `NAME=value` entries of its environment, which find it even after it has left its group and its parent. */
  readonly marks?: readonly string[];
}

export const HAS_PROCESS_TABLE = process.platform === 'linux' && fs.existsSync('/proc/self/stat');

const MS_PER_TICK = 10;
const MIN_PID_CIRCLE_S = 0.5;
const buffer = Buffer.allocUnsafe(4096);

/** Empty for a process that has gone, or that is not ours to read. */
function readProc(pid: number | '.', name: string): string {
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
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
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

/** Ids are given out in a circle. Until it can have come round, a newer process has an id between ours and the latest. */
function candidates(): number[] {
  const pids = fs
    .readdirSync('/proc')
    .map(Number)
    .filter((pid) => pid > 0);
  const latest = process.uptime() < MIN_PID_CIRCLE_S ? Number(readProc('.', 'loadavg').split(' ')[4]) : 0;
  return latest > process.pid ? pids.filter((pid) => pid > process.pid) : pids;
}

export class ProcessTable {
  private readonly byPid = new Map<number, ProcessInfo>();
  private readonly byParent = new Map<number, ProcessInfo[]>();
  private readonly byGroup = new Map<number, ProcessInfo[]>();
  private environments?: readonly (readonly [ProcessInfo, string])[];

  constructor(ignored: readonly number[] = []) {
    const since = HAS_PROCESS_TABLE ? readInfo(process.pid)?.startTicks : undefined;
    if (since === undefined) return;
    for (const pid of candidates()) {
      const info = pid === process.pid || ignored.includes(pid) ? undefined : readInfo(pid);
      if (!info || info.startTicks < since) continue;
      this.byPid.set(pid, info);
    }
    this.byParent = groupBy(this.byPid.values(), ({ parent }) => parent);
    this.byGroup = groupBy(this.byPid.values(), ({ group }) => group);
  }

  /** @param earlier members from an older table, which may have lost every other link to the tree since */
  members({ groups, marks }: Tree, earlier: readonly ProcessInfo[] = []): ProcessInfo[] {
    const found = new Set([
      ...groups.flatMap((group) => this.byGroup.get(group) ?? []),
      ...(marks ? this.marked(marks) : []),
      ...earlier.flatMap(({ pid, startTicks }) => {
        const info = this.byPid.get(pid);
        return info?.startTicks === startTicks ? info : [];
      }),
    ]);
    for (const { pid } of found) for (const child of this.byParent.get(pid) ?? []) found.add(child);
    return [...found];
  }

  private marked(marks: readonly string[]): ProcessInfo[] {
    this.environments ??= [...this.byPid.values()].map(
      (info) => [info, `\0${readProc(info.pid, 'environ')}`] as const,
    );
    const entries = marks.map((mark) => `\0${Buffer.from(mark).toString('latin1')}\0`);
    return this.environments
      .filter(([, text]) => entries.every((entry) => text.includes(entry)))
      .map(([info]) => info);
  }
}
