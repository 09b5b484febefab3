// Tasks that `stdin` connects start together and run side by side. These checks find what cannot work then.
import { groupBy } from '../../system/lists';
import { spanOf } from '../schema/definitions';
import type { TaskNode } from '../expand/node';
import type { Key } from '../schema/fields';
import { findCycles } from '../digraph';
import type { Source, Span } from '../parse/source';
import { streamGroups } from '../stream-groups';
import { listed, quoted } from '../wording';

type Group = readonly TaskNode[];

const NOT_IN_STREAMS: readonly (readonly [Key, string])[] = [
  ['cache', 'what flows through a stream is neither hashed nor stored. Pass a file instead.'],
  ['on-demand', 'connected tasks always start together.'],
  ['service', 'a stream has to end, and a service does not.'],
];

/** The stream group of each task that is in one. */
export function streamGroupsByNode(nodes: readonly TaskNode[]): Map<TaskNode, Group> {
  const vertices = nodes.map((node) => ({
    node,
    id: node.id,
    stdin: [...node.stdin.keys()].map(({ id }) => id),
  }));
  const groups = streamGroups(vertices).map((group) => group.map(({ node }) => node));
  return new Map(groups.flatMap((group) => group.map((node) => [node, group] as const)));
}

export function checkStreams(groupOf: ReadonlyMap<TaskNode, Group>, source: Source): void {
  for (const node of groupOf.keys()) checkMember(node, source);
  for (const group of new Set(groupOf.values())) {
    checkLocks(group, source);
    checkLimits(group, source);
  }
}

function checkMember({ definition, stdin }: TaskNode, source: Source): void {
  const { id, spec } = definition;
  const report = (key: Key, reason: string): void =>
    source.report(
      spanOf(definition, key),
      `${quoted(id.text)} is part of a stream, so it cannot have "${key}": ${reason}`,
    );
  for (const [key, reason] of NOT_IN_STREAMS) if (spec[key]) report(key, reason);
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
    const { run, packages, hasErrors } = producer.definition.spec;
    if (run === undefined && !packages && !hasErrors) {
      source.report(
        at,
        `${quoted(producer.id)} has no script, so there is no output to read. Name the tasks that write it.`,
      );
    }
  }
}

function checkLocks(group: Group, source: Source): void {
  const holders = new Map<string, TaskNode>();
  for (const node of group) {
    for (const lock of node.definition.spec.lock ?? []) {
      const holder = holders.get(lock.text) ?? node;
      holders.set(lock.text, holder);
      if (holder === node) continue;
      source.report(
        lock,
        `${quoted(holder.id)} and ${quoted(node.id)} run together as parts of one stream, so they cannot share the lock ${quoted(lock.text)}.`,
      );
    }
  }
}

function checkLimits(group: Group, source: Source): void {
  const limits = group.flatMap(({ settings }) => settings.limits);
  const [edge] = group.flatMap(({ stdin }) => [...stdin.values()]);
  for (const uses of groupBy(limits, ({ name }) => name).values()) {
    const [limit] = uses;
    if (uses.length <= limit.size) continue;
    source.report(
      edge?.at,
      `This stream runs ${uses.length} members of ${quoted(limit.name)} together, but its "max-parallel" is ${limit.size}.`,
    );
  }
}

/** Finds the cycles that only exist because a stream group waits for the needs of all its tasks. */
export function checkStreamCycles(
  nodes: readonly TaskNode[],
  groupOf: ReadonlyMap<TaskNode, Group>,
  source: Source,
): void {
  const head = (node: TaskNode): TaskNode => groupOf.get(node)?.[0] ?? node;
  const waits = (vertex: TaskNode): { from: TaskNode; to: TaskNode; at: Span }[] =>
    (groupOf.get(vertex) ?? [vertex]).flatMap((from) =>
      [...from.needs].map(([to, { at }]) => ({ from, to, at })),
    );
  const heads = nodes.filter((node) => head(node) === node);

  for (const cycle of findCycles(heads, (vertex) => waits(vertex).map(({ to }) => head(to)))) {
    const edges = cycle.flatMap(
      (vertex, index) => waits(vertex).find(({ to }) => head(to) === cycle[index + 1]) ?? [],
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
