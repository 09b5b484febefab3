import path from 'node:path';
import { loadGraph } from '../../src/graph/load';
import { ConfigError } from '../../src/system/errors';
import { slashed, within } from '../../src/system/paths';

const unused = () => {
  throw new Error('This graph should not ask for that');
};

const contexts = () => ({ github: {}, runner: {} });

export function load(text, options = {}) {
  return loadGraph(
    { text },
    { targets: '', skip: '', contexts, workspace: unused, files: unused, ...options },
  );
}

export async function tasksOf(text, options) {
  const { graph } = await load(text, options);
  return Object.fromEntries(graph.tasks.map((task) => [task.id, task]));
}

/** Each task's needs, joined by spaces. */
export async function needsOf(text, options) {
  const { graph } = await load(text, options);
  return Object.fromEntries(graph.tasks.map(({ id, needs }) => [id, needs.join(' ')]));
}

/** Each mistake as `line:column message`. */
export async function mistakes(text, options) {
  try {
    await load(text, options);
    return [];
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return error.problems.map(({ at, message }) => (at ? `${at.line}:${at.column} ${message}` : message));
  }
}

/** Options for a workspace of `{ name: { scripts: 'build test', needs: 'a b', dev: 'c', directory } }`. */
export function workspaceOf(packages) {
  const words = (text = '') => text.split(' ').filter(Boolean);
  const entries = Object.entries(packages).map(
    ([name, { scripts = 'build test', needs, dev, directory }]) => [
      name,
      {
        name,
        directory: directory ?? `packages/${name}`,
        scripts: Object.fromEntries(words(scripts).map((script) => [script, 'true'])),
        dependencies: [
          ...words(needs).map((name) => ({ name, dev: false })),
          ...words(dev).map((name) => ({ name, dev: true })),
        ],
      },
    ],
  );
  return { workspace: async () => ({ root: '/repo', packages: new Map(entries), commands: unused }) };
}

/** Options for a checkout that holds these files. */
export function filesOf(...names) {
  const root = slashed(path.resolve('/repo'));
  const list = (base) => names.map((name) => `${root}/${name}`).filter((file) => within(base, file));
  return { files: async () => ({ root, list }) };
}

export const EVERY_KEY = `
.defaults: &defaults { shell: bash, working-directory: web }
install: { run: npm ci, inputs: package-lock.json, on-demand: true, timeout-minutes: 1.5 }
db:
  run: ./db.sh
  service: true
  ready: { port: 5432, timeout: 30s }
  memory: 1.5GB
  lock: port
build:
  packages: '*'
  script: test
  needs: [install, ^build]
  outputs: [dist/**, '!dist/tmp']
  cache: { upstream: outputs, ignore-env: [A, B], values: true }
test:
  <<: *defaults
  name: Tests
  needs: db
  run: npm test
  matrix: { node: [22] }
  max-parallel: 2
  env: { V: 3.10, EMPTY: , RESULT: { from: needs.db.result } }
  priority: high
  timeout: 1m30s
  continue-on-error: true
  if: always()
  retry: { count: 2, delay: 500ms, backoff: 1.5 }
  cancels: watchdog
  weight: 2
watchdog: { delay: 10m, run: ./dump.sh }
lint:
  serial:
    - id: files
      parallel:
        list: git ls-files
        check: { stdin: list, chunk: { lines: 20, time: 1s, overlap: 2 }, max-parallel: 4, rate: 5/s, run: xargs wc }
`;

/** Each case is a graph, then its mistakes. */
export function refuses(cases) {
  test.each(cases)('%j', async (text, ...expected) => {
    expect(
      await mistakes(text, { ...workspaceOf({ lib: {}, web: {} }), ...filesOf('a.js', 'src/b.js') }),
    ).toEqual(expected);
  });
}
