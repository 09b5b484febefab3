// The processes that started after us, from Linux's /proc. Elsewhere the table is empty.
import { groupBy } from '../system/lists';
import { listNewcomers } from './newcomers';
import { HAS_PROCESS_TABLE, type ProcessInfo, readInfo, readProc } from './proc';

/** What makes a process part of a tree, besides descending from another part. */
export interface Tree {
  readonly groups: readonly number[];
  /** `NAME=value` entries of its environment, which find it even after it has left its group and its parent. */
  readonly marks?: readonly string[];
}

export class ProcessTable {
  /** False where there is no /proc, or no file descriptor is left to read it with. */
  readonly known: boolean;
  private readonly byPid = new Map<number, ProcessInfo>();
  private readonly byParent = new Map<number, ProcessInfo[]>();
  private readonly byGroup = new Map<number, ProcessInfo[]>();
  private environments?: readonly (readonly [ProcessInfo, string])[];

  constructor() {
    const since = HAS_PROCESS_TABLE ? readInfo(process.pid)?.startTicks : undefined;
    this.known = since !== undefined;
    if (since === undefined) return;
    for (const pid of listNewcomers()) {
      const info = pid === process.pid ? undefined : readInfo(pid);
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

  /** A traced process whose tracer dies can make no more system calls. A tracer exits by itself after the last. */
  withoutTracers(members: readonly ProcessInfo[]): ProcessInfo[] {
    const tracers = members.map(({ pid }) =>
      Number(/^TracerPid:\s*(\d+)/m.exec(readProc(pid, 'status'))?.[1]),
    );
    return members.filter(({ pid }) => !tracers.includes(pid));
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
