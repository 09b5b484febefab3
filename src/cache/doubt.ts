// When in doubt the task runs, and nothing is stored. This is how doubt is raised, and how the user hears of it.
import { isSystemError } from '../system/errors';
import { listSome } from '../system/format';

/** A result cannot be used or stored safely. The message says why, as a clause about the task. */
export class Uncacheable extends Error {}

/** Gives back doubt or a failure of the disk. Anything else is a mistake of ours, and is thrown again. */
export function asDoubt(error: unknown): Error {
  if (error instanceof Uncacheable || isSystemError(error)) return error;
  throw error;
}

const MOST_WARNINGS = 5;

/** Gathers what went wrong, so that one cause gives one warning however many tasks it touches. */
export class Warnings {
  private readonly groups = new Map<string, { outcome: string; reason: string; tasks: Set<string> }>();

  /** @param cancel what it interrupts is no cause for a warning */
  constructor(private readonly cancel: AbortSignal) {}

  add(outcome: string, task: string | undefined, cause: Error | string): void {
    if (cause === this.cancel.reason) return;
    const reason = typeof cause === 'string' ? cause : cause.message;
    // A full disk names another file each time.
    const id = isSystemError(cause) ? (cause.code ?? '') : outcome + reason;
    const group = this.groups.get(id) ?? { outcome, reason, tasks: new Set() };
    if (task !== undefined) group.tasks.add(task);
    this.groups.set(id, group);
  }

  /** Runs the step, and turns doubt into a warning. */
  async guard(outcome: string, task: string | undefined, step: () => unknown): Promise<void> {
    try {
      await step();
    } catch (error) {
      this.add(outcome, task, asDoubt(error));
    }
  }

  messages(): string[] {
    const all = [...this.groups.values()].map(({ outcome, reason, tasks }) => {
      const which = tasks.size > 0 ? ` for ${listSome([...tasks], 4, (id) => `"${id}"`)}` : '';
      return `${outcome}${which}: ${reason.replace(/\.$/, '')}.`;
    });
    return all.length > MOST_WARNINGS
      ? [...all.slice(0, MOST_WARNINGS - 1), all.slice(MOST_WARNINGS - 1).join('\n')]
      : all;
  }
}
