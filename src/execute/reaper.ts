// Stops process trees: SIGTERM first, and SIGKILL for whatever is still there after a grace period.
import { uptimeMs } from '../system/clock';
import type { ProcessInfo } from './proc';
import { ProcessTable, type Tree } from './process-table';
import { killTree, WINDOWS } from '../system/windows';

const GRACE_MS = 3000;
/** A process that SIGKILL cannot end is stuck in the kernel, or is not ours to signal. */
const GIVE_UP_MS = 500;
const MAX_POLL_MS = 50;

interface Victim {
  readonly tree: Tree;
  killAt: number;
  members?: readonly ProcessInfo[];
  gone(): void;
}

/** Whether anything got the signal. A negative id is a process group. */
export function signal(id: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(id, name);
  } catch {
    return false;
  }
}

export class Reaper {
  private readonly victims = new Set<Victim>();
  private latestKillAt = Infinity;
  private timer?: NodeJS.Timeout;

  /** Settles once the tree is gone. */
  async stop(tree: Tree): Promise<void> {
    if (WINDOWS) await Promise.all(tree.groups.map(killTree));
    else {
      await new Promise<void>((gone) => {
        this.victims.add({ tree, killAt: uptimeMs() + GRACE_MS, gone });
        // Not at once: the trees that are stopped together share one reading of the process table.
        this.pollIn(0);
      });
    }
  }

  /** From now on, nothing gets a grace period. */
  hurry(): void {
    this.latestKillAt = uptimeMs();
  }

  private pollIn(ms: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      const table = new ProcessTable();
      for (const victim of this.victims) this.pursue(victim, table);
      if (this.victims.size > 0) this.pollIn(Math.min(MAX_POLL_MS, ms * 2 + 2));
    }, ms);
  }

  private pursue(victim: Victim, table: ProcessTable): void {
    const now = uptimeMs();
    const { groups } = victim.tree;
    const first = !victim.members;
    if (victim.killAt > now && this.latestKillAt <= now) victim.killAt = now;
    victim.members = table.members(victim.tree, victim.members);
    const strays = table
      .withoutTracers(victim.members)
      .filter(({ group }) => !groups.includes(group))
      .map(({ pid }) => pid);
    const ids = [...groups.map((group) => -group), ...strays];

    // The table knows better than a signal, which counts zombies as alive.
    const alive = table.known ? victim.members.length > 0 : ids.some((id) => signal(id, 0));
    if (!alive || now > victim.killAt + GIVE_UP_MS) {
      this.victims.delete(victim);
      victim.gone();
    } else if (now >= victim.killAt) for (const id of ids) signal(id, 'SIGKILL');
    // Only once, so that the commands of a clean-up trap are left to finish.
    else if (first) for (const id of ids) signal(id, 'SIGTERM');
  }
}
