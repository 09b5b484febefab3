// Which dependencies the package manager links to a workspace package, rather than fetching them.
import path from 'node:path';
import satisfies from 'semver/functions/satisfies';
import validRange from 'semver/ranges/valid';
import type { Variables } from '../system/variables';
import { fieldsOf, textOf, variablesOf } from './files';
import { DEPENDENCY_FIELDS, readLockfile, type Locked } from './lockfile';
import type { NamedMember } from './members';
import type { Dependency } from '../graph/workspace';
import type { Member, Project } from './project';
import { readSettings } from './settings';

export class Links {
  private readonly byDirectory: ReadonlyMap<string, NamedMember>;
  private readonly byName = new Map<string, NamedMember[]>();
  private readonly overrides: Variables;
  private readonly linksRanges: boolean;
  private locked?: Locked;

  constructor(
    private readonly project: Project,
    members: readonly NamedMember[],
    env: Variables,
  ) {
    this.byDirectory = new Map(members.map((member) => [member.directory, member]));
    for (const member of members) {
      const name = textOf(member.manifest.name) ?? member.name;
      const namesakes = this.byName.get(name) ?? [];
      this.byName.set(name, namesakes);
      namesakes.push(member);
    }
    this.overrides = overridesOf(project);
    this.linksRanges = linksRanges(project, env);
  }

  dependenciesOf(member: Member): Dependency[] {
    // A name listed twice is installed once, and the later field wins.
    const wanted = new Map<string, { specifier: string; dev: boolean }>();
    for (const field of DEPENDENCY_FIELDS) {
      const dev = field === 'devDependencies' || field === 'peerDependencies';
      for (const [name, specifier] of Object.entries(variablesOf(member.manifest[field]))) {
        wanted.set(name, { specifier, dev });
      }
    }
    const found = new Map<string, Dependency>();
    for (const [name, { specifier, dev }] of wanted) {
      const target = this.resolve(member, name, specifier);
      if (!target || target.directory === member.directory) continue;
      found.set(target.name, { name: target.name, dev: dev && (found.get(target.name)?.dev ?? true) });
    }
    return [...found.values()];
  }

  private resolve(from: Member, name: string, written: string): NamedMember | undefined {
    const override = this.overrideOf(from, name);
    const specifier = this.fromCatalog(name, override ?? written);

    const folder = /^(?:file:|link:|portal:|workspace:(?=\.|[^@]*\/)|(?=\.\.?\/))(.*)/.exec(specifier)?.[1];
    if (folder !== undefined) {
      // Overrides are written at the root, and so are the paths in Yarn's `workspace:` protocol.
      const atRoot =
        override !== undefined || (this.project.manager === 'berry' && specifier.startsWith('workspace:'));
      const target = path.resolve(this.project.root, atRoot ? '.' : from.directory, folder);
      return this.containing(path.relative(this.project.root, target).replaceAll(path.sep, '/'));
    }

    const [, protocol, alias, range = ''] = /^(workspace:|npm:)?(?:(@?[^@]+)@)?(.*)$/s.exec(specifier) ?? [];
    const candidates = this.byName.get(alias ?? name);
    if (!candidates) return undefined;
    const matching = candidates.find((candidate) => this.accepts(candidate, range));
    if (protocol === 'workspace:') return matching ?? candidates[0];

    this.locked ??= readLockfile(this.project);
    const locked = this.locked(from.directory, name, override ?? written);
    if (locked === false) return undefined;
    if (locked !== undefined && this.byDirectory.has(locked)) return this.byDirectory.get(locked);
    const { manager } = this.project;
    const followsProtocol = protocol === undefined || manager === 'pnpm' || manager === 'berry';
    return this.linksRanges && followsProtocol ? matching : undefined;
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
    const { catalog, catalogs } = this.project.config;
    const entries = fieldsOf(catalogs)[label] ?? (label === 'default' ? catalog : undefined);
    return textOf(fieldsOf(entries)[name]) ?? specifier;
  }

  private accepts({ manifest }: Member, range: string): boolean {
    const { manager } = this.project;
    // For Yarn, `*` is a range like any other, which leaves out prereleases.
    if ((range === '*' || range === '') && manager !== 'yarn' && manager !== 'berry') return true;
    // pnpm meets a tag such as `latest` with a local package, unless the registry has a newer one.
    if (manager === 'pnpm' && validRange(range) === null) return /^[a-z][\w.-]*$/i.test(range);
    return satisfies(textOf(manifest.version) ?? '', range, { loose: true });
  }

  /** A path may lead into a package, as `link:../lib/dist` does. */
  private containing(directory: string): NamedMember | undefined {
    for (let folder = directory; folder !== path.posix.dirname(folder); folder = path.posix.dirname(folder)) {
      const member = this.byDirectory.get(folder);
      if (member) return member;
    }
    return undefined;
  }
}

function overridesOf({ manager, manifest, config }: Project): Variables {
  if (manager === 'npm') return variablesOf(manifest.overrides);
  const own = manager === 'pnpm' ? (config.overrides ?? fieldsOf(manifest.pnpm).overrides) : undefined;
  return variablesOf({ ...fieldsOf(manifest.resolutions), ...fieldsOf(own) });
}

/** Whether a plain version range is met by a workspace package. */
function linksRanges(project: Project, env: Variables): boolean {
  if (project.manager === 'berry') return project.config.enableTransparentWorkspaces !== false;
  if (project.manager !== 'pnpm') return true;
  const setting = readSettings(project, env).get('link-workspace-packages');
  return setting === 'true' || setting === 'deep';
}
