// A cache hit makes a task's outputs exactly the stored ones, which would undo another task's work on the same files.
import path from 'node:path';
import picomatch from 'picomatch';
import type { Draft } from '../draft';
import { append } from '../lists';
import type { Text } from '../parse';
import type { Source } from '../source';
import { directoryOf } from '../task';
import { quoted } from '../wording';

interface Output {
  readonly draft: Draft;
  readonly written: Text;
  /** From the root. */
  readonly glob: string;
  /** The part of it before any wildcard. */
  readonly base: string;
}

export function checkOutputs(drafts: readonly Draft[], source: Source): void {
  const outputs = drafts.flatMap((draft) => outputsOf(draft, source));
  const byBase = new Map<string, Output[]>();
  for (const output of outputs) append(byBase, output.base, output);

  const reported = new Set<Text>();
  for (const inner of outputs) {
    for (const outer of enclosing(inner.base).flatMap((base) => byBase.get(base) ?? [])) {
      if (reported.has(inner.written)) break;
      const cached = [inner, outer].find(({ draft }) => draft.definition.spec.cache)?.draft;
      if (!cached || outer.draft === inner.draft || !overlap(inner, outer)) continue;
      const [first, second] =
        inner.written.start < outer.written.start || inner.written === outer.written
          ? [inner, outer]
          : [outer, inner];
      reported.add(inner.written).add(outer.written);
      source.report(
        second.written,
        `The outputs of ${quoted(first.draft.id)} (${first.glob}) and ${quoted(second.draft.id)} (${second.glob}) overlap, so restoring ${quoted(cached.id)} from the cache would undo the other's work. Give each its own files.`,
      );
    }
  }
}

function outputsOf(draft: Draft, source: Source): Output[] {
  return (draft.definition.spec.outputs ?? []).flatMap((written) => {
    if (written.text.startsWith('!')) return [];
    const glob = fromRoot(draft, written.text);
    if (path.win32.isAbsolute(written.text) || /^~\//.test(written.text) || /^\.\.(\/|$)/.test(glob)) {
      source.report(
        written,
        `Outputs must lie inside the root, as paths from the task's folder. ${quoted(written.text)} does not.`,
      );
      return [];
    }
    return [{ draft, written, glob, base: picomatch.scan(glob).base || '.' }];
  });
}

function fromRoot(draft: Draft, glob: string): string {
  return path.posix.join(directoryOf(draft), glob).replace(/(?<=.)\/$/, '');
}

/** A path and the folders that hold it. */
function enclosing(base: string): string[] {
  const parts = base.split('/');
  return [...new Set(['.', ...parts.map((_, index) => parts.slice(0, index + 1).join('/'))])];
}

/** Looks for a file that both tasks would claim, so that no graph is refused on a mere suspicion. */
function overlap(inner: Output, outer: Output): boolean {
  const names = examples(outer.glob).map((file) => path.posix.basename(file));
  const files = [
    ...examples(inner.glob),
    ...examples(outer.glob),
    // A base that looks like a file's name is not taken for a folder.
    ...(inner.base === inner.glob && path.posix.extname(inner.base)
      ? []
      : names.map((name) => path.posix.join(inner.base, name))),
  ];
  return files.some((file) => claims(inner, file) && claims(outer, file));
}

/** Paths that a glob matches: one for each choice in its first braces. */
function examples(glob: string): string[] {
  const braces = /\{([^{}]*)\}/.exec(glob);
  const choices = braces?.[1]?.split(',').map((choice) => glob.replace(braces[0], () => choice)) ?? [glob];
  return choices.map((choice) => choice.replace(/\{([^,{}]*)[^{}]*\}/g, '$1').replace(/\*+|\?/g, '_'));
}

/** A glob that matches a folder takes in all that the folder holds. */
function claims({ draft, glob }: Output, file: string): boolean {
  const covers = (pattern: string): boolean =>
    pattern === '.' || picomatch.isMatch(file, [pattern, `${pattern}/**`], { dot: true });
  const exclusions = (draft.definition.spec.outputs ?? []).filter(({ text }) => text.startsWith('!'));
  return covers(glob) && !exclusions.some(({ text }) => covers(fromRoot(draft, text.slice(1))));
}
