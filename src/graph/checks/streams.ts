// Tasks that `stdin` connects start together and run side by side. These are the things that rules out.
import { placeOf } from '../schema/definitions';
import type { Draft } from '../expand/draft';
import type { Key } from '../schema/fields';
import { loops } from '../loops';
import type { Limit } from '../model';
import type { Source, Span } from '../parse/source';
import { streamGroups } from '../stream-groups';
import { listed, quoted } from '../wording';

type Group = readonly Draft[];

const UNFIT: readonly (readonly [Key, string])[] = [
  ['cache', 'what flows through a stream is neither hashed nor stored. Pass a file instead.'],
  ['on-demand', 'connected tasks always start together.'],
  ['service', 'a stream has to end, and a service does not.'],
];

/** The stream group of each task that is in one. */
export function groupsByDraft(drafts: readonly Draft[]): Map<Draft, Group> {
  if (drafts.every(({ stdin }) => stdin.size === 0)) return new Map();
  const vertices = drafts.map((draft) => ({
    draft,
    id: draft.id,
    stdin: [...draft.stdin.keys()].map(({ id }) => id),
  }));
  const groups = streamGroups(vertices).map((group) => group.map(({ draft }) => draft));
  return new Map(groups.flatMap((group) => group.map((draft) => [draft, group] as const)));
}

export function checkStreams(groupOf: ReadonlyMap<Draft, Group>, source: Source): void {
  for (const draft of groupOf.keys()) checkMember(draft, source);
  for (const group of new Set(groupOf.values())) {
    checkLocks(group, source);
    checkLimits(group, source);
  }
}

function checkMember({ definition, stdin }: Draft, source: Source): void {
  const { id, spec } = definition;
  const report = (key: Key, reason: string): void =>
    source.report(
      placeOf(definition, key),
      `${quoted(id.text)} is part of a stream, so it cannot have "${key}": ${reason}`,
    );
  for (const [key, reason] of UNFIT) if (spec[key]) report(key, reason);
  if (spec.delay && stdin.size > 0) {
    report('delay', 'it starts together with the tasks that it reads. Put the delay on the first of them.');
  }
  if (spec.retry?.count && !spec.written.has('chunk')) {
    report(
      'retry',
      `lines that have gone by cannot be ${stdin.size > 0 ? 'read again. With "chunk", each batch is retried.' : 'taken back.'}`,
    );
  }
  for (const [producer, { at }] of stdin) {
    const { run, packages, flawed } = producer.definition.spec;
    if (run === undefined && !packages && !flawed) {
      source.report(
        at,
        `${quoted(producer.id)} has no script, so there is no output to read. Name the tasks that write it.`,
      );
    }
  }
}

function checkLocks(group: Group, source: Source): void {
  const holders = new Map<string, Draft>();
  for (const draft of group) {
    for (const lock of draft.definition.spec.lock ?? []) {
      const holder = holders.get(lock.text) ?? draft;
      holders.set(lock.text, holder);
      if (holder === draft) continue;
      source.report(
        lock,
        `${quoted(holder.id)} and ${quoted(draft.id)} run together as parts of one stream, so they cannot share the lock ${quoted(lock.text)}.`,
      );
    }
  }
}

function checkLimits(group: Group, source: Source): void {
  const uses = new Map<string, { limit: Limit; count: number }>();
  for (const limit of group.flatMap(({ settings }) => settings.limits)) {
    uses.set(limit.name, { limit, count: (uses.get(limit.name)?.count ?? 0) + 1 });
  }
  const [edge] = group.flatMap(({ stdin }) => [...stdin.values()]);
  for (const { limit, count } of uses.values()) {
    if (count <= limit.size) continue;
    source.report(
      edge?.at,
      `This stream runs ${count} members of ${quoted(limit.name)} together, but its "max-parallel" is ${limit.size}.`,
    );
  }
}

/** Finds the loops that only exist because a stream group waits for the needs of all its tasks. */
export function checkStreamLoops(
  drafts: readonly Draft[],
  groupOf: ReadonlyMap<Draft, Group>,
  source: Source,
): void {
  const head = (draft: Draft): Draft => groupOf.get(draft)?.[0] ?? draft;
  const waits = (vertex: Draft): { from: Draft; to: Draft; at: Span }[] =>
    (groupOf.get(vertex) ?? [vertex]).flatMap((from) =>
      [...from.needs].map(([to, { at }]) => ({ from, to, at })),
    );
  const heads = drafts.filter((draft) => head(draft) === draft);

  for (const loop of loops(heads, (vertex) => waits(vertex).map(({ to }) => head(to)))) {
    const edges = loop.flatMap(
      (vertex, index) => waits(vertex).find(({ to }) => head(to) === loop[index + 1]) ?? [],
    );
    const steps = edges.flatMap(({ from, to }, index) => {
      const next = (edges[index + 1] ?? edges[0])?.from ?? to;
      return [
        `${from.id} needs ${to.id} to finish`,
        ...(next === to ? [] : [`${to.id} starts together with ${next.id}`]),
      ];
    });
    source.report(
      edges[0]?.at,
      `Tasks that "stdin" connects start together, so these can never start: ${listed(steps)}.`,
    );
  }
}
