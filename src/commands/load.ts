// From the settings to a graph, and to what earlier runs have stored about it.
import fs from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { contextsOf } from '../github/contexts';
import { type Loaded, loadGraph } from '../graph/load';
import { type History, openHistory } from '../history/history';
import { slashed } from '../system/paths';
import { messageOf, ConfigError } from '../system/errors';
import type { Session } from './session';
import { storesNothing } from './settings';
import { sourceFiles } from './source-files';

const DEFAULT_FILES = ['dagrun.yml', 'dagrun.yaml'];

export async function load(session: Session): Promise<Loaded> {
  const { settings, env, log } = session;
  const { root, targets, skip, affected } = settings;
  if (!fs.statSync(root, { throwIfNoEntry: false })?.isDirectory()) {
    throw new ConfigError(`The working directory does not exist: ${root}`);
  }
  const notices: string[] = [];
  const source = await readSource(session);
  const loaded = await loadGraph(source, {
    targets,
    skip,
    files: () => sourceFiles(root),
    args: settings.args,
    shell: settings.shell,
    contexts: () => contextsOf(env),
    workspace: async () => (await import('../workspace/discover')).discoverWorkspace(root, env),
    async affected(workspace, whole) {
      if (affected === false) return undefined;
      const { affectedPackages } = await import('../workspace/affected/affected');
      const found = await affectedPackages(workspace, whole, { base: affected, env, cancel: session.cancel });
      notices.push(found.notice);
      return found.packages;
    },
  });
  if (affected !== false && !loaded.workspace)
    notices.push('The graph has no package tasks, so affected leaves nothing out.');
  return { ...loaded, notices: [...notices, ...loaded.notices].map((notice) => log.masks.apply(notice)) };
}

async function readSource({ settings, workspace }: Session): Promise<{ text: string; file?: string }> {
  const { tasks, file, root } = settings;
  if (tasks !== undefined) return { text: tasks };
  if (file === '-') return { text: await text(process.stdin) };
  const found = file ?? DEFAULT_FILES.find((name) => fs.existsSync(path.join(root, name)));
  if (found === undefined) {
    throw new ConfigError(
      `There is no graph: ${root} has no dagrun.yml. Write one (\`dagrun init\` makes a start), name a file, or give the Action its tasks input.`,
    );
  }
  const absolute = path.resolve(root, found);
  try {
    return {
      text: fs.readFileSync(absolute, 'utf8'),
      file: slashed(path.relative(workspace, absolute)),
    };
  } catch (error) {
    throw new ConfigError(`The graph file cannot be read: ${messageOf(error)}`);
  }
}

/** Undefined when `cache` is off. */
export async function historyOf(session: Session): Promise<History | undefined> {
  const { settings, stateDirectory, workspace, remote, log } = session;
  const { cache, mode, root, file, tasks } = settings;
  if (cache === 'false') return undefined;
  return openHistory({
    stateDirectory,
    mode,
    scope: path.relative(
      workspace,
      path.resolve(root, tasks === undefined ? (file ?? 'dagrun.yml') : 'tasks'),
    ),
    readOnly: storesNothing(settings),
    remote,
    warn: (message) => log.annotate('warning', message),
  });
}
