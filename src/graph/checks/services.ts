// A service holds its locks until its last descendant ends, so no descendant can ever have one of them.
import { parentDrafts, type Draft } from '../expand/draft';
import { append } from '../../system/lists';
import type { Source, Span } from '../parse/source';
import { quoted } from '../wording';

export function checkServiceLocks(drafts: readonly Draft[], source: Source): void {
  const servicesByLock = new Map<string, Draft[]>();
  for (const draft of drafts) {
    const { service, lock = [] } = draft.definition.spec;
    if (service) for (const { text } of lock) append(servicesByLock, text, draft);
  }
  if (servicesByLock.size === 0) return;
  const children = new Map<Draft, Draft[]>();
  for (const draft of drafts) for (const parent of parentDrafts(draft)) append(children, parent, draft);

  for (const [lock, services] of servicesByLock) {
    const lockOf = (draft: Draft): Span | undefined =>
      draft.definition.spec.lock?.find(({ text }) => text === lock);
    const servedBy = new Map(services.map((service) => [service, service]));
    for (const [draft, service] of servedBy) {
      for (const child of children.get(draft) ?? []) {
        const other = servedBy.get(child) ?? service;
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
        } else servedBy.set(child, service);
      }
    }
  }
}
