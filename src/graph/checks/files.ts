// The mistakes in `inputs` and `outputs` that show without looking at the disk.
import path from 'node:path';
import type { Globs } from '../../system/globs';
import { append } from '../../system/lists';
import { relativeTo, slashed, within } from '../../system/paths';
import { parseGlobs, type ParsedGlobs } from '../expand/globs';
import { ancestryTest, directoryOf, type TaskNode } from '../expand/node';
import type { Graph } from '../graph';
import type { Source } from '../parse/source';
import type { Text } from '../parse/tree';
import { quoted } from '../wording';

/** Only paths are compared, so any folder can stand for the root. */
const ROOT = slashed(path.resolve('/~root~'));

/** One positive glob in a task's `outputs`. */
interface Output {
  readonly node: TaskNode;
  readonly written: Text;
  /** All the outputs of its task, since an exclusion among them may take files away from this one. */
  readonly globs: Globs;
  /** Absolute. */
  readonly glob: string;
  /** The text before its first wildcard. Two globs can only overlap if one's prefix starts the other's. */
  readonly prefix: string;
  /** The ending, such as `.d.ts`, that follows its last wildcard, if there is one. */
  readonly extension: string;
}

/** Checks a task's globs, and gives its outputs for `checkOverlaps`. */
export function checkGlobs(node: TaskNode, source: Source): Output[] {
  const { spec } = node.definition;
  const [inputs, outputs] = [spec.inputs, spec.outputs].map(
    (texts) => texts && parseGlobs(texts, folderOf(node), ROOT, source),
  );
  if (inputs) checkExclusions(inputs, source);
  if (!outputs) return [];
  checkExclusions(outputs, source);
  return outputs.patterns.flatMap(({ written, negated, base, glob: rest }) => {
    if (negated) return [];
    // Whether an absolute working directory is inside the root only shows when the task runs.
    if ((!within(ROOT, base) && !path.isAbsolute(directoryOf(node))) || written.text.startsWith('~/')) {
      source.report(
        written,
        `Outputs must lie inside the root, as paths from the task's folder. ${quoted(written.text)} does not.`,
      );
      return [];
    }
    const glob = path.posix.join(base, rest.replace(/\\(?=[()])/g, ''));
    const extension = /\*(\.[\w.-]+)$/.exec(glob)?.[1] ?? '';
    const prefix = glob.replace(/([?*+@!]?\(|[*?[{\\])[^]*/, '');
    return [{ node, written, globs: outputs.globs, glob, prefix, extension }];
  });
}

function folderOf(node: TaskNode): string {
  return slashed(path.resolve(ROOT, directoryOf(node)));
}

/** An exclusion need not meet any glob beside it: it also applies to whatever the task is seen to read or write. */
function checkExclusions({ patterns }: ParsedGlobs, source: Source): void {
  // Exclusions at the start of a list apply last.
  const ordered = patterns.slice(patterns.findIndex(({ negated }) => !negated));
  for (const [index, exclusion] of ordered.entries()) {
    if (!exclusion.negated) continue;
    const undoing = ordered
      .slice(index)
      .find(({ negated, base, glob }) => !negated && /^(\*\*)?$/.test(glob) && within(base, exclusion.base));
    if (!undoing) continue;
    source.report(
      exclusion.written,
      `${quoted(exclusion.written.text)} can never apply: ${quoted(undoing.written.text)} after it matches those files again. Put the exclusion last.`,
    );
  }
}

/** Two tasks that may run at the same time must not write the same files if either is cached: its result would hold a mixture. */
export function checkOverlaps(outputs: readonly Output[], graph: Graph, source: Source): void {
  const descendsFrom = ancestryTest();
  const areOrdered = ({ node: a }: Output, { node: b }: Output): boolean =>
    graph.level(a.id) > graph.level(b.id) ? descendsFrom(a, b) : descendsFrom(b, a);
  // Both tests are slow in a large graph. Equal globs nearly always overlap, so for them the order is what decides.
  const conflict = (a: Output, b: Output): boolean =>
    a.node !== b.node &&
    (a.glob === b.glob ? !areOrdered(a, b) && overlap(a, b) : overlap(a, b) && !areOrdered(a, b));
  const [all, cached] = [new Map<string, Output[]>(), new Map<string, Output[]>()];
  for (const output of outputs) {
    append(all, output.prefix, output);
    if (output.node.definition.spec.cache) append(cached, output.prefix, output);
  }
  // By position, since every member of a matrix or a package task repeats the mistake.
  const reported = new Set<number>();
  for (const inner of cached.size > 0 ? outputs : []) {
    const candidates = inner.node.definition.spec.cache ? all : cached;
    for (let length = inner.prefix.length; length > 0 && !reported.has(inner.written.start); length--) {
      const outer = candidates.get(inner.prefix.slice(0, length))?.find((other) => conflict(inner, other));
      if (!outer) continue;
      reported.add(inner.written.start).add(outer.written.start);
      const [first, second] = inner.written.start <= outer.written.start ? [inner, outer] : [outer, inner];
      source.report(
        second.written,
        `The outputs of ${shown(first)} and ${shown(second)} overlap, and neither task waits for the other, so the cache cannot tell whose files are whose. ${overlapAdvice(first, second)}`,
      );
    }
  }
}

function overlapAdvice(first: Output, second: Output): string {
  const { family, combination } = first.node;
  const samePackage = first.node.package === second.node.package;
  if (family !== undefined && family === second.node.family) {
    const variable = first.node.definition.spec.matrix ? '$MATRIX_<KEY>' : '$MATRIX_PATH';
    return samePackage && combination
      ? `Give each its own files, as in dist/${variable}.`
      : `Give each package its own files, or order them with "needs: ^${family}".`;
  }
  // Within one package, or outside all, the mend belongs in the definition that the members share.
  const nameOf = ({ node }: Output): string =>
    quoted(
      samePackage
        ? node.definition.id.text
        : (node.package ? `${node.package.name}#` : '') + node.definition.id.text,
    );
  const needs = `Add ${nameOf(first)} to the "needs" of ${nameOf(second)}`;
  const hasMoreThan = (a: Output, b: Output): boolean =>
    examples(a.glob).some((file) => !b.globs.matches(file));
  const [wide, narrow] = hasMoreThan(first, second) ? [first, second] : [second, first];
  if (!hasMoreThan(wide, narrow)) return `${needs}, or give each its own files.`;
  const folder = folderOf(wide.node);
  const exclusion = within(folder, narrow.glob)
    ? relativeTo(folder, narrow.glob)
    : `/${relativeTo(ROOT, narrow.glob)}`;
  return `${needs}, or '!${exclusion}' to the "outputs" of ${nameOf(wide)}.`;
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
