// Which dependencies the package manager links to a workspace package, rather than fetching them.
import path from 'node:path';
import satisfies from 'semver/functions/satisfies';
import validRange from 'semver/ranges/valid';
import { groupBy } from '../system/lists';
import { slashed, withParents } from '../system/paths';
import type { Variables } from '../system/variables';
import { fieldsOf, textOf, variablesOf } from './files';
import { DEPENDENCY_FIELDS, readLockfile, type Locked } from './lockfile';
import type { NamedMember } from './members';
import type { Dependency } from '../graph/workspace';
import type { Member, Project } from './project';
import { readSettings } from './settings';

/** The order of npm, Yarn 2+ and Bun. */
const DEV_WINS = ['peerDependencies', 'dependencies', 'optionalDependencies', 'devDependencies'] as const;

export class Links {
  private readonly byDirectory: ReadonlyMap<string, NamedMember>;
  private readonly byName: ReadonlyMap<string, readonly NamedMember[]>;
  private readonly overrides: Variables;
  private readonly linksRanges: boolean;
  private locked?: Locked;

  constructor(
    private readonly project: Project,
    members: readonly NamedMember[],
    env: Variables,
  ) {
    this.byDirectory = new Map(members.map((member) => [member.directory, member]));
    this.byName = groupBy(members, (member) => textOf(member.manifest.name) ?? member.name);
    this.overrides = overridesOf(project);
    this.linksRanges = linksRanges(project, env);
  }

  dependenciesOf(member: Member): Dependency[] {
    const { manager } = this.project;
    // A name listed twice is installed once. The last of these fields that lists it gives the specifier.
    const fields = manager === 'pnpm' || manager === 'yarn' ? DEPENDENCY_FIELDS : DEV_WINS;
    const wanted = new Map<string, string>();
    for (const field of fields) {
      // Only pnpm fetches a peer whose range is not met. Under the others, an import finds the hoisted package.
      const hoisted = field === 'peerDependencies' && manager !== 'pnpm';
      for (const [name, specifier] of Object.entries(variablesOf(member.manifest[field]))) {
        wanted.set(name, hoisted && this.byName.has(name) ? 'workspace:*' : specifier);
      }
    }
    const runtime = {
      ...fieldsOf(member.manifest.dependencies),
      ...fieldsOf(member.manifest.optionalDependencies),
    };
    const found = new Map<string, Dependency>();
    for (const [name, specifier] of wanted) {
      const target = this.resolve(member, name, specifier);
      if (!target || target.directory === member.directory) continue;
      const dev = !Object.hasOwn(runtime, name) && (found.get(target.name)?.dev ?? true);
      found.set(target.name, { name: target.name, dev });
    }
    return [...found.values()];
  }

  private resolve(from: Member, name: string, written: string): NamedMember | undefined {
    const { manager, root } = this.project;
    const override = this.overrideOf(from, name);
    const specifier = this.fromCatalog(name, override ?? written);

    const folder = /^(?:file:|link:|portal:|workspace:(?=\.|[^@]*\/)|(?=\.\.?\/))(.*)/.exec(specifier)?.[1];
    if (folder !== undefined) {
      // Paths start at the root in an override, and after `workspace:` for Yarn and (without a leading dot) Bun.
      const workspacePathAtRoot = manager === 'berry' || (manager === 'bun' && !folder.startsWith('.'));
      const atRoot = override !== undefined || (workspacePathAtRoot && specifier.startsWith('workspace:'));
      const target = slashed(path.relative(root, path.resolve(root, atRoot ? '.' : from.directory, folder)));
      // A path such as `link:../lib/dist` may lead inside a package.
      return withParents(target).flatMap((parent) => this.byDirectory.get(parent) ?? [])[0];
    }

    const [, protocol, alias = name, range = ''] =
      /^(workspace:|npm:)?(?:(@?[^@]+)@)?(.*)$/s.exec(specifier) ?? [];
    const candidates = this.byName.get(alias);
    if (!candidates) return undefined;
    const matching = candidates.find((candidate) => this.accepts(candidate, range));
    if (protocol === 'workspace:') return matching ?? candidates[0];

    this.locked ??= readLockfile(this.project);
    const locked = this.locked(from.directory, name, override ?? written);
    if (locked === false) return undefined;
    if (locked !== undefined && this.byDirectory.has(locked)) return this.byDirectory.get(locked);
    const fetchesAlias = manager === 'yarn' || (manager === 'npm' && alias !== name);
    return this.linksRanges && !(protocol === 'npm:' && fetchesAlias) ? matching : undefined;
  }

  private overrideOf(from: Member, name: string): string | undefined {
    const parent = textOf(from.manifest.name) ?? '';
    const { overrides } = this;
    const override =
      overrides[`${parent}>${name}`] ??
      overrides[`${parent}/${name}`] ??
      overrides[name] ??
      overrides[`**/${name}`];
    if (!override?.startsWith('$')) return override;
    // `$name` stands for the root's own specifier.
    const { manifest } = this.project;
    return DEPENDENCY_FIELDS.map((field) => textOf(fieldsOf(manifest[field])[override.slice(1)])).findLast(
      Boolean,
    );
  }

  private fromCatalog(name: string, specifier: string): string {
    if (!specifier.startsWith('catalog:')) return specifier;
    const label = specifier.slice('catalog:'.length).trim() || 'default';
    const { manager, manifest, config } = this.project;
    const { catalog, catalogs } =
      manager === 'bun' ? { ...manifest, ...fieldsOf(manifest.workspaces) } : config;
    const entries = fieldsOf(catalogs)[label] ?? (label === 'default' ? catalog : undefined);
    return textOf(fieldsOf(entries)[name]) ?? specifier;
  }

  private accepts({ manifest }: Member, range: string): boolean {
    const { manager } = this.project;
    const version = textOf(manifest.version);
    // pnpm links a tag such as `latest`, unless the registry has a newer version.
    if (manager === 'pnpm' && validRange(range) === null) return /^[a-z][\w.-]*$/i.test(range);
    // The managers differ on whether "any version" includes a prerelease, or a package with no version.
    if (validRange(range) === '*') {
      if (manager === 'pnpm') return version !== undefined;
      // To Bun, an empty range is the tag `latest`.
      if (manager === 'bun') return range !== '';
      if (manager === 'npm' && (range === '*' || range === '')) return true;
    }
    return satisfies(version ?? '', range, { loose: true });
  }
}

function overridesOf({ manager, manifest, config }: Project): Variables {
  if (manager === 'npm') return variablesOf(manifest.overrides);
  if (manager === 'bun') return variablesOf(manifest.overrides ?? manifest.resolutions);
  const own = manager === 'pnpm' ? (config.overrides ?? fieldsOf(manifest.pnpm).overrides) : undefined;
  return variablesOf({ ...fieldsOf(manifest.resolutions), ...fieldsOf(own) });
}

/** Whether a plain version range is met by a workspace package. */
function linksRanges(project: Project, env: Variables): boolean {
  if (project.manager === 'berry') return project.config.enableTransparentWorkspaces !== false;
  if (project.manager !== 'pnpm' && project.manager !== 'bun') return true;
  const setting = readSettings(project, env).get('link-workspace-packages');
  return project.manager === 'bun' ? setting !== 'false' : setting === 'true' || setting === 'deep';
}
