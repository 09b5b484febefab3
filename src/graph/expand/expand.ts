// Turns groups, matrices, `for-each` and package tasks into plain tasks.
import { groupBy } from '../../system/lists';
import { LIMITS, theLimit } from '../limits';
import type { Source } from '../parse/source';
import type { Definition } from '../schema/definitions';
import { checkKeys } from '../schema/key-rules';
import { quoted } from '../wording';
import { Members, type SourceFiles } from './members';
import { Names } from './names';
import { createNode, inherit, NO_SETTINGS, type Settings, type TaskNode } from './node';
import type { PackageTasks } from './packages';

/** The plain tasks of one definition, and those of them that the next in a `serial` group waits for. */
interface Expanded {
  readonly all: readonly TaskNode[];
  readonly last: readonly TaskNode[];
}

/** Gives the tasks in file order, still without edges. */
export function expand(
  definitions: readonly Definition[],
  { packages, files }: { packages?: PackageTasks; files?: SourceFiles },
  source: Source,
): { nodes: TaskNode[]; names: Names } {
  const names = new Names(source);
  const members = new Members(files, source);
  let count = 0;

  function register(id: string, nodes: readonly TaskNode[], { id: written }: Definition): void {
    if (names.has(id))
      source.report(written, `Two tasks get the id ${quoted(id)}. Rename ${quoted(written.text)}.`);
    else names.add(id, nodes);
  }

  function split(node: TaskNode): TaskNode[] {
    const all = members.of(node);
    count += all.length;
    if (count > LIMITS.tasks)
      source.abort(node.definition.id, `The graph has more than ${theLimit('tasks')} tasks.`);
    for (const member of all) if (member.combination) register(member.id, [member], node.definition);
    if (node.package) register(node.id, all, node.definition);
    return all;
  }

  function expandTask(definition: Definition, outer: Settings): Expanded {
    const { id, spec } = definition;
    let all: TaskNode[];
    if (spec.packages && packages) {
      const { selected, others } = packages.expand(definition, outer);
      all = selected.flatMap(split);
      names.packageTasks.set(
        id.text,
        groupBy([...all, ...others], (node) => node.package?.name),
      );
    } else {
      all = split(
        createNode({
          id: id.text,
          name: spec.name || id.text,
          definition,
          settings: inherit(outer, definition),
        }),
      );
    }
    return { all, last: all };
  }

  function expandGroup(definition: Definition, children: readonly Definition[], outer: Settings): Expanded {
    let settings = inherit(outer, definition);
    const parts = children.map((child) => {
      const part = expandAny(child, settings);
      if (definition.spec.serial && part.last.length > 0) settings = { ...settings, after: part.last };
      return part;
    });
    const last = definition.spec.serial ? settings.after : parts.flatMap((part) => part.last);
    return { all: parts.flatMap((part) => part.all), last };
  }

  function expandAny(definition: Definition, outer: Settings): Expanded {
    checkKeys(definition, source);
    const expanded = definition.members
      ? expandGroup(definition, definition.members, outer)
      : expandTask(definition, outer);
    register(definition.id.text, expanded.all, definition);
    return expanded;
  }

  const nodes = definitions
    .filter((definition) => !packages?.isOverride(definition))
    .flatMap((definition) => expandAny(definition, NO_SETTINGS).all);
  members.reportUnmatchedGlobs();
  return { nodes: nodes.filter(({ leftOut }) => !leftOut), names };
}
