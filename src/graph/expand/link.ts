// Resolves the ids in `needs`, `stdin` and `cancels` to plain tasks.
import { memoize } from '../../system/lists';
import type { TaskNode, Edge, Need } from './node';
import { LIMITS, theLimit } from '../limits';
import { isPattern, type Names } from './names';
import type { Text } from '../parse/tree';
import type { Source, Span } from '../parse/source';
import { quoted } from '../wording';

/** An edge that may lead to a node that is left out. For `^build`, `upstream` is `build`, which is then looked for further up. */
interface Link extends Edge {
  readonly to: TaskNode;
  readonly upstream?: string;
}

/** Links that are still to be followed, and the place of the task's own need that led to them. */
interface Pending {
  readonly links: readonly Link[];
  readonly at?: Span;
}

/** What an id stands for when the task `from` names it: between package tasks, the same package's member. */
export function membersFor(from: TaskNode, id: string, names: Names): readonly TaskNode[] {
  const own = from.package && names.packageTasks.get(id)?.get(from.package.name);
  return own ?? names.get(id);
}

export class Linker {
  private readonly linksOfLeftOut = new Map<TaskNode, readonly Link[]>();
  private readonly upstreamLinksOfLeftOut = new Map<TaskNode, readonly Link[]>();
  private readonly patternLinks = new Map<Need, readonly Link[]>();
  private edges = 0;

  constructor(
    private readonly names: Names,
    private readonly source: Source,
  ) {}

  link(node: TaskNode): void {
    this.linkNeeds(node);
    this.linkStdin(node);
    this.linkCancels(node);
    this.edges += node.needs.size + node.stdin.size + node.cancels.length;
    if (this.edges > LIMITS.edges) {
      this.source.abort(
        node.definition.id,
        `The graph has more than ${theLimit('edges')} edges. Between two large sets of tasks, put one task that only has "needs".`,
      );
    }
  }

  private linkStdin(node: TaskNode): void {
    const { id, spec } = node.definition;
    for (const name of spec.stdin ?? []) {
      const found = this.resolve(node, name, 'stdin', this.names.get(id.text)).map(({ to }) => to);
      for (const producer of found) if (!producer.leftOut) node.stdin.set(producer, { at: name, dev: false });
      if (found.length > 0 && found.every(({ leftOut }) => leftOut)) {
        this.source.report(
          name,
          `${quoted(node.id)} has nothing to read: ${quoted(name.text)} does not run in the package.`,
        );
      }
    }
  }

  private linkCancels(node: TaskNode): void {
    for (const name of node.definition.spec.cancels ?? []) {
      const found = this.resolve(node, name, 'cancels', [node]).map(({ to }) => to);
      if (found.length === 1 && found[0] === node) this.source.report(name, 'A task cannot cancel itself.');
      for (const other of found) {
        if (other !== node && !other.leftOut) node.cancels.push(other);
      }
    }
  }

  /**
   * Replaces each need that is left out by that node's own needs. Dev dependencies are followed last, so that an edge
   * counts as a dev edge only if no path of runtime dependencies gives it too.
   */
  private linkNeeds(node: TaskNode): void {
    const direct = this.links(node);
    const followed = new Set<readonly Link[]>();
    const deferred: Pending[] = [];
    const follow = (queue: Pending[], dev: boolean): void => {
      for (const pending of queue) {
        for (const link of pending.links) {
          const at = pending.at ?? link.at;
          if (link.dev && !dev) deferred.push({ links: [link], at });
          else if (link.to.leftOut) {
            const links = this.linksBeyond(link);
            if (!followed.has(links)) queue.push({ links, at });
            followed.add(links);
          } else if (!node.needs.has(link.to) && (link.to !== node || direct.includes(link))) {
            // A path back to the task itself through left-out packages orders nothing, so it is not a cycle.
            node.needs.set(link.to, { at, dev });
          }
        }
      }
    };
    follow([{ links: direct }], false);
    follow(deferred, true);
  }

  /** The links of a left-out node. It is the same array each time, so that the caller can mark it as followed. */
  private linksBeyond({ to, at, upstream }: Link): readonly Link[] {
    const known = upstream === undefined ? this.linksOfLeftOut : this.upstreamLinksOfLeftOut;
    return memoize(known, to, () => [
      ...this.links(to),
      ...(upstream === undefined ? [] : this.upstream(to, upstream, at)),
    ]);
  }

  private links(node: TaskNode): Link[] {
    const { needs, after } = node.settings;
    return [
      ...needs.flatMap((need) => this.resolveNeed(node, need)),
      ...after.map((to) => ({ to, at: node.definition.id, dev: false })),
    ];
  }

  private resolveNeed(node: TaskNode, need: Need): readonly Link[] {
    const resolve = (): Link[] => this.resolve(node, need.name, 'needs', this.names.get(need.owner));
    if (node.package || !isPattern(need.name.text)) return resolve();
    // Every member of a matrix or a group gets the same answer. Finding it anew for each would be quadratic.
    return memoize(this.patternLinks, need, resolve);
  }

  /** @param own the task's own members, which a pattern never matches */
  private resolve(node: TaskNode, name: Text, key: string, own: readonly TaskNode[]): Link[] {
    if (name.text.startsWith('^')) return this.resolveUpstream(node, name);
    let ids = this.names.matching(name.text);
    if (node.package && isPattern(name.text) && !name.text.includes('#')) {
      // `*build` means this package's, though it also matches the id of every other package's.
      const isMemberId = (id: string): boolean =>
        this.names
          .get(id)
          .some(({ package: pkg, family }) => pkg && id !== family && id.startsWith(`${pkg.name}#`));
      ids = ids.filter((id) => !isMemberId(id));
    }
    let found = ids.flatMap((id) => membersFor(node, id, this.names));
    if (isPattern(name.text)) {
      const excluded = new Set(own);
      found = found.filter((member) => !excluded.has(member));
    }
    if (ids.length === 0) this.source.report(name, `"${key}" names ${this.names.unknown(name.text)}`);
    else if (found.length === 0 && isPattern(name.text))
      this.source.report(name, `"${key}" names ${quoted(name.text)}, which matches no other task.`);
    return found.map((to) => ({ to, at: name, dev: false }));
  }

  private resolveUpstream(node: TaskNode, name: Text): Link[] {
    const wanted = name.text.slice(1);
    const ids = this.names.matching(wanted);
    const families = ids.filter((id) => this.names.packageTasks.has(id));
    if (!node.package) {
      this.source.report(
        name,
        `"^" means a package's workspace dependencies, so it only works in a task with "packages". Write ${quoted(wanted)}.`,
      );
    } else if (ids.length === 0) this.source.report(name, `"^" comes before ${this.names.unknown(wanted)}`);
    else if (families.length === 0)
      this.source.report(name, `${quoted(wanted)} has no "packages", so write it without "^".`);
    return families.flatMap((family) => this.upstream(node, family, name));
  }

  private upstream(node: TaskNode, family: string, at: Span): Link[] {
    const members = this.names.packageTasks.get(family);
    return (node.package?.dependencies ?? []).flatMap(({ name, dev }) =>
      (members?.get(name) ?? []).map((to) => ({ to, at, dev, upstream: family })),
    );
  }
}
