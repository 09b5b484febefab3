// A service holds its locks until its last descendant ends, so no descendant can ever have one of them.
import { parentNodes, type TaskNode } from '../expand/node';
import { append } from '../../system/lists';
import type { Source, Span } from '../parse/source';
import { quoted } from '../wording';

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
