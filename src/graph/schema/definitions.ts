// The forms in which tasks are written: a mapping by id or a list, and each task a script or a mapping.
import { isKey, taskFields, type Key, type Spec } from './fields';
import { isBlank, isNothing, repeated, type Pair, type Mapping, type Text, type Value } from '../parse/tree';
import { script } from './readers';
import type { Source, Span } from '../parse/source';
import { keySyntaxAdvice } from '../parse/yaml-errors';
import { quoted } from '../wording';

/** A task as written, before any expansion. */
export interface Definition {
  readonly id: Text;
  readonly spec: Spec;
  /** The tasks inside, if this is a group. */
  readonly members?: readonly Definition[];
}

export const ID = /^[^\s,*!^][^\s,*]*$/;

/** Where a key is written, or else the task's id. */
export function spanOf({ id, spec }: Definition, key: Key): Span {
  return spec.written.get(key)?.key ?? id;
}

export function readDefinitions(root: Value, source: Source): Definition[] {
  if (root.kind === 'mapping') refuseWrapper(root, source);
  const definitions = new DefinitionReader(source).tasks(root);
  if (definitions.length === 0) {
    source.throwIfErrors();
    source.abort(undefined, 'The graph has no tasks. Write one as "id: script", such as "test: npm test".');
  }
  return definitions;
}

/** A workflow or another tool's file nests its tasks under one key. One message about that is more use than many. */
function refuseWrapper({ entries }: Mapping, source: Source): void {
  for (const name of ['tasks', 'jobs', 'steps']) {
    const entry = entries.get(name);
    if (entry && holdsTasks(entry.value)) {
      source.abort(
        entry.key,
        `Tasks go at the top level of the graph. Remove "${name}:" and keep only the tasks under it.`,
      );
    }
  }
}

function holdsTasks(value: Value): boolean {
  if (value.kind !== 'mapping') return value.kind === 'list';
  return value.entries.size > 0 && ![...value.entries.keys()].every(isKey) && !value.entries.has('run');
}

function looksLikeTask(value: Value): boolean {
  if (value.kind !== 'mapping') return value.kind === 'text' && !isNothing(value);
  return ['run', 'packages', 'serial', 'parallel'].some((key) => value.entries.has(key));
}

class DefinitionReader {
  private readonly ids = new Map<string, Text>();

  constructor(private readonly source: Source) {}

  tasks(value: Value): Definition[] {
    if (value.kind === 'list') return value.items.flatMap((item) => this.listed(item) ?? []);
    if (value.kind === 'mapping')
      return [...value.entries.values()].flatMap((entry) => this.keyed(entry) ?? []);
    if (!isBlank(value)) {
      const advice = keySyntaxAdvice(value.text) ?? 'Write each as "id: script".';
      this.source.report(value, `Expected tasks, not the text ${quoted(value.text)}. ${advice}`);
    }
    return [];
  }

  private keyed({ key, value, hasAnchor }: Pair): Definition | undefined {
    if (key.text.startsWith('.') && !hasAnchor && (key.text.includes('/') || looksLikeTask(value))) {
      this.source.report(
        key,
        `${quoted(key.text)} starts with ".", so it is a template and never runs. For a task, use the id ${quoted(slug(key.text))}. For a template, give it an anchor (&name).`,
      );
    }
    if (key.text.startsWith('.') || key.text === '$schema') return undefined;
    if (key.text === 'needs' && value.kind !== 'mapping') {
      this.source.report(key, '"needs" stands where a task should. Indent it under its task, beside "run".');
      return undefined;
    }
    if (key.text === 'env' && value.kind === 'mapping' && holdsTasks(value)) {
      this.source.report(
        key,
        '"env" stands where a task should. Set variables on a task, on a group, or on the workflow step.',
      );
      return undefined;
    }
    const spec = this.spec(key, value);
    if (spec.id && spec.id.text !== key.text) {
      this.source.report(
        spec.id,
        `This task already has the id ${quoted(key.text)}. Remove "id", or use "name".`,
      );
    }
    return this.define(key, spec);
  }

  private listed(item: Value): Definition | undefined {
    const id = item.kind === 'mapping' ? item.entries.get('id') : undefined;
    if (!id) {
      this.source.report(item, missingId(item));
      // This looks like a pasted workflow step, so report its other mistakes now too.
      if (item.kind === 'mapping' && (item.entries.has('run') || item.entries.has('uses')))
        taskFields.read(item, 'task', this.source);
      return undefined;
    }
    const spec = this.spec(id.key, item);
    return spec.id && this.define(spec.id, spec);
  }

  private spec(id: Text, value: Value): Spec {
    const bare = { written: new Map<string, Pair>(), hasErrors: false };
    if (isBlank(value)) return bare;
    if (value.kind === 'list' && this.source.text.charAt(value.start) !== '[') {
      this.source.report(
        value,
        `The task ${quoted(id.text)} is a list. Write its keys without "-", a script of several lines under "|", or nested tasks under "serial".`,
      );
      return { ...bare, hasErrors: true };
    }
    if (value.kind === 'mapping') return taskFields.read(value, id.text, this.source) ?? bare;
    const startsWithKey =
      value.kind === 'text' && value.plain && isKey(/^([\w-]+)[:\uFF1A]/.exec(value.text)?.[1] ?? '');
    const typo = startsWithKey && keySyntaxAdvice(value.text);
    if (typo) this.source.report(value, typo);
    const run = script.read(value, id.text, this.source);
    return { ...bare, run, hasErrors: run === undefined };
  }

  private define(id: Text, spec: Spec): Definition | undefined {
    const problem = idProblem(id.text);
    if (problem) this.source.report(id, problem);
    const first = this.ids.get(id.text);
    if (first) {
      this.source.report(id, repeated(id, first, this.source));
      return undefined;
    }
    this.ids.set(id.text, id);
    const nested = spec.serial ?? spec.parallel;
    if (!nested) return { id, spec };
    if (
      nested.kind === 'text' ||
      (nested.kind === 'list' ? nested.items.length : nested.entries.size) === 0
    ) {
      const key = spec.serial ? 'serial' : 'parallel';
      this.source.report(
        spanOf({ id, spec }, key),
        `"${key}" must hold tasks, written as those at the top level are.`,
      );
      return { id, spec, members: [] };
    }
    return { id, spec, members: this.tasks(nested) };
  }
}

function idProblem(id: string): string | undefined {
  const invisible = /[^\S ]|[^ -~\xa0-\uffff]|[\u200B\u2060]/.exec(id)?.[0];
  if (invisible) {
    const code = invisible.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0');
    return `This id holds the invisible character U+${code}. Remove it, or indent with ordinary spaces.`;
  }
  if (ID.test(id)) return undefined;
  if (id === '') return 'This task has an empty id.';
  const rule = /^[!^]/.test(id) ? 'start with "!" or "^"' : 'hold spaces, commas or "*"';
  return `The id ${quoted(id)} could not be named as a target: an id cannot ${rule}. Use ${quoted(slug(id))}, with "name" for the text to show.`;
}

function missingId(item: Value): string {
  const start = 'A task in a list needs an "id".';
  if (item.kind !== 'mapping')
    return `${start} Write { id: …, run: … }, or a mapping of "id: script" lines without "-".`;
  const name = item.entries.get('name')?.value;
  if (name?.kind === 'text') return `${start} "name" is only shown: add "id: ${slug(name.text)}".`;
  const [first = 'run'] = item.entries.keys();
  return isKey(first) || first === 'uses'
    ? start
    : `${start} If that is ${quoted(first)}, remove the "-" before it.`;
}

function slug(text: string): string {
  return (
    text
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}]+/gu)
      ?.join('-') ?? 'task'
  );
}
