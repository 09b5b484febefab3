import { loadGraph } from '../../src/graph/load';
import { Refusal } from '../../src/refusal';

const unused = () => {
  throw new Error('This graph should not ask for that');
};

export function load(text, options = {}) {
  return loadGraph({ text }, { targets: '', skip: '', contexts: unused, workspace: unused, ...options });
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
    if (!(error instanceof Refusal)) throw error;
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
