// From the text of a graph to the tasks of this run: parse, read, expand, link, check and select.
import { checkCancels, checkCycles, checkServiceLocks } from './checks/order';
import { checkGlobs, checkOverlaps } from './checks/files';
import { checkStreamCycles, checkStreams, streamGroupsByNode } from './checks/streams';
import { cutDevCycles, cutsNotice } from './expand/dev-cycles';
import { expand } from './expand/expand';
import { Linker } from './expand/link';
import type { SourceFiles } from './expand/members';
import { PackageTasks } from './expand/packages';
import { toTask } from './expand/task';
import { Compiler, type Contexts } from './expressions/compile';
import { Graph } from './graph';
import { Source } from './parse/source';
import { parse } from './parse/tree';
import { readDefinitions, type Definition } from './schema/definitions';
import { readRequest, select, tasksThatMayRun, withArguments, type Selection } from './select';
import type { Workspace } from './workspace';

export interface LoadOptions {
  /** As typed: ids split on commas and white space, or a JSON array. */
  readonly targets: string;
  readonly skip: string;
  /** What followed `--` on the command line, for the scripts of the targets. */
  readonly args?: readonly string[];
  /** The run's default shell, which decides where a script can take them. */
  readonly shell?: string;
  /** Called only if an expression reads one of them. */
  contexts(): Contexts;
  /** Called only if the graph has package tasks. */
  workspace(): Promise<Workspace>;
  /** Called only if a task has `for-each`. */
  files(): Promise<SourceFiles>;
  /** Gives undefined when every package is affected. */
  affected?(workspace: Workspace, whole: Graph): Promise<ReadonlySet<string> | undefined>;
}

export interface Loaded extends Selection {
  readonly workspace?: Workspace;
}

/** Throws one `ConfigError` with every mistake found. */
export async function loadGraph(
  input: { text: string; file?: string },
  options: LoadOptions,
): Promise<Loaded> {
  const source = new Source(input.text, input.file);
  const definitions = readDefinitions(parse(source), source);

  const leaves = withoutGroups(definitions);
  const packageTasks = leaves.filter(({ spec }) => spec.packages);
  const workspace =
    packageTasks.length > 0
      ? await options.workspace().catch((error: unknown) => source.rethrow(error))
      : undefined;
  const packages = workspace && new PackageTasks(definitions, packageTasks, workspace, source);
  const files = leaves.some(({ spec }) => spec['for-each']) ? await options.files() : undefined;
  const { nodes, names } = expand(definitions, { packages, files }, source);
  const linker = new Linker(names, source);
  for (const node of nodes) linker.link(node);
  const cuts = workspace ? cutDevCycles(nodes) : [];

  const groupOf = streamGroupsByNode(nodes);
  if (checkCycles(nodes, source) && groupOf.size > 0) checkStreamCycles(nodes, groupOf, source);
  checkStreams(groupOf, source);
  checkServiceLocks(nodes, source);
  const outputs = nodes.flatMap((node) => checkGlobs(node, source));
  const compiler = new Compiler(names, groupOf, source, () => options.contexts());
  const tasks = nodes.map((node) => toTask(node, compiler));
  const request = readRequest(options, names, source);
  source.throwIfErrors();

  const whole = new Graph(withArguments(tasks, options, request, source));
  checkCancels(nodes, whole, source);
  const selection = select(whole, request, workspace && (await options.affected?.(workspace, whole)), source);
  const mayRun = tasksThatMayRun(selection);
  checkOverlaps(
    outputs.filter(({ node }) => mayRun.has(node.id)),
    whole,
    source,
  );
  source.throwIfErrors();
  const notices = [...cutsNotice(cuts.filter(({ task }) => selection.graph.has(task))), ...selection.notices];
  return { ...selection, notices, workspace };
}

function withoutGroups(definitions: readonly Definition[]): Definition[] {
  return definitions.flatMap((definition) =>
    definition.members ? withoutGroups(definition.members) : [definition],
  );
}
