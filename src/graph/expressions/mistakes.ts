// Expressions that are valid but cannot mean what was intended. Each would skip its task, and the run would pass.
import { data, type Expr } from '@actions/expressions';
import { Grouping, Logical } from '@actions/expressions/ast';
import { equals } from '@actions/expressions/result';
import { didYouMean, listed, quoted } from '../wording';
import { comparisonOf, FROM_STEP, functionName, type Comparison } from './syntax';

const words = (text: string): string[] => text.split(/\s+/);

const PROPERTIES: Readonly<Record<string, readonly string[]>> = {
  github:
    words(`action action_path action_ref action_repository actor actor_id api_url base_ref env event event_name
    event_path graphql_url head_ref job output path ref ref_name ref_protected ref_type repository repository_id
    repository_owner repository_owner_id retention_days run_attempt run_id run_number server_url sha step_summary
    triggering_actor workflow workflow_ref workflow_sha workspace`),
  runner: words('arch debug environment name os temp tool_cache workspace'),
};

/** A workflow can read these, but the runner does not give them to an action. */
const WITHHELD = /^github\.(token|secret_source|repositoryurl|action_status)$/;

const REFS = /^github\.(ref|ref_name|base_ref|head_ref)$/;

const VALUES = new Map([
  ['needs.result', words('success failure cancelled skipped')],
  ['runner.os', words('Linux macOS Windows')],
  ['runner.arch', words('X64 ARM64 X86 ARM PPC64 PPC64LE S390X RISCV64')],
  ['runner.environment', words('github-hosted self-hosted')],
  ['github.ref_type', words('branch tag')],
]);

/** GitHub adds events, so a name that is not here is refused only if it is close to one that is. */
const EVENTS =
  words(`check_run check_suite create delete deployment deployment_status discussion discussion_comment
  issue_comment issues merge_group pull_request pull_request_review pull_request_review_comment pull_request_target
  push release repository_dispatch schedule workflow_call workflow_dispatch workflow_run`);

/** @param present the properties that the context has in this run, which covers those that GitHub adds later */
export function propertyProblem(context: string, key: string, present: () => object): string | undefined {
  const [known = [], name] = [PROPERTIES[context], key.toLowerCase()];
  if (WITHHELD.test(`${context}.${name}`)) return `"${context}.${key}" is not passed to dagrun. ${FROM_STEP}`;
  if (known.includes(name) || Object.hasOwn(present(), name)) return undefined;
  return `"${context}" has no property ${quoted(key)}.${didYouMean(key, known)}`;
}

/** For a comparison with a value that the other side can never have. */
export function comparisonProblem({ access, literal, isPrefix }: Comparison): string | undefined {
  const written = access.map((key) => key ?? '*').join('.');
  const name = (access[0] === 'needs' ? ['needs', ...access.slice(2)] : access).join('.').toLowerCase();
  const text = literal.coerceString();
  if (isPrefix) {
    const advice = prefixAdvice(name, text.toLowerCase());
    return advice && `${written} never starts with ${quoted(text)}.${advice}`;
  }
  if (literal instanceof data.BooleanData && /^(env|needs\.outputs)\./.test(name))
    return `${written} is text, and the text '${text}' does not equal ${text}. Write '${text}' in quotes.`;
  // Outside a workflow most properties are empty, so testing for that is sound.
  if (text === '' || !(literal instanceof data.StringData || name === 'needs.result')) return undefined;
  const advice = valueAdvice(name, text);
  return advice && `${written} is never ${quoted(text)}.${advice}`;
}

function prefixAdvice(name: string, prefix: string): string | undefined {
  if (!REFS.test(name) || (name === 'github.ref' && 'refs/'.startsWith(prefix))) return undefined;
  return prefix.includes('*') ? ' startsWith() takes no pattern.' : refAdvice(name, prefix);
}

function refAdvice(name: string, text: string): string | undefined {
  if (name !== 'github.ref')
    return /^refs\/(heads|tags)\//.test(text) ? ' It is the short name, without "refs/…/".' : undefined;
  return /^refs\/(?!head\/|tag\/)/i.test(text)
    ? undefined
    : ' It starts with "refs/heads/" or "refs/tags/"; github.ref_name is the short name.';
}

function valueAdvice(name: string, text: string): string | undefined {
  const isAmong = (values: readonly string[]): boolean =>
    values.some((value) => value.toLowerCase() === text.toLowerCase());
  const values = VALUES.get(name);
  if (name === 'needs.result' && text === 'cached')
    return ' A task that comes from the cache has the result "success".';
  if (values && !isAmong(values)) return didYouMean(text, values) || ` It is ${listed(values, 'or')}.`;
  if (name === 'github.event_name' && !isAmong(EVENTS)) return didYouMean(text, EVENTS) || undefined;
  if (name === 'github.ref_protected' && isAmong(['true', 'false'])) return ` Write ${text} without quotes.`;
  if (!REFS.test(name)) return undefined;
  return text.includes('*') ? ' "==" takes no pattern. Use startsWith().' : refAdvice(name, text);
}

/** Says why a whole condition is always false, if it is. `whyFalse` does that for the operands of `&&` and `||`. */
export function whyNeverTrue(
  expr: Expr,
  whyFalse: (operand: Expr) => string | undefined,
): string | undefined {
  if (expr instanceof Grouping) return whyNeverTrue(expr.group, whyFalse);
  if (!(expr instanceof Logical)) return whyFalse(expr);
  const reasons = expr.args.map((operand) => whyNeverTrue(operand, whyFalse));
  if (expr.operator.lexeme === '||') return reasons.every(Boolean) ? reasons[0] : undefined;
  return reasons.find(Boolean) ?? contradiction(expr.args);
}

function contradiction(operands: readonly Expr[]): string | undefined {
  const called = operands.map(functionName);
  if (called.includes('success') && called.includes('failure'))
    return 'success() and failure() never both hold. Did you mean "||"?';
  const required = new Map<string, data.StringData>();
  for (const { access, literal, equal } of operands.flatMap((operand) => comparisonOf(operand) ?? [])) {
    if (!equal || access.includes(undefined) || !(literal instanceof data.StringData)) continue;
    const name = access.join('.');
    const other = required.get(name) ?? literal;
    if (!equals(other, literal))
      return `${name} cannot be both ${quoted(other.value)} and ${quoted(literal.value)}. Did you mean "||"?`;
    required.set(name, literal);
  }
  return undefined;
}
