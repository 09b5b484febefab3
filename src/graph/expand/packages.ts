// One task for each workspace package, and the `<package>#<id>` entries that override them.
import picomatch from 'picomatch';
import type { Package, Workspace } from '../workspace';
import { checkKeys } from '../schema/key-rules';
import { spanOf, type Definition } from '../schema/definitions';
import { createNode, inherit, type TaskNode, type Settings } from './node';
import type { Spec } from '../schema/fields';
import { wildcard } from './names';
import type { Source } from '../parse/source';
import { didYouMean, quoted } from '../wording';

export class PackageTasks {
  /** By the id of the package task, then by the name of the package. */
  private readonly overrides = new Map<string, Map<string, Definition>>();
  private readonly overriding = new Set<Definition>();

  constructor(
    topLevel: readonly Definition[],
    families: readonly Definition[],
    private readonly workspace: Workspace,
    private readonly source: Source,
  ) {
    for (const { id } of families) this.overrides.set(id.text, new Map());
    for (const definition of topLevel) {
      const [, name, family] = /^([^#]+)#(.+)$/.exec(definition.id.text) ?? [];
      if (name === undefined || family === undefined) continue;
      const overrides = this.overrides.get(family);
      if (overrides) {
        overrides.set(name, definition);
        this.overriding.add(definition);
      } else if (workspace.packages.has(name)) {
        const advice =
          didYouMean(family, this.overrides.keys()) ||
          ` For a task in that package alone, write ${family}: { packages: '${name}' }.`;
        source.report(definition.id, `There is no package task ${quoted(family)} to override.${advice}`);
      }
    }
  }

  isOverride(definition: Definition): boolean {
    return this.overriding.has(definition);
  }

  /** The packages that are not selected get left-out nodes, so that `^` can reach through them. */
  expand(definition: Definition, outer: Settings): { selected: TaskNode[]; others: TaskNode[] } {
    const family = definition.id.text;
    const chosen = this.select(definition);
    const overrides = this.overrides.get(family);
    for (const [name, { id }] of overrides ?? []) {
      if (chosen.has(name)) continue;
      this.source.report(
        id,
        `${quoted(name)} is not among the packages of ${quoted(family)}.${didYouMean(name, chosen)}`,
      );
    }

    const selected: TaskNode[] = [];
    const others: TaskNode[] = [];
    for (const pkg of this.workspace.packages.values()) {
      const override = overrides?.get(pkg.name);
      const own = override ? this.overridden(definition, override) : definition;
      const { name, run, script = family } = own.spec;
      const id = `${pkg.name}#${family}`;
      const member = createNode({
        id,
        name: override?.spec.name || (name ? `${name} (${pkg.name})` : id),
        definition: own,
        settings: inherit(outer, own),
        family,
        package: pkg,
        leftOut: !chosen.has(pkg.name) || (run === undefined && !Object.hasOwn(pkg.scripts, script)),
      });
      (chosen.has(pkg.name) ? selected : others).push(member);
      // A package without the script still passes on its needs, but any other key shows that it was meant to run.
      if (
        override &&
        member.leftOut &&
        chosen.has(pkg.name) &&
        override.spec.written.keys().some((key) => key !== 'needs')
      )
        this.reportMissingScript(override, [member], script);
    }
    if (selected.length > 0 && selected.every(({ leftOut }) => leftOut))
      this.reportMissingScript(definition, selected, definition.spec.script ?? family);
    return { selected, others };
  }

  private reportMissingScript(definition: Definition, nodes: readonly TaskNode[], script: string): void {
    const { id, spec } = definition;
    if (spec.hasErrors) return;
    const scripts = new Set(nodes.flatMap((node) => Object.keys(node.package?.scripts ?? {})));
    const advice = /\s/.test(script)
      ? ' "script" takes only a name. For a command with arguments, write "run".'
      : didYouMean(script, scripts) || ' Name another with "script", or write a command with "run".';
    this.source.report(
      spanOf(definition, 'script'),
      `${quoted(id.text)} would run nothing: no package that it selects has a ${quoted(script)} script.${advice}`,
    );
  }

  private overridden(base: Definition, override: Definition): Definition {
    for (const key of ['packages', 'serial', 'parallel', 'max-parallel'] as const) {
      if (
        !override.spec.written.has(key) ||
        (key === 'max-parallel' && (override.spec.chunk ?? base.spec.chunk))
      )
        continue;
      this.source.report(
        spanOf(override, key),
        `"${key}" cannot be set for one package. Set it on ${quoted(base.id.text)}.`,
      );
    }
    // `run` and `script` are two ways to set one thing, as are the timeouts, so either key replaces both.
    const replaced: Partial<Spec> = {
      ...((override.spec.run ?? override.spec.script) !== undefined && { run: undefined, script: undefined }),
      ...((override.spec.timeout ?? override.spec['timeout-minutes']) !== undefined && {
        timeout: undefined,
        'timeout-minutes': undefined,
      }),
    };
    const written = new Map([...base.spec.written, ...override.spec.written]);
    const merged = {
      id: base.id,
      spec: { ...base.spec, ...replaced, ...override.spec, written },
    };
    checkKeys(merged, this.source);
    return merged;
  }

  /** The names of the packages that `packages` selects. With only exclusions, it starts from all. */
  private select(definition: Definition): Set<string> {
    const all = [...this.workspace.packages.values()];
    const selectors = definition.spec.packages ?? [];
    const [included, excluded] = [new Set<string>(), new Set<string>()];
    let reported = false;
    for (const selector of selectors) {
      const excludes = selector.text.startsWith('!');
      const pattern = selector.text.slice(excludes ? 1 : 0);
      const found = all.filter(selects(pattern));
      for (const { name } of found) (excludes ? excluded : included).add(name);
      if (found.length > 0 || (excludes && pattern.includes('*'))) continue;
      reported = true;
      const advice = didYouMean(
        pattern,
        all.flatMap(({ name, directory }) => [name, directory]),
      );
      this.source.report(
        selector,
        `No workspace package has the name or folder ${quoted(pattern)}.${advice}`,
      );
    }
    const onlyExclusions = selectors.length > 0 && selectors.every(({ text }) => text.startsWith('!'));
    const chosen = (onlyExclusions ? all.map(({ name }) => name) : [...included]).filter(
      (name) => !excluded.has(name),
    );
    if (chosen.length === 0 && !reported)
      this.source.report(spanOf(definition, 'packages'), '"packages" selects no package.');
    return new Set(chosen);
  }
}

/** In a name, `*` crosses the slash of a scope. A folder is matched as in the workspace's own globs. */
function selects(pattern: string): (pkg: Package) => boolean {
  const byName = wildcard(pattern);
  const byFolder = picomatch(pattern.replaceAll('\\', '/').replace(/\/+$/, '') || '.', { dot: true });
  return ({ name, directory }) => byName(name) || byFolder(directory);
}
