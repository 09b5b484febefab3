// One graph, written for dagrun and for each peer. A task is `{ id, needs, run }`.
import { peerCommand, temporaryFolder } from './support.mjs';

/** In block style, as people write it. A task may have further keys. */
export function graphFile(tasks) {
  const entry = ({ id, needs = [], ...keys }) => [
    `${id}:`,
    ...(needs.length > 0 ? [`  needs: [${needs.join(', ')}]`] : []),
    ...Object.entries(keys).map(([key, value]) => `  ${key}: ${value}`),
  ];
  return { 'dagrun.yml': `${tasks.flatMap(entry).join('\n')}\n` };
}

/** With an `all` that needs the tasks that no other needs, and nothing ever up to date. */
function peerFiles(tasks) {
  const needed = new Set(tasks.flatMap(({ needs }) => needs));
  const last = tasks.map(({ id }) => id).filter((id) => !needed.has(id));
  const byId = (define) => Object.fromEntries(tasks.map((task) => [task.id, define(task)]));
  const rules = (write) => tasks.map(write).join('');
  return {
    'Taskfile.yml': {
      version: '3',
      run: 'once',
      silent: true,
      tasks: { all: { deps: last }, ...byId(({ needs, run }) => ({ deps: needs, cmds: [run] })) },
    },
    'package.json': {
      scripts: { all: 'wireit', ...byId(() => 'wireit') },
      wireit: {
        all: { dependencies: last },
        ...byId(({ needs, run }) => ({ command: run, dependencies: needs })),
      },
    },
    // make skips the shell for a plain command unless SHELL is set, and a `run:` step always has one.
    Makefile:
      `SHELL := bash\nall: ${last.join(' ')}\n` +
      rules(({ id, needs, run }) => `.PHONY: ${id}\n${id}: ${needs.join(' ')}\n\t@${run}\n`),
    'build.ninja':
      'rule run\n  command = $script\n  description = $out\n' +
      rules(({ id, needs, run }) => `build ${id}: run ${needs.join(' ')}\n  script = ${run}\n`),
  };
}

/** Contenders for `compare`. */
export function peerContenders(tasks, slots) {
  const folder = temporaryFolder(peerFiles(tasks));
  // Wireit is started as npm would start it, without the cost of npm. Its default logger hides output.
  const wireit = {
    npm_lifecycle_event: 'all',
    npm_package_json: `${folder}/package.json`,
    npm_config_user_agent: 'npm/10',
    WIREIT_CACHE: 'none',
    WIREIT_LOGGER: 'simple',
    WIREIT_PARALLEL: String(slots),
  };
  return {
    Task: () => peerCommand('task', folder, [`--concurrency=${slots}`, 'all']),
    Wireit: () => peerCommand('wireit', folder, [], wireit),
    'make with bash': () => peerCommand('make', folder, [`-j${slots}`]),
    ninja: () => peerCommand('ninja', folder, [`-j${slots}`]),
  };
}

/** A `check` for tasks that each print `ran-` and their id. */
export function expectRan(count, output, name) {
  const ran = new Set(output.match(/^ran-\w+$/gm)).size;
  if (ran !== count) throw new Error(`${name} showed the output of ${ran} tasks, not ${count}.`);
}
