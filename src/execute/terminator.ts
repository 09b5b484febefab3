// Stops process trees: SIGTERM first, and SIGKILL for whatever is still there after a grace period.
import { uptimeMs } from '../system/clock';
import { findGitBashProcesses, killTree, WINDOWS } from '../system/windows';
import { type ProcessInfo, ProcessTable, type ProcessTree, sendSignal } from './process-table';

const GRACE_MS = 3000;
/** A process that outlives SIGKILL by this long is stuck in the kernel, or is not ours to signal. */
const GIVE_UP_MS = 500;
const MAX_POLL_MS = 50;

interface StopRequest {
  readonly tree: ProcessTree;
  killAtMs: number;
  /** As of the last poll. */
  members?: readonly ProcessInfo[];
  resolve(): void;
}

export class Terminator {
  /** Windows only: a Git Bash that some task has used, which can list the processes that `taskkill` would miss. */
  gitBash?: string;
  private readonly requests = new Set<StopRequest>();
  private graceful = true;
  private timer?: NodeJS.Timeout;

  /** Settles once the tree is gone. */
  async stop(tree: ProcessTree): Promise<void> {
    if (WINDOWS) {
      const hidden = this.gitBash && tree.marks ? await findGitBashProcesses(this.gitBash, tree.marks) : [];
      await Promise.all([...tree.groups, ...hidden].map(killTree));
      return;
    }
    await new Promise<void>((resolve) => {
      this.requests.add({ tree, killAtMs: uptimeMs() + GRACE_MS, resolve });
      // Through a timer, so that trees which are stopped together share one reading of the process table.
      this.pollIn(0);
    });
  }

  /** From now on SIGKILL is sent at once, also to the trees that are being stopped already. */
  endGracePeriods(): void {
    this.graceful = false;
  }

  private pollIn(ms: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      const table = new ProcessTable();
      for (const request of this.requests) this.poll(request, table);
      if (this.requests.size > 0) this.pollIn(Math.min(MAX_POLL_MS, ms * 2 + 2));
    }, ms);
  }

  private poll(request: StopRequest, table: ProcessTable): void {
    const nowMs = uptimeMs();
    if (!this.graceful) request.killAtMs = Math.min(request.killAtMs, nowMs);
    const isFirstPoll = !request.members;
    const members = (request.members = table.members(request.tree, request.members));
    const { groups } = request.tree;
    const outsideGroups = members.filter(({ group }) => !groups.includes(group)).map(({ pid }) => pid);
    const ids = [...groups.map((group) => -group), ...outsideGroups];

    // The table is better than a signal, which counts zombies as alive.
    const alive = table.available ? members.length > 0 : ids.some((id) => sendSignal(id, 0));
    if (!alive || nowMs > request.killAtMs + GIVE_UP_MS) {
      this.requests.delete(request);
      request.resolve();
    } else if (nowMs >= request.killAtMs) {
      for (const id of ids) sendSignal(id, 'SIGKILL');
    } else if (isFirstPoll) {
      // Only once, so that the commands of a clean-up trap can finish.
      for (const id of ids) sendSignal(id, 'SIGTERM');
    }
  }
}
