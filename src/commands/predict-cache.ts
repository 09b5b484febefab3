// Predicts cache hits for `plan`. It goes through the graph as a run would, and assumes that every task passes.
import type { SeenFiles, TaskCache } from '../cache/model';
import { journalFile } from '../engine/journal';
import { Environments } from '../execute/environment';
import { NO_VALUES } from '../execute/values';
import type { Loaded } from '../graph/load';
import { isJoin, parentsOf, type Scope, type Task } from '../graph/model';
import { messageOf } from '../system/errors';
import type { Variables } from '../system/variables';
import { cacheOf } from './open-cache';
import type { Session } from './session';
import { newRunFolder } from './state';

export interface CacheNotes {
  readonly notes: Map<string, string>;
  readonly hits: Set<string>;
  /** Of the tasks that were named. */
  readonly files: (SeenFiles & { readonly id: string })[];
}

export async function cacheNotes(session: Session, loaded: Loaded): Promise<CacheNotes> {
  const found: CacheNotes = { notes: new Map(), hits: new Set(), files: [] };
  const cache = cacheOf(session, loaded);
  if (!cache) return found;
  try {
    await predict(cache, session, loaded, found);
    const targets = session.settings.targets.split(/[\s,]+/);
    for (const id of targets.filter((target) => loaded.graph.has(target))) {
      const files = await cache.seenFiles(id);
      if (files) found.files.push({ id, ...files });
    }
  } finally {
    await cache.close();
  }
  return found;
}

async function predict(
  cache: TaskCache,
  session: Session,
  { graph, skipped }: Loaded,
  { notes, hits }: CacheNotes,
): Promise<void> {
  const { env, withheld, settings, stateDirectory } = session;
  const events = journalFile(newRunFolder(stateDirectory));
  const environments = new Environments(graph, { ...env, DAGRUN_EVENTS: events }, settings.secrets, withheld);
  /** For a task whose descendants' inputs cannot be known yet: the task that has to run first. */
  const awaited = new Map<string, string>();

  for (const task of graph.ordered) {
    const { id } = task;
    const builder = parentsOf(task)
      .map((parent) => awaited.get(parent))
      .find((each) => each !== undefined);
    if (builder !== undefined) {
      awaited.set(id, builder);
      if (task.cache) notes.set(id, `depends on what ${builder} builds`);
      continue;
    }
    const variables = skipped.has(id) ? undefined : variablesOf(task, environments);
    const lookup = typeof variables === 'object' ? await cache.lookup(id, variables) : undefined;
    if (typeof variables === 'string' && task.cache) notes.set(id, `uncached: ${variables}`);
    if (lookup?.kind === 'hit') {
      hits.add(id);
      notes.set(id, 'cached');
      environments.record(task, lookup.values);
    } else if (lookup?.cause !== undefined)
      notes.set(id, `${lookup.uncacheable ? 'uncached' : 'cache miss'}: ${lookup.cause}`);
    if (task.onDemand) continue;
    const builds =
      lookup?.kind === 'run' && !isJoin(task) && (lookup.writes ?? Boolean(task.outputs?.length));
    if (builds) awaited.set(id, id);
    await cache.afterTask(id, {
      result: 'success',
      values: lookup?.kind === 'hit' ? lookup.values : NO_VALUES,
    });
  }
}

/** What the task would see, or why that cannot be worked out. */
function variablesOf(task: Task, environments: Environments): Variables | string {
  const scope: Scope = {
    task: (id) => ({ result: 'success', outputs: environments.valuesOf(id).outputs }),
    get env() {
      return environments.context(task);
    },
    status: { success: true, failure: false, cancelled: false },
  };
  try {
    return environments.of(task, scope, ({ onDemand }) => !onDemand);
  } catch (error) {
    return messageOf(error);
  }
}
