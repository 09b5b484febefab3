// The processes that started after dagrun, from Linux's /proc. On other systems the table is empty.
import fs from 'node:fs';
import { groupBy } from '../system/lists';

export interface ProcessInfo {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  /** Tells a process from a later one that got the same pid. */
  readonly startTicks: number;
  readonly ownCpuMs: number;
  /** The CPU time of the children that it has waited for. */
  readonly childrenCpuMs: number;
}

/** Selects processes, and with them all their descendants. */
export interface ProcessTree {
  readonly groups: readonly number[];
  /** `NAME=value` entries. A process with all of them in its environment counts, even if it has left its group. */
  readonly marks?: readonly string[];
}

const MS_PER_TICK = 10;

/** Empty if the process has gone, or is not ours to read. */
export function readProc(pid: number, name: string): string {
  try {
    return process.platform === 'linux' ? fs.readFileSync(`/proc/${pid}/${name}`, 'utf8') : '';
  } catch {
    return '';
  }
}

/** A number from the process's `status` file, or 0. */
export function readStatus(pid: number, field: 'RssAnon' | 'TracerPid'): number {
  return Number(new RegExp(`^${field}:\\s*(\\d+)`, 'm').exec(readProc(pid, 'status'))?.[1] ?? 0);
}

/** Undefined if the process has ended, even if it is still a zombie. */
export function readProcessInfo(pid: number): ProcessInfo | undefined {
  const stat = readProc(pid, 'stat');
  // The program's name, in brackets, may hold spaces and brackets. The field numbers are those of proc(5).
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ', 20);
  const field = (number: number): number => Number(fields[number - 3]);
  const threads = field(20);
  if (stat === '' || (fields[0] === 'Z' && threads <= 1)) return undefined;
  return {
    pid,
    parent: field(4),
    group: field(5),
    startTicks: field(22),
    ownCpuMs: (field(14) + field(15)) * MS_PER_TICK,
    childrenCpuMs: (field(16) + field(17)) * MS_PER_TICK,
  };
}

/** Returns whether any process got the signal. A negative id means a process group. */
export function sendSignal(id: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(id, signal);
  } catch {
    return false;
  }
}

export function isGroupAlive(group: number): boolean {
  if (!sendSignal(-group, 0)) return false;
  // A signal also reaches zombies, which a container without an init process never collects.
  const table = new ProcessTable();
  return !table.available || table.members({ groups: [group] }).length > 0;
}

export class ProcessTable {
  /** False without /proc, or if no file descriptor is left to read it with. */
  readonly available: boolean;
  private readonly processes: readonly ProcessInfo[];
  private readonly byParent: ReadonlyMap<number, ProcessInfo[]>;
  private readonly byGroup: ReadonlyMap<number, ProcessInfo[]>;
  private environments?: readonly { info: ProcessInfo; text: string }[];

  constructor() {
    const self = readProcessInfo(process.pid);
    this.available = self !== undefined;
    this.processes = !self
      ? []
      : fs
          .readdirSync('/proc')
          .flatMap((name) => (/^\d+$/.test(name) && readProcessInfo(Number(name))) || [])
          .filter(({ pid, startTicks }) => pid !== self.pid && startTicks >= self.startTicks);
    this.byParent = groupBy(this.processes, ({ parent }) => parent);
    this.byGroup = groupBy(this.processes, ({ group }) => group);
  }

  /** @param earlier members from an older table, which still count if they have since lost their parent */
  members({ groups, marks }: ProcessTree, earlier: readonly ProcessInfo[] = []): ProcessInfo[] {
    const startTicksOf = new Map(earlier.map(({ pid, startTicks }) => [pid, startTicks]));
    const found = new Set([
      ...groups.flatMap((group) => this.byGroup.get(group) ?? []),
      ...(marks ? this.marked(marks) : []),
      ...this.processes.filter(({ pid, startTicks }) => startTicksOf.get(pid) === startTicks),
    ]);
    for (const { pid } of found) for (const child of this.byParent.get(pid) ?? []) found.add(child);
    return [...found];
  }

  private marked(marks: readonly string[]): ProcessInfo[] {
    return (this.environments ??= this.readEnvironments())
      .filter(({ text }) => marks.every((mark) => text.includes(`\0${mark}\0`)))
      .map(({ info }) => info);
  }

  /**
   * A tracer has its task's variables, but must not be stopped with it: the processes that it traces cannot work
   * without it. It exits by itself after the last of them.
   */
  private readEnvironments(): { info: ProcessInfo; text: string }[] {
    const tracers = new Set(this.processes.map(({ pid }) => readStatus(pid, 'TracerPid')));
    return this.processes
      .filter(({ pid }) => !tracers.has(pid))
      .map((info) => ({ info, text: `\0${readProc(info.pid, 'environ')}` }));
  }
}
