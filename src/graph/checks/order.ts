// Tasks that can never start, because of what they wait for.
import { append } from '../../system/lists';
import type { Graph } from '../graph';
import { spanOf } from '../schema/definitions';
import { parentNodes, type TaskNode } from '../expand/node';
import { findCycles } from '../digraph';
import type { Source, Span } from '../parse/source';
import { quoted } from '../wording';

/** Reports each cycle, and says whether there was none. */
export function checkCycles(nodes: readonly TaskNode[], source: Source): boolean {
  const found = findCycles(nodes, parentNodes);
  for (const cycle of found) {
    const [first, second] = cycle;
    if (!first || !second) continue;
    const at = (first.needs.get(second) ?? first.stdin.get(second))?.at;
    const reads = cycle.some((node, index) => cycle[index - 1]?.stdin.has(node));
    const verb = reads ? 'needs or reads' : 'needs';
    if (first === second)
      source.report(at, `${quoted(first.id)} ${reads ? 'reads' : 'needs'} itself: ${path(cycle)}.`);
    else
      source.report(
        at,
        `These tasks form a cycle, in which each ${verb} the next: ${path(cycle)}.${packageAdvice(cycle)}`,
      );
  }
  return found.length === 0;
}

function path(cycle: readonly TaskNode[]): string {
  const ids = cycle.map(({ id }) => id);
  return (
    ids.length > 40 ? [...ids.slice(0, 20), `… ${ids.length - 30} more …`, ...ids.slice(-10)] : ids
  ).join(' → ');
}

function packageAdvice(cycle: readonly TaskNode[]): string {
  const acrossPackages = cycle.every((node) => node.package && node.family === cycle[0]?.family);
  return acrossPackages
    ? ' Remove one of the dependencies between their packages, or make it a dev dependency.'
    : '';
}

/** A task that waits for the one that cancels it never starts, and being cancelled does not fail the run. */
export function checkCancels(nodes: readonly TaskNode[], graph: Graph, source: Source): void {
  for (const { id, definition, cancels } of nodes) {
    // With a status function, a task can still run when the other one is skipped.
    const later = cancels.filter(
      (other) => graph.level(other.id) > graph.level(id) && !graph.get(other.id).condition?.checksStatus,
    );
    // The dependents of a service, and the readers of a stream, start before it ends.
    if (later.length === 0 || definition.spec.service) continue;
    const waiting = graph.withDescendants(
      graph
        .children(id)
        .filter(({ needs }) => needs.includes(id))
        .map((child) => child.id),
    );
    const stuck = later.find((other) => waiting.has(other.id))?.definition.id.text;
    if (stuck === undefined) continue;
    source.report(
      spanOf(definition, 'cancels'),
      `${quoted(stuck)} can never run: it waits for ${quoted(definition.id.text)}, which cancels it on ending.`,
    );
  }
}

/** A service holds its locks until its last descendant ends, so no descendant can ever have one of them. */
export function checkServiceLocks(nodes: readonly TaskNode[], source: Source): void {
  const servicesByLock = new Map<string, TaskNode[]>();
  for (const node of nodes) {
    const { service, lock = [] } = node.definition.spec;
    if (service) for (const { text } of lock) append(servicesByLock, text, node);
  }
  if (servicesByLock.size === 0) return;
  const children = new Map<TaskNode, TaskNode[]>();
  for (const node of nodes) for (const parent of parentNodes(node)) append(children, parent, node);

  for (const [lock, services] of servicesByLock) {
    const lockOf = (node: TaskNode): Span | undefined =>
      node.definition.spec.lock?.find(({ text }) => text === lock);
    const serviceAbove = new Map(services.map((service) => [service, service]));
    for (const [node, service] of serviceAbove) {
      for (const child of children.get(node) ?? []) {
        const other = serviceAbove.get(child) ?? service;
        if (lockOf(child)) {
          source.report(
            lockOf(child),
            `The service ${quoted(service.id)} holds the lock ${quoted(lock)} until ${quoted(child.definition.id.text)} has ended, so that task could never take it.`,
          );
        } else if (other !== service) {
          source.report(
            lockOf(service),
            `The services ${quoted(other.id)} and ${quoted(service.id)} share the lock ${quoted(lock)}, but ${quoted(child.id)} needs both to be running.`,
          );
        } else serviceAbove.set(child, service);
      }
    }
  }
}
