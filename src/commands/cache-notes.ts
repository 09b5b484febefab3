// Predicts cache hits for `plan`. Keys hold variables, so this builds each task's variables as a run would.
import type { CacheSetup } from '../cache/model';
import { CACHED, previewCache } from '../cache/preview';
import { journalFile } from '../engine/journal';
import { Environments } from '../execute/environment';
import { parentsOf, type Scope } from '../graph/model';
import type { Session } from './session';
import { newRunFolder } from './state';

export interface CacheNotes {
  readonly notes: ReadonlyMap<string, string>;
  readonly hits: ReadonlySet<string>;
}

export async function cacheNotes(
  { env, withheld, settings, stateDirectory }: Session,
  setup: CacheSetup,
  skipped: ReadonlySet<string>,
): Promise<CacheNotes> {
  const { graph } = setup;
  const events = journalFile(newRunFolder(stateDirectory));
  const environments = new Environments(graph, { ...env, DAGRUN_EVENTS: events }, settings.secrets, withheld);
  const recorded = new Set<string>();

  const notes = await previewCache(setup, (task, valuesOf) => {
    for (const id of parentsOf(task).filter((parent) => !recorded.has(parent))) {
      recorded.add(id);
      environments.record(graph.get(id), valuesOf(id));
    }
    // A run never works out a skipped task's variables.
    if (skipped.has(task.id)) return {};
    const scope: Scope = {
      task: (id) => ({ result: 'success', outputs: valuesOf(id).outputs }),
      get env() {
        return environments.context(task);
      },
      status: { success: true, failure: false, cancelled: false },
    };
    return environments.of(task, scope, ({ onDemand }) => !onDemand);
  });
  for (const id of skipped) notes.delete(id);
  return { notes, hits: new Set([...notes.keys()].filter((id) => notes.get(id) === CACHED)) };
}
