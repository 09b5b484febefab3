// `inputs` and `outputs`. A glob that matches a folder matches all that is in it.
import path from 'node:path';
import picomatch from 'picomatch';
import { memoize } from './lists';
import { nameOf, relativeTo, slashed, within } from './paths';

export interface Rule {
  readonly text: string;
  readonly negated: boolean;
  /** The absolute path before the first wildcard. */
  readonly base: string;
  /** The rest, which is empty if there is no wildcard. */
  readonly glob: string;
}

const matchers = new Map<string, picomatch.Matcher>();

function covers({ base, glob }: Rule, file: string): boolean {
  if (!within(base, file)) return false;
  if (glob === '' || glob === '**') return true;
  const matcher = memoize(matchers, glob, () => picomatch([glob, `${glob}/**`], { dot: true }));
  return file !== base && matcher(relativeTo(base, file));
}

export function names({ text }: Rule, folder: string): boolean {
  return text.split(/[/{},]/).includes(nameOf(folder));
}

function reaches(rule: Rule, folder: string): boolean {
  if (rule.glob.includes('**') || folder === rule.base || covers(rule, folder)) return true;
  return relativeTo(rule.base, folder).split('/').length < rule.glob.split('/').length;
}

/** Whether the folder's path fits the start of the glob. Braces that hold a slash are taken to fit. */
function leadsInto(rule: Rule, folder: string): boolean {
  if (within(folder, rule.base)) return true;
  if (!within(rule.base, folder)) return false;
  const steps = rule.glob.split('/').slice(0, relativeTo(rule.base, folder).split('/').length);
  const end = steps.indexOf('**') + 1 || steps.length;
  return /\{[^}]*\//.test(rule.glob) || covers({ ...rule, glob: steps.slice(0, end).join('/') }, folder);
}

function ruleOf(directory: string, text: string, root: string): Rule {
  const negated = /^!(?!\()/.test(text);
  const written = slashed(text.slice(negated ? 1 : 0));
  // Brackets without an operator, as in app/(shop)/, are part of a name.
  const pattern = written.replace(/^\/+|\/+$/g, '').replace(/(?<![?*+@!\\])\(([^()|]*)\)/g, '\\($1\\)');
  const segments = pattern.split('/');
  const wild = segments.findIndex((segment) => /[*?[{]|(?<!\\)\(/.test(segment));
  const fixed = wild < 0 ? segments.length : wild;
  const glob = segments.slice(fixed).join('/');
  if (/(^|[/{,])\.\.?($|[/},])/.test(glob)) throw new Error(`"${text}" has "." or ".." after a wildcard`);
  const start = segments.slice(0, fixed).join('/').replace(/\\(.)/g, '$1');
  return {
    text,
    negated,
    base: slashed(path.resolve(written.startsWith('/') ? root : directory, start)),
    glob,
  };
}

export class Globs {
  private readonly rules: readonly Rule[];
  readonly positive: readonly Rule[];
  /** The same for globs that mean the same. */
  readonly id: string;
  readonly bases: readonly string[];

  /** Patterns start at `directory`, or at the run's `root` if they begin with `/` or `!/`. */
  constructor(directory: string, patterns: readonly string[], root: string) {
    const rules = patterns.map((text) => ruleOf(directory, text, root));
    // The last match decides, but an exclusion that comes first is meant to exclude too.
    const first = rules.findIndex(({ negated }) => !negated);
    this.rules = [...rules.slice(first), ...rules.slice(0, first)];
    this.positive = rules.filter(({ negated }) => !negated);
    this.bases = this.positive.map(({ base }) => base);
    this.id = [directory, ...patterns].join('\0');
  }

  get onlyExcludes(): boolean {
    return this.positive.length === 0 && this.rules.length > 0;
  }

  /** Whether a `!` takes the file out, whether or not another glob would have taken it. */
  excludes(file: string): boolean {
    return this.rules.findLast((rule) => covers(rule, file))?.negated === true;
  }

  matches(file: string): boolean {
    return this.rules.findLast((rule) => covers(rule, file))?.negated === false;
  }

  /** Whether something in the folder may match, even if it is not there yet. */
  mayMatchIn(folder: string): boolean {
    return this.positive.some(
      (rule) => leadsInto(rule, folder) && (within(folder, rule.base) || !this.excludes(folder)),
    );
  }

  /** Whether the file matches, and this rule is one that takes it. */
  takes(rule: Rule, file: string): boolean {
    return covers(rule, file) && this.matches(file);
  }

  /** Whether the rule may take something in this folder. */
  enters(rule: Rule, folder: string): boolean {
    const last = this.rules.findLast((other) => !other.negated || covers(other, folder));
    return reaches(rule, folder) && last?.negated !== true;
  }
}
