// YAML text to a tree of texts, lists and mappings, with aliases and merge keys resolved.
import {
  isAlias,
  isMap,
  isScalar,
  parseDocument,
  type Alias,
  type ParsedNode,
  type Scalar,
  type YAMLMap,
} from 'yaml';
import { LIMITS, theLimit } from '../limits';
import type { Source, Span } from './source';
import { indicatorAdvice, QUOTE_IT, reportSyntaxErrors } from './yaml-errors';
import { didYouMean, placeholderAdvice, quoted } from '../wording';

export interface Text extends Span {
  readonly kind: 'text';
  /** As typed: `1.10` and `true` are text too. */
  readonly text: string;
  /** Written without quotes. */
  readonly plain: boolean;
}

interface List extends Span {
  readonly kind: 'list';
  readonly items: readonly Value[];
}

export interface Pair {
  readonly key: Text;
  readonly value: Value;
  /** Whether an anchor is set on the value or anywhere inside it. */
  readonly hasAnchor: boolean;
}

export interface Mapping extends Span {
  readonly kind: 'mapping';
  readonly entries: ReadonlyMap<string, Pair>;
}

export type Value = Text | List | Mapping;

export function isBlank(value: Value): boolean {
  return value.kind === 'text' && value.text.trim() === '';
}

/** Blank or YAML's null, which is how tools write an empty list or mapping. */
export function isNothing(value: Value): boolean {
  return isBlank(value) || (value.kind === 'text' && value.plain && /^(~|null|Null|NULL)$/.test(value.text));
}

/** Throws at once if the text is not valid YAML, since further messages about a wrong tree would mislead. */
export function parse(source: Source): Value {
  if (source.text.length > LIMITS.characters) {
    source.abort(undefined, `The graph is longer than ${theLimit('characters')} characters.`);
  }
  if (source.text.includes('\0')) {
    source.abort(undefined, 'The graph is not UTF-8 text; it looks like UTF-16. Save it as UTF-8.');
  }
  // The library's check for repeated keys is quadratic, as is its way of resolving aliases. TreeBuilder does both.
  const options = { schema: 'failsafe', uniqueKeys: false, prettyErrors: false };
  const { contents, errors } = parseDocument(alignFirstLine(source.text), options);
  reportSyntaxErrors(errors, source);
  source.throwIfErrors();
  return new TreeBuilder(source).build(contents, 0, 0);
}

/** Pasting often indents the first line alone. Turning that indent into empty lines keeps every offset. */
function alignFirstLine(text: string): string {
  const first = /^( *)[^\s#]/m.exec(text);
  if (!first?.[1] || !/\n[^\s#]/.test(text.slice(first.index))) return text;
  return (
    text.slice(0, first.index) + '\n'.repeat(first[1].length) + text.slice(first.index + first[1].length)
  );
}

class TreeBuilder {
  private readonly anchors = new Map<string, { value: Value; size: number; height: number }>();
  /** The number of values so far, and their depth, with every alias expanded. Both are limited. */
  private size = 0;
  private deepest = 0;
  private aliased = 0;
  private anchorCount = 0;
  private misread = false;

  constructor(private readonly source: Source) {}

  build(node: ParsedNode | null, offset: number, depth: number): Value {
    if (!node) return { kind: 'text', text: '', plain: true, start: offset, end: offset };
    const at = { start: node.range[0], end: node.range[1] };
    const { size, deepest } = this;
    this.deepest = 0;
    this.reach(depth, at);
    const value = isAlias(node) ? this.alias(node, at, depth) : this.written(node, at, depth);
    if (node.anchor)
      this.anchors.set(node.anchor, { value, size: this.size - size, height: this.deepest - depth });
    if (node.anchor) this.anchorCount++;
    this.deepest = Math.max(deepest, this.deepest);
    if (depth === 0 && this.misread) this.source.throwIfErrors();
    return value;
  }

  private written(node: Exclude<ParsedNode, Alias>, at: Span, depth: number): Value {
    this.size++;
    if (node.tag?.startsWith('!')) {
      const start = this.source.text.lastIndexOf(node.tag, at.start - 1);
      this.reportMisread({ start, end: at.end }, indicatorAdvice('!'));
    }
    if (node.anchor && /^[&>]/.test(node.anchor)) this.reportMisread(at, indicatorAdvice('&'));
    if (isScalar(node)) return this.text(node, at);
    if (isMap(node)) return { kind: 'mapping', entries: this.entries(node, depth), ...at };
    return { kind: 'list', items: node.items.map((item) => this.build(item, at.start, depth + 1)), ...at };
  }

  private text(node: Scalar.Parsed, at: Span): Text {
    const text = node.source;
    const plain = node.type === 'PLAIN';
    if (text.includes('\uFFFD') && this.source.slice(at).includes('\uFFFD')) {
      this.reportMisread(at, 'This holds bytes that are not UTF-8. Save the graph as UTF-8.');
    }
    if (plain && node.comment && commentCutsQuote(text, node.comment)) {
      this.source.report(
        at,
        `YAML reads " #" as the start of a comment, which cuts this value short. ${QUOTE_IT}`,
      );
    }
    return { kind: 'text', text, plain, start: at.start, end: at.end };
  }

  private alias({ source: name }: Alias, at: Span, depth: number): Value {
    const anchor = this.anchors.get(name);
    if (!anchor) {
      const message = /^\w[\w-]*$/.test(name)
        ? `No anchor &${name} is complete before this alias.${didYouMean(name, this.anchors.keys()) || ' If it is a pattern, put it in quotes.'}`
        : indicatorAdvice('*');
      this.reportMisread(at, message);
      return { kind: 'mapping', entries: new Map(), ...at };
    }
    this.size += anchor.size;
    this.aliased += anchor.size;
    if (this.aliased > LIMITS.aliasedValues) {
      this.source.abort(at, `Aliases repeat more than ${theLimit('aliasedValues')} values.`);
    }
    this.reach(depth + anchor.height, at);
    return { ...anchor.value, ...at };
  }

  private entries(node: YAMLMap.Parsed, depth: number): Map<string, Pair> {
    const entries = new Map<string, Pair>();
    const merged: Value[] = [];
    for (const pair of node.items) {
      const key = this.build(pair.key, node.range[0], depth + 1);
      const { anchorCount } = this;
      const value = this.build(pair.value, key.end, depth + 1);
      if (key.kind !== 'text') {
        const written = this.source.slice(this.source.lineAround(key.start));
        this.reportMisread(
          key,
          written.includes('${{')
            ? placeholderAdvice(written)
            : `YAML reads this as a key, which must be plain text. ${QUOTE_IT}`,
        );
      } else if (key.plain && key.text === '<<') {
        for (const template of value.kind === 'list' ? value.items : [value]) merged.push(template);
      } else {
        const first = entries.get(key.text);
        if (first) this.source.report(key, repeated(key, first.key, this.source));
        else entries.set(key.text, { key, value, hasAnchor: this.anchorCount > anchorCount });
      }
    }
    for (const template of merged) {
      if (template.kind !== 'mapping')
        this.source.report(template, '"<<" merges mappings, such as <<: *defaults.');
      else for (const [name, entry] of template.entries) if (!entries.has(name)) entries.set(name, entry);
    }
    return entries;
  }

  private reach(depth: number, at: Span): void {
    if (depth > LIMITS.nesting)
      this.source.abort(at, `This is nested deeper than ${theLimit('nesting')} levels.`);
    this.deepest = depth;
  }

  private reportMisread(at: Span, message: string): void {
    this.misread = true;
    this.source.report(at, message);
  }
}

export function repeated(name: Text, first: Span, source: Source): string {
  return `${quoted(name.text)} is already defined on line ${source.lineNumber(first.start)}.`;
}

/** As in `echo "fixes #12"`, where a quote opens in the value and closes in what YAML takes for a comment. */
function commentCutsQuote(text: string, comment: string): boolean {
  const open = /(?:^|[\s=])(["'])/.exec(text.replace(/\\.|"[^"]*"|'[^']*'/g, '_'))?.[1];
  return open !== undefined && comment.includes(open);
}
