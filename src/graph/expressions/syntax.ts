// Parses an expression, and lists what it reads.
import { Lexer, Parser, wellKnownFunctions, data, type Expr } from '@actions/expressions';
import * as ast from '@actions/expressions/ast';
import { messageOf } from '../../system/errors';
import { didYouMean, listed, quoted } from '../wording';

const CONTEXTS = ['needs', 'matrix', 'env', 'github', 'runner'];
export const STATUS_FUNCTIONS = ['success', 'failure', 'cancelled', 'always'] as const;
const FUNCTIONS = [...STATUS_FUNCTIONS, ...Object.values(wellKnownFunctions).map(({ name }) => name)];

export const FROM_STEP = 'Pass it in the "env" of the workflow step, and read it as env.NAME.';

/** A context and the keys looked up in it. A key is undefined where it is `*` or computed. */
export type Access = readonly [context: string, ...keys: (string | undefined)[]];

/** `a.b == 'literal'` or `!=`, either way round, or `contains(needs.*.result, 'literal')`. */
export interface Comparison {
  readonly access: Access;
  readonly literal: data.ExpressionData;
  readonly equal: boolean;
  /** From `startsWith`: only the start of the value is compared. */
  readonly isPrefix?: boolean;
}

export interface Parsed {
  readonly tree: Expr;
  readonly accesses: readonly Access[];
  readonly comparisons: readonly Comparison[];
  readonly checksStatus: boolean;
}

/** Gives a message when the text is no expression. */
export function parseExpression(text: string): Parsed | string {
  if (text === '') return 'This expression is empty.';
  let tree: Expr;
  try {
    const functions = STATUS_FUNCTIONS.map((name) => ({ name, minArgs: 0, maxArgs: 0 }));

    tree = new Parser(new Lexer(text).lex().tokens, CONTEXTS, functions).parse();
  } catch (error) {
    return explain(text, messageOf(error));
  }

  // An array's iterator also reaches what is added meanwhile.
  const all = [tree];
  for (const expr of all) all.push(...operands(expr));
  const called = all.flatMap((expr) => functionName(expr) ?? []);
  // The parser takes the methods of every object, such as `constructor`, for functions.
  const unknown = called.find((name) => !FUNCTIONS.some((known) => known.toLowerCase() === name));
  if (unknown !== undefined) return explain(text, `Unrecognized function: '${unknown}'`);
  return {
    tree,
    accesses: all.map(accessOf).filter((access) => access !== undefined),
    comparisons: all.flatMap((expr) => comparisonOf(expr) ?? comparisonsInCall(expr)),
    checksStatus: STATUS_FUNCTIONS.some((name) => called.includes(name)),
  };
}

/** Splits `(a).b[c]` into `a` and its indexes. */
function unchain(expr: Expr): { head: Expr; indexes: Expr[] } {
  if (expr instanceof ast.Grouping) return unchain(expr.group);
  if (!(expr instanceof ast.IndexAccess)) return { head: expr, indexes: [] };
  const { head, indexes } = unchain(expr.expr);
  return { head, indexes: [...indexes, expr.index] };
}

function operands(expr: Expr): Expr[] {
  const { head, indexes } = unchain(expr);
  if (head !== expr) return head instanceof ast.ContextAccess ? indexes : [head, ...indexes];
  if (expr instanceof ast.Unary) return [expr.expr];
  if (expr instanceof ast.Binary) return [expr.left, expr.right];
  return expr instanceof ast.Logical || expr instanceof ast.FunctionCall ? expr.args : [];
}

function accessOf(expr: Expr): Access | undefined {
  const { head, indexes } = unchain(expr);
  if (!(head instanceof ast.ContextAccess)) return undefined;
  const keys = indexes.map((index) =>
    index instanceof ast.Literal ? index.literal.coerceString() : undefined,
  );
  return [head.name.lexeme.toLowerCase(), ...keys];
}

export function functionName(expr: Expr): string | undefined {
  return expr instanceof ast.FunctionCall ? expr.functionName.lexeme.toLowerCase() : undefined;
}

export function comparisonOf(expr: Expr): Comparison | undefined {
  const operator = expr instanceof ast.Binary ? expr.operator.lexeme : functionName(expr);
  const sides = operands(expr);
  const access = sides.map(accessOf).find(Boolean);
  const literal = sides.find((side) => side instanceof ast.Literal)?.literal;
  if (!access || !literal) return undefined;
  // On anything but a list, `contains` looks for a part of the text.
  const searchesList = operator === 'contains' && access[0] === 'needs' && access[1] === undefined;
  return operator === '==' || operator === '!=' || searchesList
    ? { access, literal, equal: operator !== '!=' }
    : undefined;
}

/** Those in `startsWith(a.b, 'literal')` and in `contains(fromJSON('["one", "two"]'), a.b)`. */
function comparisonsInCall(expr: Expr): Comparison[] {
  const [first, second] = operands(expr);
  if (!first || !second) return [];
  const name = functionName(expr);
  const access = accessOf(name === 'startswith' ? first : second);
  if (access && name === 'startswith' && second instanceof ast.Literal)
    return [{ access, literal: second.literal, equal: true, isPrefix: true }];
  const [list] = name === 'contains' && functionName(first) === 'fromjson' ? operands(first) : [];
  const json = list instanceof ast.Literal ? list.literal.coerceString() : '';
  if (!access || !json.trimStart().startsWith('[')) return [];
  return [...json.matchAll(/[[,]\s*"([^"\\]*)"\s*(?=[,\]])/g)].map(([, text = '']) => {
    return { access, literal: new data.StringData(text), equal: true };
  });
}

function explain(text: string, message: string): string {
  const cause = message.replace(/\. Located at position[^]*/, '');
  return `This expression is not valid. ${cause}.${advice(text.replace(/'[^']*'/g, "''"), cause)}`;
}

/** @param code the expression without the content of its strings */
function advice(code: string, cause: string): string {
  const [, kind, name = ''] = /^Unrecognized (named-value|function): '(.*)'/.exec(cause) ?? [];
  if (code.includes('${{')) return ' Write the whole expression without ${{ }}.';
  if (kind === 'function') return didYouMean(name, FUNCTIONS);
  if (name === 'steps' || name === 'tasks')
    return ` Another task's values are under needs.<id>.outputs. Is it an earlier workflow step's? ${FROM_STEP}`;
  if (['secrets', 'vars', 'inputs'].includes(name)) return ` ${FROM_STEP}`;
  if (STATUS_FUNCTIONS.some((known) => known === name)) return ` Write ${name}(), or '${name}' for the text.`;
  if (kind)
    return (
      didYouMean(name, CONTEXTS) || ` An expression can read ${listed(CONTEXTS)}; text goes in single quotes.`
    );
  if (code.includes('"')) return ' Text goes in single quotes.';
  if (/[^=!<>]=[^=]/.test(code)) return ' Compare with "==".';
  const id = /\bneeds\.(?![A-Za-z_][\w-]*(?:[.\s)]|$))([^\s*]+?)\.(?:result|outputs)/.exec(code)?.[1];
  return id === undefined ? '' : ` Write the id ${quoted(id)} as needs['${id}'].`;
}
