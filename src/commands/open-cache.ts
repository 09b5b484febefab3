// From a session and its graph to the result cache.
import { randomUUID } from 'node:crypto';
import type { CacheSetup, TaskCache } from '../cache/model';
import { openCache } from '../cache/thread/client';
import { withoutCache } from '../cache/uncached';
import { withoutVariables } from '../execute/environment';
import type { Loaded } from '../graph/load';
import type { Task } from '../graph/model';
import type { Session } from './session';

/** Expressions cannot be sent to another thread. The cache needs only the names of the variables that they set. */
function asPlainData(task: Task): Task {
  const env = Object.entries(task.env).map(
    ([name, value]) => [name, typeof value === 'string' ? value : ''] as const,
  );
  return { ...task, env: Object.fromEntries(env), condition: undefined };
}

/** Undefined when there is nothing to cache or observe. */
export function cacheOf(session: Session, { graph, whole, workspace }: Loaded): TaskCache | undefined {
  const { settings, stateDirectory, temporaryFolder, remote, log, cancel, abandon } = session;
  const { root, shell, ignoreEnv, observe } = settings;
  const isPlan = settings.mode === 'plan';
  const isCached = settings.cache !== 'false' && graph.tasks.some(({ cache }) => cache);
  const isObserved = observe === 'all' && !isPlan;
  const writesAmongCached = !isPlan && whole.tasks.some(({ cache }) => cache);
  if (!isCached && !isObserved && !writesAmongCached) return undefined;
  const setup: CacheSetup = {
    tasks: graph.tasks.map(asPlainData),
    unselected: whole.tasks.filter(({ id }) => !graph.has(id)).map(asPlainData),
    installs: whole.tasks.filter(({ onDemand }) => onDemand).map(({ id }) => id),
    workspace: workspace && {
      root: workspace.root,
      packages: workspace.packages,
      rootDependencies: workspace.rootDependencies,
    },
    root,
    stateDirectory,
    temporaryFolder,
    runId: randomUUID(),
    shell,
    env: withoutVariables(session.env, settings.secrets),
    ignoreEnv,
    observe,
    mode: isPlan ? 'plan' : settings.cache,
  };
  if (!isCached && !isObserved) return withoutCache(setup);
  return openCache(setup, { remote: isCached ? remote : undefined, masks: log.masks, cancel, abandon });
}
