// What can be told of `inputs` and `outputs` without looking at the disk.
import path from 'node:path';
import { slashed, within } from '../../system/paths';
import { Globs } from '../../system/globs';
import { messageOf } from '../../system/errors';
import type { TaskNode } from '../expand/node';
import { append } from '../../system/lists';
import type { Text } from '../parse/tree';
import type { Source } from '../parse/source';
import { directoryOf } from '../expand/task';
import { quoted } from '../wording';

/** Only paths are compared, so any folder can stand for the root. */
const ROOT = slashed(path.resolve('/~root~'));

interface Output {
  readonly node: TaskNode;
  readonly written: Text;
  /** All the outputs of its task, since an exclusion among them may take files away from it. */
  readonly globs: Globs;
  /** Absolute. */
  readonly glob: string;
  /** The text before its first wildcard. Two globs can only overlap if one's prefix starts the other's. */
  readonly prefix: string;
  /** The ending, such as `.d.ts`, that follows its last wildcard, if there is one. */
  readonly extension: string;
}

export function checkFiles(nodes: readonly TaskNode[], source: Source): void {
  const globsOf = ({ definition: { spec } }: TaskNode): Text[] => [
    ...(spec.inputs ?? []),
    ...(spec.outputs ?? []),
  ];
  // The members of a package task all have the same ones.
  const malformed = new Set(
    [...new Set(nodes.flatMap(globsOf))].filter((glob) => !isWellFormed(glob, source)),
  );
  const outputs = nodes
    .filter((node) => !globsOf(node).some((glob) => malformed.has(glob)))
    .flatMap((node) => outputsOf(node, node.definition.spec.outputs ?? [], source));
  checkSharing(outputs, source);
}

function isWellFormed(glob: Text, source: Source): boolean {
  try {
    new Globs(ROOT, [glob.text], ROOT);
    return true;
  } catch (error) {
    source.report(glob, `${messageOf(error)}.`);
    return false;
  }
}

function outputsOf(node: TaskNode, texts: readonly Text[], source: Source): Output[] {
  if (texts.length === 0) return [];
  const directory = path.resolve(ROOT, directoryOf(node));
  const globs = new Globs(
    directory,
    texts.map(({ text }) => text),
    ROOT,
  );
  return texts.flatMap((written) => {
    if (written.text.startsWith('!')) return [];
    const glob = slashed(
      written.text.startsWith('/') ? path.join(ROOT, written.text) : path.resolve(directory, written.text),
    );
    // Whether an absolute working directory is inside the root only shows when the task runs.
    const outside = !within(ROOT, glob) && !path.isAbsolute(directoryOf(node));
    if (outside || written.text.startsWith('~/')) {
      source.report(
        written,
        `Outputs must lie inside the root, as paths from the task's folder. ${quoted(written.text)} does not.`,
      );
      return [];
    }
    return [
      {
        node,
        written,
        globs,
        glob,
        extension: /\*(\.[\w.-]+)$/.exec(glob)?.[1] ?? '',
        prefix: glob.replace(/([?*+@!]?\(|[*?[{\\])[^]*/, ''),
      },
    ];
  });
}

/** A cache hit makes a task's outputs exactly the stored ones, which would undo another task's work on them. */
function checkSharing(outputs: readonly Output[], source: Source): void {
  const [all, cached] = [new Map<string, Output[]>(), new Map<string, Output[]>()];
  for (const output of outputs) {
    append(all, output.prefix, output);
    if (isCached(output)) append(cached, output.prefix, output);
  }
  // By position, since every member of a matrix or a package task repeats the mistake.
  const reported = new Set<number>();
  for (const inner of cached.size > 0 ? outputs : []) {
    const rivals = isCached(inner) ? all : cached;
    for (let length = inner.prefix.length; length > 0 && !reported.has(inner.written.start); length--) {
      const outer = rivals
        .get(inner.prefix.slice(0, length))
        ?.find((other) => other.node !== inner.node && overlap(inner, other));
      if (!outer) continue;
      reported.add(inner.written.start).add(outer.written.start);
      const [first, second] = inner.written.start <= outer.written.start ? [inner, outer] : [outer, inner];
      const advice =
        first.node.combination && first.written.start === second.written.start
          ? 'Give each its own files, with a value of the matrix in the path, as in dist/$MATRIX_<KEY>.'
          : 'Give each its own files.';
      const restored = quoted((isCached(first) ? first : second).node.id);
      source.report(
        second.written,
        `The outputs of ${shown(first)} and ${shown(second)} overlap, so restoring ${restored} from the cache would undo the other's work. ${advice}`,
      );
    }
  }
}

function isCached({ node }: Output): boolean {
  return Boolean(node.definition.spec.cache);
}

function shown({ node, glob }: Output): string {
  return `${quoted(node.id)} (${glob.replace(`${ROOT}/`, '').replace(ROOT, '.')})`;
}

/** Looks for a file that both tasks would claim, so that no graph is refused on a mere suspicion. */
function overlap(inner: Output, outer: Output): boolean {
  if (!inner.extension.endsWith(outer.extension) && !outer.extension.endsWith(inner.extension)) return false;
  const [ours, theirs] = [examples(inner.glob), examples(outer.glob)];
  // As in `dist/esm/**` against `dist/**/*.js`. A name with an extension is not taken for a folder.
  const folder = inner.prefix.replace(/\/$/, '');
  const endings = path.posix.extname(folder) === '' ? theirs.flatMap(tails) : [];
  const mixed = endings.map((ending) => `${folder}/${ending}`);
  return [...ours, ...theirs, ...mixed].some(
    (file) => inner.globs.matches(file) && outer.globs.matches(file),
  );
}

/** Paths that a glob matches: one for each choice in its first braces. */
function examples(glob: string): string[] {
  const braces = /\{([^{}]*)\}/.exec(glob);
  const choices = braces?.[1]?.split(',').map((choice) => glob.replace(braces[0], () => choice)) ?? [glob];
  return choices.map((choice) => choice.replace(/\{([^,{}]*)[^{}]*\}/g, '$1').replace(/\*+|\?/g, '_'));
}

function tails(file: string): string[] {
  return file.split('/').map((_, index, parts) => parts.slice(index).join('/'));
}
