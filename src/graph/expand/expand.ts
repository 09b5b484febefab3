// Turns groups, matrices and package tasks into plain ones.
import { checkKeys } from '../schema/key-rules';
import type { Definition } from '../schema/definitions';
import { createNode, inherit, NO_SETTINGS, type TaskNode, type Settings } from './node';
import { LIMITS, theLimit } from '../limits';
import { matrixIds, type Combination } from '../schema/matrix';
import { withMatrixPaths } from './members';
import { Names } from './names';
import type { PackageTasks } from './packages';
import type { Source } from '../parse/source';
import { quoted } from '../wording';

export interface Expansion {
  /** In file order. */
  readonly nodes: readonly TaskNode[];
  readonly names: Names;
}

/** The plain tasks of one definition, and those of them that the next in a `serial` group waits for. */
interface Expanded {
  readonly all: readonly TaskNode[];
  readonly last: readonly TaskNode[];
}

export function expand(
  definitions: readonly Definition[],
  packages: PackageTasks | undefined,
  source: Source,
): Expansion {
  const names = new Names(source);
  let count = 0;

  function register(id: string, nodes: readonly TaskNode[], definition: Definition): void {
    if (names.has(id))
      source.report(
        definition.id,
        `Two tasks get the id ${quoted(id)}. Rename ${quoted(definition.id.text)}.`,
      );
    else names.add(id, nodes);
  }

  function group(definition: Definition, members: readonly Definition[], outer: Settings): Expanded {
    let settings = inherit(outer, definition);
    const parts = members.map((member) => {
      const part = one(member, settings);
      if (definition.spec.serial && part.last.length > 0) settings = { ...settings, after: part.last };
      return part;
    });
    const last = definition.spec.serial ? settings.after : parts.flatMap((part) => part.last);
    return { all: parts.flatMap((part) => part.all), last };
  }

  function leaves(definition: Definition, outer: Settings): Expanded {
    const { id, spec } = definition;
    let all: readonly TaskNode[];
    if (spec.packages && packages) {
      const { selected, byPackage } = packages.expand(definition, outer);
      names.packageTasks.set(id.text, byPackage);
      all = selected;
    } else if (spec.matrix) all = matrixMembers(definition, spec.matrix, outer, source);
    else
      all = [
        createNode({
          id: id.text,
          name: spec.name || id.text,
          definition,
          settings: inherit(outer, definition),
        }),
      ];

    count += all.length;
    if (count > LIMITS.tasks) source.abort(id, `The graph has more than ${theLimit('tasks')} tasks.`);
    for (const member of all) if (member.family !== undefined) register(member.id, [member], definition);
    return { all, last: all };
  }

  function one(definition: Definition, outer: Settings): Expanded {
    checkKeys(definition, source);
    const expanded = definition.members
      ? group(definition, definition.members, outer)
      : leaves(definition, outer);
    register(definition.id.text, expanded.all, definition);
    return expanded;
  }

  const nodes = definitions
    .filter((definition) => !packages?.isOverride(definition))
    .flatMap((definition) => one(definition, NO_SETTINGS).all);
  return { nodes: nodes.filter(({ leftOut }) => !leftOut), names };
}

function matrixMembers(
  definition: Definition,
  combinations: readonly Combination[],
  outer: Settings,
  source: Source,
): TaskNode[] {
  const {
    id: { text: family },
    spec,
  } = definition;
  // Members share their needs, so that a pattern among them is resolved once.
  const settings = inherit(outer, definition);
  return [...matrixIds(family, combinations)].map(([id, combination]) => {
    const name = spec.name ? `${spec.name} (${combination.labels.join(', ').replace(/\s+/g, ' ')})` : id;
    const own = withMatrixPaths(definition, combination, source);
    const directory = own.spec['working-directory'] ?? outer.directory;
    return createNode({
      id,
      name,
      definition: own,
      settings: { ...settings, directory },
      family,
      combination,
    });
  });
}
