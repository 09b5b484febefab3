// From a checked node to the task that the rest of dagrun sees.
import { directoryOf, type TaskNode } from './node';
import type { Compiler } from '../expressions/compile';
import { matrixVariables } from '../schema/matrix';
import type { Expression, Task } from '../model';
import type { Text } from '../parse/tree';

const READY_TIMEOUT_MS = 120_000;

export function toTask(node: TaskNode, compiler: Compiler): Task {
  const { id, name, family, settings } = node;
  const { spec } = node.definition;
  return {
    id,
    name,
    family,
    needs: Array.from(node.needs.keys(), idOf),
    run: spec.run,
    script: node.package && spec.run === undefined ? (spec.script ?? family) : undefined,
    package: node.package?.name,
    shell: settings.shell,
    directory: directoryOf(node),
    env: environment(node, compiler),
    priority: spec.priority,
    timeoutMs: spec.timeout ?? spec['timeout-minutes'],
    continueOnError: spec['continue-on-error'] ?? false,
    condition: settings.conditions.length > 0 ? compiler.compile(settings.conditions, node, 'if') : undefined,
    retry: spec.retry?.count ? spec.retry : undefined,
    delayMs: spec.delay ?? 0,
    cancels: [...new Set(node.cancels.map(idOf))],
    weight: spec.weight,
    memory: spec.memory,
    locks: spec.lock ? [...new Set(spec.lock.map(textOf))] : [],
    limits: settings.limits,
    service: spec.service
      ? { probe: spec.ready?.probe, timeoutMs: spec.ready?.timeoutMs ?? READY_TIMEOUT_MS }
      : undefined,
    stdin: Array.from(node.stdin.keys(), idOf),
    chunk: spec.chunk && { ...spec.chunk, parallel: spec['max-parallel'] },
    rate: spec.rate,
    inputs: spec.inputs?.map(textOf),
    outputs: spec.outputs?.map(textOf),
    cache: spec.cache === false ? undefined : spec.cache,
    onDemand: spec['on-demand'] ?? false,
  };
}

function environment(node: TaskNode, compiler: Compiler): Task['env'] {
  const env = new Map<string, string | Expression>(node.combination && matrixVariables(node.combination));
  if (node.package) env.set('DAGRUN_PACKAGE', node.package.name);
  for (const [name, value] of node.settings.env) {
    if (typeof value === 'string') env.set(name, value);
    else if (value.from) env.set(name, compiler.compile([value.from], node, 'from') ?? '');
  }
  return Object.fromEntries(env);
}

const idOf = ({ id }: TaskNode): string => id;
const textOf = ({ text }: Text): string => text;
