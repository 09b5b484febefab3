// Parses an expression, and lists what it reads.
import { Lexer, Parser, wellKnownFunctions, type Expr } from '@actions/expressions';
import {
  Binary,
  ContextAccess,
  FunctionCall,
  Grouping,
  IndexAccess,
  Literal,
  Logical,
  Star,
  Unary,
} from '@actions/expressions/ast';
import { messageOf } from '../../system/errors';
import { didYouMean, listed, quoted } from '../wording';

const CONTEXTS = ['needs', 'matrix', 'env', 'github', 'runner'];
export const STATUS_FUNCTIONS = ['success', 'failure', 'cancelled', 'always'] as const;
const FUNCTIONS = [...STATUS_FUNCTIONS, ...Object.values(wellKnownFunctions).map(({ name }) => name)];

export const FROM_STEP = 'Pass it in the "env" of the workflow step, and read it as env.NAME.';

/** A context and the keys looked up in it. A key is undefined where it is `*` or computed. */
export type Access = readonly [context: string, ...keys: (string | undefined)[]];

export interface Parsed {
  readonly tree: Expr;
  readonly accesses: readonly Access[];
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

  const accesses: Access[] = [];
  let checksStatus = false;
  const pending = [tree];
  for (let expr of pending) {
    const keys: (string | undefined)[] = [];
    while (expr instanceof IndexAccess || expr instanceof Grouping) {
      if (expr instanceof IndexAccess) {
        keys.unshift(expr.index instanceof Literal ? expr.index.literal.coerceString() : undefined);
        if (!(expr.index instanceof Star)) pending.push(expr.index);
      }
      expr = expr instanceof Grouping ? expr.group : expr.expr;
    }
    if (expr instanceof ContextAccess) accesses.push([expr.name.lexeme.toLowerCase(), ...keys]);
    else if (expr instanceof Unary) pending.push(expr.expr);
    else if (expr instanceof Binary) pending.push(expr.left, expr.right);
    else if (expr instanceof Logical || expr instanceof FunctionCall) pending.push(...expr.args);
    if (expr instanceof FunctionCall) {
      const called = expr.functionName.lexeme.toLowerCase();
      // The parser takes the methods of every object, such as `constructor`, for functions.
      if (!FUNCTIONS.some((name) => name.toLowerCase() === called))
        return explain(text, `Unrecognized function: '${called}'`);
      checksStatus ||= STATUS_FUNCTIONS.some((name) => name === called);
    }
  }
  return { tree, accesses, checksStatus };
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
