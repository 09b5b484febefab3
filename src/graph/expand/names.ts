import { memoize } from '../../system/lists';
import type { TaskNode } from './node';
import { LIMITS, theLimit } from '../limits';
import type { Source } from '../parse/source';
import { didYouMean, quoted } from '../wording';

/** Tests a text against a pattern in which `*` is any text. Unlike a regular expression, it never backtracks. */
export function wildcard(pattern: string): (text: string) => boolean {
  const [first = '', ...middle] = pattern.split('*');
  const last = middle.pop();
  if (last === undefined) return (text) => text === pattern;
  return (text) => {
    if (!text.startsWith(first) || !text.endsWith(last)) return false;
    let from = first.length;
    for (const part of middle) {
      const found = text.indexOf(part, from);
      if (found === -1) return false;
      from = found + part.length;
    }
    return from <= text.length - last.length;
  };
}

export function isPattern(name: string): boolean {
  return name.includes('*');
}

/** Every id that can be named, and the plain tasks that it stands for. */
export class Names {
  /** For each package task, the nodes of every package in the workspace, by the package's name. */
  readonly packageTasks = new Map<string, ReadonlyMap<string | undefined, readonly TaskNode[]>>();
  private readonly members = new Map<string, readonly TaskNode[]>();
  private readonly matches = new Map<string, readonly string[]>();
  private readonly explanations = new Map<string, string>();

  constructor(private readonly source: Source) {}

  add(id: string, nodes: readonly TaskNode[]): void {
    this.members.set(id, nodes);
  }

  has(id: string): boolean {
    return this.members.has(id);
  }

  get(id: string): readonly TaskNode[] {
    return this.members.get(id) ?? [];
  }

  /** The ids that an id or a pattern names. */
  matching(name: string): readonly string[] {
    if (!isPattern(name)) return this.has(name) ? [name] : [];
    const ids = memoize(this.matches, name, () => [...this.members.keys()].filter(wildcard(name)));
    if (this.matches.size > LIMITS.patterns)
      this.source.abort(undefined, `More than ${theLimit('patterns')} different patterns hold a "*".`);
    return ids;
  }

  /** Completes a sentence such as `"needs" names …`. Cached, since every member of a matrix repeats the typo. */
  unknown(name: string): string {
    return memoize(this.explanations, name, () =>
      isPattern(name)
        ? `${quoted(name)}, which matches no task.`
        : `${quoted(name)}, which is not a task.${didYouMean(name, this.members.keys())}`,
    );
  }
}
