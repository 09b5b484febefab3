// Checks the expressions of `if` and `from` against the graph, and binds them to their task.
import type { data } from '@actions/expressions';
import { truthy } from '@actions/expressions/result';
import { parentNodes, type TaskNode } from '../expand/node';
import { membersFor } from '../expand/link';
import { shortestPath } from '../digraph';
import { toData, type Combination } from '../schema/matrix';
import type { Expression } from '../model';
import type { Names } from '../expand/names';
import type { Text } from '../parse/tree';
import type { Source } from '../parse/source';
import type { Compile } from '../expand/task';
import { didYouMean, quoted } from '../wording';
import { evaluate, fromJson, toText, type Bindings } from './evaluate';
import { FROM_STEP, parseExpression, type Access, type Parsed } from './syntax';

interface Setup {
  readonly names: Names;
  readonly groupOf: ReadonlyMap<TaskNode, readonly TaskNode[]>;
  readonly source: Source;
  contexts(): Readonly<Record<string, unknown>>;
}

export function compiler(setup: Setup): Compile {
  const instance = new Compiler(setup);
  return (texts, node) => instance.compile(texts, node);
}

class Compiler {
  private readonly parsed = new Map<string, Parsed | string>();
  private readonly knownDescendants = new Map<TaskNode, Set<TaskNode>>();
  private readonly matrixKeys = new Map<readonly Combination[], Set<string>>();
  private outside?: Map<string, data.ExpressionData>;

  constructor(private readonly setup: Setup) {}

  compile(texts: readonly Text[], node: TaskNode): Expression | undefined {
    const parts = texts.flatMap((text) => this.check(text, node) ?? []);
    if (parts.length < texts.length) return undefined;
    const accesses = parts.flatMap((part) => part.accesses);
    const { reads, bindings } = this.bind(accesses, node);
    const checksStatus = parts.some((part) => part.checksStatus);
    return {
      source: texts.map(({ text }) => (texts.length > 1 ? `(${text})` : text)).join(' && '),
      reads,
      checksStatus,
      holds: (scope) =>
        (checksStatus || scope.status.success) &&
        parts.every(({ tree }) => truthy(evaluate(tree, bindings, scope))),
      text: (scope) => parts.map(({ tree }) => toText(evaluate(tree, bindings, scope))).join(''),
    };
  }

  private check(text: Text, node: TaskNode): Parsed | undefined {
    const parsed = this.parsed.get(text.text) ?? parseExpression(text.text);
    this.parsed.set(text.text, parsed);
    const problems =
      typeof parsed === 'string'
        ? [parsed]
        : parsed.accesses.flatMap((access) => this.problem(access, node) ?? []);
    for (const problem of problems) this.setup.source.report(text, problem);
    return typeof parsed === 'string' || problems.length > 0 ? undefined : parsed;
  }

  private problem([context, key, field]: Access, node: TaskNode): string | undefined {
    if (context === 'matrix') return this.matrixProblem(key, node);
    if (context === 'github' && key === 'token')
      return `"github.token" is not passed to dagrun. ${FROM_STEP}`;
    if (context !== 'needs') return undefined;
    const unreadable = key === undefined ? undefined : this.needProblem(key, node);
    if (unreadable !== undefined || field === undefined || /^(result|outputs)$/i.test(field))
      return unreadable;
    return `A task under "needs" has "result" and "outputs", not ${quoted(field)}.`;
  }

  private matrixProblem(key: string | undefined, { definition: { id, spec } }: TaskNode): string | undefined {
    if (!spec.matrix)
      return spec.hasErrors
        ? undefined
        : `This expression reads "matrix", but ${quoted(id.text)} has none. Is it a value of the job's matrix? ${FROM_STEP}`;
    const keys =
      this.matrixKeys.get(spec.matrix) ??
      new Set(spec.matrix.flatMap(({ values }) => [...values.keys()].map((name) => name.toLowerCase())));
    this.matrixKeys.set(spec.matrix, keys);
    if (key === undefined || keys.has(key.toLowerCase())) return undefined;
    return `The matrix of ${quoted(id.text)} has no key ${quoted(key)}.${didYouMean(key, keys)}`;
  }

  private needProblem(id: string, node: TaskNode): string | undefined {
    const { names, groupOf } = this.setup;
    if (!names.has(id)) return `This expression reads ${names.unknown(id)}`;
    const members = this.members(id, node);
    const reader = quoted(node.definition.id.text);
    if (groupOf.has(node) && members.some((member) => groupOf.get(member) === groupOf.get(node))) {
      return `This expression reads ${quoted(id)}, which starts together with ${reader} in a stream and so has no result yet.`;
    }
    if (node.definition.spec.hasErrors || members.every((member) => this.descends(node, member)))
      return undefined;
    return `This expression reads ${quoted(id)}, which ${reader} does not wait for. Add it to "needs".`;
  }

  /** Remembers each way found, so that a long chain in which every task reads the first is walked once. */
  private descends(node: TaskNode, ancestor: TaskNode): boolean {
    if (node.needs.has(ancestor)) return true;
    const known = this.knownDescendants.get(ancestor) ?? new Set([ancestor]);
    this.knownDescendants.set(ancestor, known);
    const path = shortestPath(node, (other) => known.has(other) || other.needs.has(ancestor), parentNodes);
    for (const other of path ?? []) known.add(other);
    return path !== undefined;
  }

  private members(id: string, node: TaskNode): TaskNode[] {
    return membersFor(node, id, this.setup.names).filter(({ leftOut }) => !leftOut);
  }

  private bind(accesses: readonly Access[], node: TaskNode): { reads: string[]; bindings: Bindings } {
    const keys = accesses.filter(([context]) => context === 'needs').map(([, key]) => key);
    const direct = keys.includes(undefined) ? [...node.needs.keys()].map(({ id }) => id) : [];
    const plainIds = (id: string): string[] => this.members(id, node).map((member) => member.id);
    const reads = new Set([...direct, ...keys.flatMap((key) => (key === undefined ? [] : plainIds(key)))]);
    const members = (id: string): string[] => {
      const ids = plainIds(id);
      if (this.setup.names.has(id) && ids.every((member) => reads.has(member))) return ids;
      throw new Error(`${quoted(id)} is not among the needs of ${quoted(node.id)}`);
    };

    const uses = (name: string): boolean => accesses.some(([context]) => context === name);
    const fixed = new Map(uses('github') || uses('runner') ? this.outsideContexts() : []);
    if (uses('matrix')) {
      fixed.set(
        'matrix',
        fromJson(
          Object.fromEntries(
            [...(node.combination?.values ?? [])].map(([key, value]) => [key, toData(value)]),
          ),
        ),
      );
    }
    return { reads: [...reads], bindings: { fixed, direct, members } };
  }

  private outsideContexts(): Map<string, data.ExpressionData> {
    return (this.outside ??= new Map(
      Object.entries(this.setup.contexts()).map(([name, value]) => [name, fromJson(value)]),
    ));
  }
}
