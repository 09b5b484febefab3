import picomatch from 'picomatch';
import { messageOf } from '../../system/errors';
import { Globs, type Rule } from '../../system/globs';
import type { Source } from '../parse/source';
import type { Text } from '../parse/tree';
import { quoted } from '../wording';

/** One pattern of `inputs`, `outputs` or `for-each`. */
export interface Pattern extends Rule {
  readonly written: Text;
}

export interface ParsedGlobs {
  readonly globs: Globs;
  readonly patterns: readonly Pattern[];
}

/** Gives undefined after reporting a pattern that no path can match. */
export function parseGlobs(
  texts: readonly Text[],
  directory: string,
  root: string,
  source: Source,
): ParsedGlobs | undefined {
  const patterns = texts.flatMap((written) => {
    const path = written.text.replace(/^!(?!\()/, '');
    try {
      const [rule] = /^\S/.test(path) ? new Globs(directory, [path], root).positive : [];
      // picomatch compiles what it cannot read, such as [z-a], to an expression that never matches.
      if (rule && picomatch.makeRe(rule.glob || '*').source !== '$^')
        return [{ ...rule, written, negated: path !== written.text }];
      source.report(
        written,
        `The glob ${quoted(written.text)} can match no path. Write it as in src/** or '!src/tmp'.`,
      );
    } catch (error) {
      source.report(written, `${messageOf(error)}.`);
    }
    return [];
  });
  if (patterns.length < texts.length) return undefined;
  const all = texts.map(({ text }) => text);
  return { patterns, globs: new Globs(directory, all, root) };
}
