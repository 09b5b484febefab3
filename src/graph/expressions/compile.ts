// Checks the expressions of `if` and `from` against the graph, and binds them to their task.
import { data, type Expr } from '@actions/expressions';
import { equals, truthy } from '@actions/expressions/result';
import { membersFor } from '../expand/link';
import type { Names } from '../expand/names';
import { ancestryTest, type TaskNode } from '../expand/node';
import type { Expression } from '../model';
import type { Source } from '../parse/source';
import type { Text } from '../parse/tree';
import { toData, type Combination } from '../schema/matrix';
import { didYouMean, quoted } from '../wording';
import { evaluate, fromJson, toText, type Bindings } from './evaluate';
import { comparisonProblem, propertyProblem, whyNeverTrue } from './mistakes';
import {
  comparisonOf,
  FROM_STEP,
  functionName,
  parseExpression,
  type Access,
  type Comparison,
  type Parsed,
} from './syntax';

export type Contexts = Readonly<Record<'github' | 'runner', Record<string, unknown>>>;

export class Compiler {
  private readonly parsed = new Map<string, Parsed | string>();
  /** The members of a matrix share their expressions, so each is checked for the first only. */
  private readonly checked = new Set<string>();
  private readonly descendsFrom = ancestryTest();
  private runContexts?: Map<string, data.ExpressionData>;

  constructor(
    private readonly names: Names,
    private readonly streamOf: ReadonlyMap<TaskNode, readonly TaskNode[]>,
    private readonly source: Source,
    private readonly contexts: () => Contexts,
  ) {}

  /** Makes one expression out of texts that must all hold. Gives undefined after reporting a mistake. */
  compile(texts: readonly Text[], node: TaskNode, kind: 'if' | 'from'): Expression | undefined {
    const parts = texts.flatMap((text) => this.parse(text) ?? []);
    if (parts.length < texts.length) return undefined;
    const checksStatus = parts.some((part) => part.checksStatus);
    for (const part of parts) {
      const key = JSON.stringify([
        part.written.start,
        part.written.text,
        node.definition.id.text,
        node.package?.name,
      ]);
      if (this.checked.has(key)) continue;
      this.checked.add(key);
      const problems = [
        ...part.accesses.map((access) => this.accessProblem(access, node)),
        ...part.comparisons.map(comparisonProblem),
      ];
      for (const problem of problems) if (problem) this.source.report(part.written, problem);
      if (kind !== 'if' || problems.some(Boolean) || node.definition.spec.hasErrors) continue;
      const reason = whyNeverTrue(part.tree, (operand) => this.whyFalse(operand, node, checksStatus));
      if (reason)
        this.source.report(part.written, `${quoted(node.definition.id.text)} can never run: ${reason}`);
    }

    const { reads, bindings } = this.bind(
      parts.flatMap((part) => part.accesses),
      node,
    );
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

  private parse(written: Text): (Parsed & { written: Text }) | undefined {
    const parsed = this.parsed.get(written.text) ?? parseExpression(written.text);
    this.parsed.set(written.text, parsed);
    if (typeof parsed !== 'string') return { ...parsed, written };
    this.source.report(written, parsed);
    return undefined;
  }

  private accessProblem([context, key, field]: Access, node: TaskNode): string | undefined {
    if (context === 'matrix') return matrixProblem(key, node);
    if (key !== undefined && (context === 'github' || context === 'runner'))
      return propertyProblem(context, key, () => this.contexts()[context]);
    if (context !== 'needs') return undefined;
    if (field !== undefined && !/^(result|outputs)$/i.test(field))
      return `A task under "needs" has "result" and "outputs", not ${quoted(field)}.`;
    return key === undefined ? undefined : this.needProblem(key, field, node);
  }

  private needProblem(id: string, field: string | undefined, node: TaskNode): string | undefined {
    if (!this.names.has(id)) return `This expression reads ${this.names.unknown(id)}`;
    const members = this.members(id, node);
    const reader = quoted(node.definition.id.text);
    const stream = this.streamOf.get(node);
    if (stream && members.some((member) => this.streamOf.get(member) === stream))
      return `This expression reads ${quoted(id)}, which starts together with ${reader} in a stream and so has no result yet.`;
    const hasScript = ({ definition: { spec } }: TaskNode): unknown =>
      spec.run ?? spec.packages ?? spec.hasErrors;
    if (field?.toLowerCase() === 'outputs' && members.length > 0 && !members.some(hasScript))
      return `${quoted(id)} has no script, so it has no outputs. Read those of the task that writes them.`;
    if (node.definition.spec.hasErrors || members.every((member) => this.descendsFrom(node, member)))
      return undefined;
    return `This expression reads ${quoted(id)}, which ${reader} does not wait for. Add it to "needs".`;
  }

  /** Says why one operand of a condition is always false for this task, if it is. */
  private whyFalse(operand: Expr, node: TaskNode, checksStatus: boolean): string | undefined {
    const { needs, after } = node.settings;
    if (functionName(operand) === 'failure' && needs.length + after.length + node.stdin.size === 0)
      return `failure() only looks at the tasks that it needs, and it has none. Add "needs", such as needs: '*'.`;
    const comparison = comparisonOf(operand);
    if (!comparison) return undefined;
    const { access, literal, equal } = comparison;
    const [context, key, field] = access;
    if (context === 'needs' && field === 'result') return this.whyNotResult(comparison, node, checksStatus);
    if (!equal) return undefined;
    const { matrix } = node.definition.spec;
    if (context !== 'matrix' || key === undefined || access.length > 2) return undefined;
    const values = matrix?.map((each) => matrixContext(each).get(key) ?? new data.Null()) ?? [];
    if (values.every((value) => value instanceof data.Null) || values.some((value) => equals(value, literal)))
      return undefined;
    const typo = literal instanceof data.StringData ? didYouMean(literal.value, values.map(toText)) : '';
    // In the `tasks` input, a workflow may fill in a matrix that lacks the value only in this job.
    if (!typo && this.source.file === undefined) return undefined;
    return `matrix.${key} is never ${quoted(literal.coerceString())}.${typo}`;
  }

  private whyNotResult(
    { access: [, key], literal, equal }: Comparison,
    node: TaskNode,
    checksStatus: boolean,
  ): string | undefined {
    const read = key === undefined ? [...node.needs.keys()] : this.members(key, node);
    const wanted = literal.coerceString().toLowerCase();
    const isTolerated =
      read.length > 0 && read.every(({ definition }) => definition.spec['continue-on-error']);
    if (equal && wanted === 'failure' && isTolerated)
      return 'a need with "continue-on-error" has the result "success" even if it fails. Let it write an output instead.';
    if (checksStatus || equal === (wanted === 'success')) return undefined;
    if (wanted === 'failure')
      return 'a failed need skips it before this is tested. Start the condition with "failure() &&".';
    // A package task counts as skipped in the packages that lack its script.
    if (read.length === 0 || node.package) return undefined;
    return 'a need that has not passed skips it before this is tested. Start the condition with "always() &&".';
  }

  private members(id: string, node: TaskNode): TaskNode[] {
    return membersFor(node, id, this.names).filter(({ leftOut }) => !leftOut);
  }

  private bind(accesses: readonly Access[], node: TaskNode): { reads: string[]; bindings: Bindings } {
    const keys = accesses.filter(([context]) => context === 'needs').map(([, key]) => key);
    const direct = keys.includes(undefined) ? [...node.needs.keys()].map(({ id }) => id) : [];
    const plainIds = (id: string): string[] => this.members(id, node).map((member) => member.id);
    const reads = new Set([...direct, ...keys.flatMap((key) => (key === undefined ? [] : plainIds(key)))]);
    const members = (id: string): string[] => {
      const ids = plainIds(id);
      if (this.names.has(id) && ids.every((member) => reads.has(member))) return ids;
      throw new Error(`${quoted(id)} is not among the needs of ${quoted(node.id)}`);
    };

    const uses = (name: string): boolean => accesses.some(([context]) => context === name);
    if (uses('github') || uses('runner'))
      this.runContexts ??= new Map(
        Object.entries(this.contexts()).map(([name, value]) => [name, fromJson(value)]),
      );
    const fixed = new Map(this.runContexts);
    if (uses('matrix') && node.combination) fixed.set('matrix', matrixContext(node.combination));
    return { reads: [...reads], bindings: { fixed, direct, members } };
  }
}

function matrixContext({ values }: Combination): data.Dictionary {
  return new data.Dictionary(...[...values].map(([key, value]) => ({ key, value: fromJson(toData(value)) })));
}

function matrixProblem(
  key: string | undefined,
  { definition: { id, spec }, combination }: TaskNode,
): string | undefined {
  if (spec.hasErrors) return undefined;
  if (!combination)
    return `This expression reads "matrix", but ${quoted(id.text)} has none. Is it a value of the job's matrix? ${FROM_STEP}`;
  const keys = new Set(
    [combination, ...(spec.matrix ?? [])].flatMap(({ values }) =>
      [...values.keys()].map((name) => name.toLowerCase()),
    ),
  );
  if (key === undefined || keys.has(key.toLowerCase())) return undefined;
  return `The matrix of ${quoted(id.text)} has no key ${quoted(key)}.${didYouMean(key, keys)}`;
}
