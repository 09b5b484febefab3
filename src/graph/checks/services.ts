// A service holds its locks until its last descendant ends, so nothing that a descendant waits for may need them.
import { parentDrafts, type Draft } from '../draft';
import type { Source } from '../source';
import { quoted } from '../wording';

export function checkServiceLocks(
  drafts: readonly Draft[],
  groupOf: ReadonlyMap<Draft, readonly Draft[]>,
  source: Source,
): void {
  const services = drafts.filter(({ definition: { spec } }) => spec.service && spec.lock);
  if (services.length === 0) return;
  const holders = new Map<string, Draft[]>();
  const children = new Map<Draft, Draft[]>();
  for (const draft of drafts) {
    for (const { text } of draft.definition.spec.lock ?? []) append(holders, text, draft);
    for (const parent of parentDrafts(draft)) append(children, parent, draft);
  }
  const awaited = (draft: Draft): Draft[] => [
    ...parentDrafts(draft),
    ...(groupOf.get(draft)?.[0] === draft
      ? (groupOf.get(draft) ?? [])
      : (groupOf.get(draft)?.slice(0, 1) ?? [])),
  ];

  const seen = new Set<Draft>();
  for (const service of services) {
    seen.add(service);
    const shared = (service.definition.spec.lock ?? []).filter(
      ({ text }) => (holders.get(text)?.length ?? 0) > 1,
    );
    if (shared.length === 0) continue;
    const descendants = reach(children.get(service) ?? [], (draft) => children.get(draft) ?? []);
    const before = reach([service], awaited);
    const needed = reach(descendants.keys(), awaited);

    for (const { text: lock } of shared) {
      for (const other of holders.get(lock) ?? []) {
        const user = needed.get(other);
        if (!user || before.has(other)) continue;
        const { spec } = other.definition;
        const at = spec.lock?.find(({ text }) => text === lock);
        const held = `The service ${quoted(service.id)} holds the lock ${quoted(lock)} until`;
        if (descendants.has(other)) {
          source.report(at, `${held} ${quoted(other.id)} has ended, so that task could never take it.`);
        } else if (!spec.service) {
          source.report(
            at,
            `${held} ${quoted(user.id)} has ended, which waits for ${quoted(other.id)}. Make the service need ${quoted(other.id)}, or drop the lock.`,
          );
        } else if (!seen.has(other)) {
          source.report(
            at,
            `The services ${quoted(service.id)} and ${quoted(other.id)} share the lock ${quoted(lock)}, but ${quoted(user.id)} needs both to be running.`,
          );
        }
      }
    }
  }
}

/** Everything that can be reached from `starts`, each with the start that leads to it. */
function reach(starts: Iterable<Draft>, next: (draft: Draft) => readonly Draft[]): Map<Draft, Draft> {
  const found = new Map([...starts].map((start) => [start, start]));
  for (const [draft, start] of found)
    for (const other of next(draft)) if (!found.has(other)) found.set(other, start);
  return found;
}

function append<K>(lists: Map<K, Draft[]>, key: K, draft: Draft): void {
  if (!lists.get(key)?.push(draft)) lists.set(key, [draft]);
}
