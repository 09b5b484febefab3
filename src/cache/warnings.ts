import { messageOf } from '../system/errors';
import { listOf } from './explain';

const MOST_WARNINGS = 5;

/** Gathers what went wrong, so that one cause gives one warning however many tasks it touches. */
export class Warnings {
  private readonly groups = new Map<string, { outcome: string; reason: string; tasks: Set<string> }>();

  add(outcome: string, task: string | undefined, cause: unknown): void {
    const reason = messageOf(cause);
    // A full disk names another file each time.
    const id = (cause as NodeJS.ErrnoException).code ?? outcome + reason;
    const group = this.groups.get(id) ?? { outcome, reason, tasks: new Set() };
    if (task !== undefined) group.tasks.add(`"${task}"`);
    this.groups.set(id, group);
  }

  messages(): string[] {
    const all = [...this.groups.values()].map(
      ({ outcome, reason, tasks }) =>
        `${outcome}${tasks.size > 0 ? ` for ${listOf([...tasks])}` : ''}: ${reason}.`,
    );
    return all.length > MOST_WARNINGS
      ? [...all.slice(0, MOST_WARNINGS - 1), all.slice(MOST_WARNINGS - 1).join('\n')]
      : all;
  }
}
