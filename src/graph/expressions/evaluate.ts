// The contexts that GitHub's evaluator sees when a task is about to start.
import { data, Evaluator, type Expr } from '@actions/expressions';
import { WINDOWS } from '../../system/windows';
import type { JobResult, Scope } from '../model';
import { STATUS_FUNCTIONS } from './syntax';

type Data = data.ExpressionData;

/** What an expression is bound to before the run. */
export interface Bindings {
  /** The contexts that no task can change. */
  readonly fixed: ReadonlyMap<string, Data>;
  /** What `needs.*` covers. */
  readonly direct: readonly string[];
  /** The plain tasks behind `needs.<id>`. Throws for an id that may not be read. */
  members(id: string): readonly string[];
}

/** A lazy dictionary. The library's own one is eager, ignores case, and loses keys such as `constructor`. */
class LazyDictionary extends data.Dictionary {
  constructor(
    private readonly names: () => readonly string[],
    private readonly find: (name: string) => Data | undefined,
  ) {
    super();
  }

  override get(name: string): Data | undefined {
    return this.find(name);
  }

  override pairs(): { key: string; value: Data }[] {
    return this.names().map((key) => ({ key, value: this.find(key) ?? new data.Null() }));
  }

  override values(): Data[] {
    return this.pairs().map(({ value }) => value);
  }
}

export function fromJson(value: unknown): Data {
  return JSON.parse(JSON.stringify(value), data.reviver) as Data;
}

export function evaluate(tree: Expr, bindings: Bindings, scope: Scope): Data {
  const root = new data.Dictionary(
    ...[...bindings.fixed].map(([key, value]) => ({ key, value })),
    {
      key: 'needs',
      value: new LazyDictionary(
        () => bindings.direct,
        (id) => need(bindings.members(id), scope),
      ),
    },
    { key: 'env', value: variables(() => Object.entries(scope.env), WINDOWS) },
  );
  const functions = STATUS_FUNCTIONS.map((name) => {
    const call = (): Data => new data.BooleanData(name === 'always' || scope.status[name]);
    return [name, { name, minArgs: 0, maxArgs: 0, call }] as const;
  });
  return new Evaluator(tree, root, new Map(functions)).evaluate();
}

/** The text of a value in a variable. A list or a mapping, which a workflow would refuse, becomes JSON. */
export function toText(value: Data): string {
  return value.primitive ? value.coerceString() : JSON.stringify(value, data.replacer);
}

// The first of these that any member has is the result of them all, as for a matrix job.
const PRECEDENCE: readonly JobResult[] = ['failure', 'cancelled', 'success'];

function need(ids: readonly string[], scope: Scope): Data {
  const members = ids.map((id) => scope.task(id));
  const result = PRECEDENCE.find((wanted) => members.some((member) => member.result === wanted)) ?? 'skipped';
  const outputs = (): [string, string][] =>
    members
      .flatMap((member) => Object.entries(member.outputs))
      .filter(([, value]) => value !== '' || members.length === 1);
  return new data.Dictionary(
    { key: 'result', value: new data.StringData(result) },
    { key: 'outputs', value: variables(outputs, true) },
  );
}

/** Of two pairs with one name, the later wins. */
function variables(pairs: () => readonly (readonly [string, string])[], ignoreCase: boolean): Data {
  const fold = (name: string): string => (ignoreCase ? name.toLowerCase() : name);
  return new LazyDictionary(
    () => [...new Map(pairs().map(([name]) => [fold(name), name])).values()],
    (wanted) => {
      const pair = pairs().findLast(([name]) => fold(name) === fold(wanted));
      return pair && new data.StringData(pair[1]);
    },
  );
}
