// Turns groups, matrices and package tasks into plain ones.
import { checkKeys } from '../checks/keys';
import type { Definition } from '../schema/definitions';
import { draft, inherit, NO_SETTINGS, type Draft, type Settings } from './draft';
import { LIMITS } from '../limits';
import { formatCount } from '../../system/format';
import { matrixIds, type Combination } from './matrix';
import { withMatrixPaths } from './matrix-paths';
import { Names } from './names';
import type { PackageTasks } from './packages';
import type { Source } from '../parse/source';
import { quoted } from '../wording';

export interface Expansion {
  /** In file order. */
  readonly drafts: readonly Draft[];
  readonly names: Names;
}

/** The plain tasks of one definition, and those of them that the next in a `serial` group waits for. */
interface Expanded {
  readonly all: readonly Draft[];
  readonly last: readonly Draft[];
}

export function expand(
  definitions: readonly Definition[],
  packages: PackageTasks | undefined,
  source: Source,
): Expansion {
  const names = new Names(source);
  let count = 0;

  function register(id: string, drafts: readonly Draft[], definition: Definition): void {
    if (names.has(id))
      source.report(
        definition.id,
        `Two tasks get the id ${quoted(id)}. Rename ${quoted(definition.id.text)}.`,
      );
    else names.add(id, drafts);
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
    let all: readonly Draft[];
    if (spec.packages && packages) {
      const { selected, byPackage } = packages.expand(definition, outer);
      names.packageTasks.set(id.text, byPackage);
      all = selected;
    } else if (spec.matrix) all = matrixMembers(definition, spec.matrix, outer, source);
    else
      all = [
        draft({ id: id.text, name: spec.name || id.text, definition, settings: inherit(outer, definition) }),
      ];

    count += all.length;
    if (count > LIMITS.tasks)
      source.abort(id, `The graph has more than the limit of ${formatCount(LIMITS.tasks)} tasks.`);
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

  const drafts = definitions
    .filter((definition) => !packages?.isOverride(definition))
    .flatMap((definition) => one(definition, NO_SETTINGS).all);
  return { drafts: drafts.filter(({ leftOut }) => !leftOut), names };
}

function matrixMembers(
  definition: Definition,
  combinations: readonly Combination[],
  outer: Settings,
  source: Source,
): Draft[] {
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
    return draft({ id, name, definition: own, settings: { ...settings, directory }, family, combination });
  });
}
