import type { Workspace } from './workspace';
import { checkCycles } from './checks/cycles';
import { checkServiceLocks } from './checks/services';
import { checkStreamCycles, checkStreams, streamGroupsByNode } from './checks/streams';
import { readDefinitions, type Definition } from './schema/definitions';
import { cutDevCycles, cutsNotice } from './expand/dev-cycles';
import { expand } from './expand/expand';
import { Graph } from './graph';
import { link } from './expand/link';
import { parse } from './parse/tree';
import { readRequest, select, withArguments, type Selection } from './select';
import { Source } from './parse/source';
import { toTask, usesExpressions } from './expand/task';

export interface LoadOptions {
  /** As typed: ids split on commas and white space, or a JSON array. */
  readonly targets: string;
  readonly skip: string;
  /** What followed `--` on the command line, for the scripts of the targets. */
  readonly args?: readonly string[];
  /** Called only if an expression reads one of them. */
  contexts(): { github: Record<string, unknown>; runner: Record<string, unknown> };
  /** Called only if the graph has package tasks. */
  workspace(): Promise<Workspace>;
  /** Gives undefined when every package is affected. */
  affected?(workspace: Workspace): Promise<ReadonlySet<string> | undefined>;
}

export interface Loaded extends Selection {
  readonly workspace?: Workspace;
}

/** Reads, expands, checks and selects. Throws one `ConfigError` with every mistake found. */
export async function loadGraph(
  input: { text: string; file?: string },
  options: LoadOptions,
): Promise<Loaded> {
  const source = new Source(input.text, input.file);
  const definitions = readDefinitions(parse(source), source);

  // The modules behind import() bring libraries that a plain graph has no use for.
  const families = packageTasksIn(definitions);
  const workspace =
    families.length > 0
      ? await options.workspace().catch((error: unknown) => source.rethrow(error))
      : undefined;
  const packages =
    workspace &&
    new (await import('./expand/packages')).PackageTasks(definitions, families, workspace, source);
  const expansion = expand(definitions, packages, source);
  const { nodes, names } = expansion;
  link(expansion, source);
  const cuts = workspace ? cutDevCycles(nodes) : [];

  const groupOf = streamGroupsByNode(nodes);
  if (checkCycles(nodes, source) && groupOf.size > 0) checkStreamCycles(nodes, groupOf, source);
  checkStreams(groupOf, source);
  checkServiceLocks(nodes, source);
  if (nodes.some(({ definition: { spec } }) => spec.inputs ?? spec.outputs)) {
    (await import('./checks/files')).checkFiles(nodes, source);
  }
  const compile = nodes.some(usesExpressions)
    ? (await import('./expressions/compile')).compiler({
        names,
        groupOf,
        source,
        contexts: () => options.contexts(),
      })
    : undefined;
  const request = readRequest(options, names, source);
  const tasks = withArguments(
    nodes.map((node) => toTask(node, compile)),
    options.args ?? [],
    request,
    source,
  );
  source.throwIfErrors();

  const affected = workspace && (await options.affected?.(workspace));
  const selection = select(new Graph(tasks), request, affected, source);
  source.throwIfErrors();
  const notices = [
    ...(packages?.notices ?? []),
    ...cutsNotice(cuts.filter(({ task }) => selection.graph.has(task))),
    ...selection.notices,
  ];
  return { ...selection, notices, workspace };
}

function packageTasksIn(definitions: readonly Definition[]): Definition[] {
  return definitions.flatMap((definition) => {
    if (definition.members) return packageTasksIn(definition.members);
    return definition.spec.packages ? [definition] : [];
  });
}
