// Splits a task into one member for each combination of its `matrix` and `for-each`.
import path from 'node:path';
import picomatch from 'picomatch';
import { parentOf, relativeTo, slashed } from '../../system/paths';
import { LIMITS, theLimit } from '../limits';
import type { Source, Span } from '../parse/source';
import type { Text } from '../parse/tree';
import { spanOf, type Definition } from '../schema/definitions';
import { matrixIds, matrixVariables, type Combination } from '../schema/matrix';
import { didYouMean, quoted } from '../wording';
import { parseGlobs, type Pattern } from './globs';
import { createNode, directoryOf, type TaskNode } from './node';

/** The files that `for-each` chooses from. Paths are absolute and have forward slashes. */
export interface SourceFiles {
  readonly root: string;
  /** The path itself if it is a file, or else the files under it, less ignored ones, `node_modules` and `.git`. */
  list(path: string): readonly string[];
}

const VARIABLE = /\$(MATRIX_[\p{L}\p{N}_]+)|\$\{(MATRIX_[\p{L}\p{N}_]+)\}/gu;
const FROM_PATH_VARIABLE = /[^/]*\$\{?MATRIX_PATH\b.*/;

export class Members {
  /** Whether each `for-each` glob has matched, by the error to give if it never does. One package's match is enough. */
  private readonly matched = new Map<string, { at: Span; message: string; found: boolean }>();

  constructor(
    private readonly files: SourceFiles | undefined,
    private readonly source: Source,
  ) {}

  of(node: TaskNode): TaskNode[] {
    const { id, spec } = node.definition;
    if (node.leftOut || !(spec.matrix ?? spec['for-each'])) return [node];
    const combinations: Combination[] = [];
    for (const combination of spec.matrix ?? [{ values: new Map(), labels: [] }]) {
      for (const each of this.withPaths(node, combination)) combinations.push(each);
      if (combinations.length > LIMITS.matrixCombinations) {
        this.source.abort(
          spanOf(node.definition, 'for-each'),
          `"for-each" makes more than ${theLimit('matrixCombinations')} tasks.`,
        );
      }
    }
    if (combinations.length === 0) return [{ ...node, leftOut: true }];

    return [...matrixIds(node.id, combinations)].map(([memberId, combination]) => {
      const directory = this.directory(node.definition, spec['working-directory'], combination);
      const [inputs, outputs] = [spec.inputs, spec.outputs].map(
        (globs) => globs && this.globs(node.definition, globs, combination),
      );
      return createNode({
        ...node,
        id: memberId,
        name: spec.name ? `${node.name} (${combination.labels.join(', ').replace(/\s+/g, ' ')})` : memberId,
        definition: { id, spec: { ...spec, inputs, outputs } },
        settings: { ...node.settings, directory: directory ?? node.settings.directory },
        family: id.text,
        combination,
      });
    });
  }

  reportUnmatchedGlobs(): void {
    for (const { at, message, found } of this.matched.values()) if (!found) this.source.report(at, message);
  }

  /** The combination once for each path that `for-each` matches, or unchanged if the task has no `for-each`. */
  private withPaths(node: TaskNode, combination: Combination): Combination[] {
    const { definition, settings } = node;
    const { 'for-each': written, 'working-directory': own } = definition.spec;
    const { files } = this;
    if (!written || !files) return [combination];
    // Globs start at the task's folder, or above it if that folder is itself named by $MATRIX_PATH.
    const start =
      this.directory(definition, own?.replace(FROM_PATH_VARIABLE, ''), combination) ?? settings.directory;
    const folder = slashed(path.resolve(files.root, directoryOf(node, start)));
    const parsed = parseGlobs(this.globs(definition, written, combination), folder, files.root, this.source);
    const paths = parsed?.patterns.flatMap((pattern) => {
      if (pattern.negated) return [];
      const found = matches(pattern, files).filter((match) => parsed.globs.matches(match));
      const at = pattern.written;
      const where = start && start !== '.' ? ` in ${quoted(start)}` : '';
      const message = `"for-each" has no match for ${quoted(at.text)}${where}. A glob for folders ends in "/", and ignored or excluded files do not count.`;
      const key = `${at.start} ${message}`;
      if (!this.matched.get(key)?.found) this.matched.set(key, { at, message, found: found.length > 0 });
      return found.map((match) => relativeTo(folder, match) || '.');
    });
    return [...new Set(paths)].sort().map((text) => ({
      values: new Map([...combination.values, ['path', { ...definition.id, text, plain: false }]]),
      labels: [...combination.labels, text],
    }));
  }

  private directory(
    definition: Definition,
    text: string | undefined,
    combination: Combination,
  ): string | undefined {
    const at = spanOf(definition, 'working-directory');
    return text && this.substitute(definition, text, at, matrixVariables(combination));
  }

  private globs(definition: Definition, globs: readonly Text[], combination: Combination): Text[] {
    const variables = matrixVariables(combination);
    const found = definition.spec['for-each'] && variables.get('MATRIX_PATH');
    if (found) variables.set('MATRIX_PATH', escapeGlob(found));
    return globs.map((glob) => ({ ...glob, text: this.substitute(definition, glob.text, glob, variables) }));
  }

  /** Replaces `$MATRIX_<KEY>` in a path, since no shell ever sees it. */
  private substitute(
    { id }: Definition,
    text: string,
    at: Span,
    variables: ReadonlyMap<string, string>,
  ): string {
    return text.replace(VARIABLE, (written, bare: string | undefined, braced: string) => {
      const name = bare ?? braced;
      const value = variables.get(name);
      // With an empty value, `dist/$MATRIX_NAME` would claim all of `dist`.
      if (value) return value;
      const advice = variables.has(name) ? '' : didYouMean(name, variables.keys());
      this.source.report(
        at,
        `A path needs a value for ${name} in every combination of ${quoted(id.text)}.${advice}`,
      );
      return written;
    });
  }
}

/** Unlike in `inputs`, matching a folder does not match what is in it. As in git, a folder without files does not exist. */
function matches({ base, glob, written }: Pattern, files: SourceFiles): string[] {
  let candidates = files.list(base);
  if (slashed(written.text).endsWith('/')) {
    const folders = new Set(candidates.filter((file) => file !== base).map(parentOf));
    for (const folder of folders) if (folder !== base) folders.add(parentOf(folder));
    candidates = [...folders];
  }
  if (glob === '') return candidates.filter((candidate) => candidate === base);
  const isMatch = picomatch(glob, { dot: true });
  return candidates.filter((candidate) => candidate !== base && isMatch(relativeTo(base, candidate)));
}

/** A name such as `[id].tsx` must match only itself. Brackets escape on Windows too, where a backslash cannot. */
function escapeGlob(name: string): string {
  return name.replace(/[*?[{]|(?<=[?*+@!])\(/g, '[$&]').replace(/^[!~\s]/, './$&');
}
