// Resolves the ids in `needs`, `stdin` and `cancels` to plain tasks.
import type { Draft, Edge, Need } from './draft';
import type { Expansion } from './expand';
import { LIMITS } from '../limits';
import { formatCount } from '../../system/format';
import { isPattern, type Names } from './names';
import type { Text } from '../parse/tree';
import type { Source, Span } from '../parse/source';
import { quoted } from '../wording';

/** An edge whose end may be a member that is left out. `upstream` names the task that `^` looks for beyond it. */
interface Step extends Edge {
  readonly to: Draft;
  readonly upstream?: string;
}

/** Steps still to be taken, and the task's own need that led to them. */
interface Way {
  readonly steps: readonly Step[];
  readonly at?: Span;
}

/** What an id stands for when the task `from` names it: between package tasks, the same package's member. */
export function membersFor(from: Draft, id: string, names: Names): readonly Draft[] {
  const own = from.package && names.packageTasks.get(id)?.get(from.package.name);
  return own ? [own] : names.get(id);
}

export function link({ drafts, names }: Expansion, source: Source): void {
  const linker = new Linker(names, source);
  for (const draft of drafts) linker.link(draft);
}

class Linker {
  private readonly passedOn = new Map<Draft, readonly Step[]>();
  private readonly passedOnUpstream = new Map<Draft, readonly Step[]>();
  private readonly patternSteps = new Map<Need, readonly Step[]>();
  private edges = 0;

  constructor(
    private readonly names: Names,
    private readonly source: Source,
  ) {}

  link(draft: Draft): void {
    this.linkNeeds(draft);
    this.linkStdin(draft);
    this.linkCancels(draft);
    this.edges += draft.needs.size + draft.stdin.size + draft.cancels.length;
    if (this.edges > LIMITS.edges) {
      this.source.abort(
        draft.definition.id,
        `The graph has more than the limit of ${formatCount(LIMITS.edges)} edges. Between two large sets of tasks, put one task that only has "needs".`,
      );
    }
  }

  private linkStdin(draft: Draft): void {
    const { id, spec } = draft.definition;
    for (const name of spec.stdin ?? []) {
      const found = this.resolve(draft, name, 'stdin', this.names.get(id.text)).map(({ to }) => to);
      for (const producer of found)
        if (!producer.leftOut) draft.stdin.set(producer, { at: name, dev: false });
      if (found.length > 0 && found.every(({ leftOut }) => leftOut)) {
        this.source.report(
          name,
          `${quoted(draft.id)} has nothing to read: ${quoted(name.text)} does not run in the package.`,
        );
      }
    }
  }

  private linkCancels(draft: Draft): void {
    for (const name of draft.definition.spec.cancels ?? []) {
      const found = this.resolve(draft, name, 'cancels', [draft]).map(({ to }) => to);
      if (found.length === 1 && found[0] === draft) this.source.report(name, 'A task cannot cancel itself.');
      for (const other of found) {
        if (other !== draft && !other.leftOut) draft.cancels.push(other);
      }
    }
  }

  /** Follows members that are left out. Dev edges go last, so that an edge is a dev edge only if every way to it is. */
  private linkNeeds(draft: Draft): void {
    const direct = this.steps(draft);
    const followed = new Set<readonly Step[]>();
    const deferred: Way[] = [];
    const follow = (ways: Way[], dev: boolean): void => {
      for (const way of ways) {
        for (const step of way.steps) {
          const at = way.at ?? step.at;
          if (step.dev && !dev) deferred.push({ steps: [step], at });
          else if (step.to.leftOut) {
            const steps = this.onward(step);
            if (!followed.has(steps)) ways.push({ steps, at });
            followed.add(steps);
          } else if (!draft.needs.has(step.to) && (step.to !== draft || direct.includes(step))) {
            // Coming back to itself through packages that run nothing puts nothing out of order, so it is no edge.
            draft.needs.set(step.to, { at, dev });
          }
        }
      }
    };
    follow([{ steps: direct }], false);
    follow(deferred, true);
  }

  /** Where a step to a member that is left out leads. The same list each time, so it can be marked as followed. */
  private onward({ to, at, upstream }: Step): readonly Step[] {
    const known = upstream === undefined ? this.passedOn : this.passedOnUpstream;
    const steps = known.get(to) ?? [
      ...this.steps(to),
      ...(upstream === undefined ? [] : this.upstream(to, upstream, at)),
    ];
    known.set(to, steps);
    return steps;
  }

  private steps(draft: Draft): Step[] {
    const { needs, after } = draft.settings;
    return [
      ...needs.flatMap((need) => this.resolveNeed(draft, need)),
      ...after.map((to) => ({ to, at: draft.definition.id, dev: false })),
    ];
  }

  private resolveNeed(draft: Draft, need: Need): readonly Step[] {
    const resolve = (): Step[] => this.resolve(draft, need.name, 'needs', this.names.get(need.owner));
    if (draft.package || !isPattern(need.name.text)) return resolve();
    // The answer is the same for every member of a matrix or a group, and may take a look at each of them.
    const steps = this.patternSteps.get(need) ?? resolve();
    this.patternSteps.set(need, steps);
    return steps;
  }

  /** @param own what a pattern does not match */
  private resolve(draft: Draft, name: Text, key: string, own: readonly Draft[]): Step[] {
    if (name.text.startsWith('^')) return this.resolveUpstream(draft, name);
    let ids = this.names.matching(name.text);
    if (draft.package && isPattern(name.text) && !name.text.includes('#')) {
      // `*build` means this package's, though it also matches the id of every other package's.
      ids = ids.filter((id) => !this.names.get(id).some((member) => member.package && member.id === id));
    }
    let found = ids.flatMap((id) => membersFor(draft, id, this.names));
    if (isPattern(name.text)) {
      const excluded = new Set(own);
      found = found.filter((member) => !excluded.has(member));
    }
    if (ids.length === 0) this.source.report(name, `"${key}" names ${this.names.unknown(name.text)}`);
    else if (found.length === 0 && isPattern(name.text))
      this.source.report(name, `"${key}" names ${quoted(name.text)}, which matches no other task.`);
    return found.map((to) => ({ to, at: name, dev: false }));
  }

  private resolveUpstream(draft: Draft, name: Text): Step[] {
    const wanted = name.text.slice(1);
    const ids = this.names.matching(wanted);
    const families = ids.filter((id) => this.names.packageTasks.has(id));
    if (!draft.package) {
      this.source.report(
        name,
        `"^" means a package's workspace dependencies, so it only works in a task with "packages". Write ${quoted(wanted)}.`,
      );
    } else if (ids.length === 0) this.source.report(name, `"^" comes before ${this.names.unknown(wanted)}`);
    else if (families.length === 0)
      this.source.report(name, `${quoted(wanted)} has no "packages", so write it without "^".`);
    return families.flatMap((family) => this.upstream(draft, family, name));
  }

  private upstream(draft: Draft, family: string, at: Span): Step[] {
    const members = this.names.packageTasks.get(family);
    return (draft.package?.dependencies ?? []).flatMap(({ name, dev }) => {
      const to = members?.get(name);
      return to ? [{ to, at, dev, upstream: family }] : [];
    });
  }
}
