// Finds a JavaScript workspace's packages, and the dependencies between them.
import type { Variables } from '../system/variables';
import { ConfigError } from '../system/errors';
import { variablesOf } from './files';
import { Links } from './links';
import { findMembers, type NamedMember } from './members';
import type { Package, Workspace } from '../graph/workspace';
import { readProject, type Project } from './project';
import { scriptCommands } from './scripts/commands';
import { binFolders, prependPath } from './scripts/environment';

/** Reads only manifests, settings and the lockfile, so nothing has to be installed yet. */
export function discoverWorkspace(root: string, env: Variables): Workspace {
  const project = readProject(root);
  const members = findMembers(project);
  if (members.length === 0) {
    const list =
      project.manager === 'pnpm' ? '"packages" in pnpm-workspace.yaml' : '"workspaces" in package.json';
    throw new ConfigError(`There are no workspace packages in ${root}: ${list} is missing, or matches none.`);
  }
  return linkWorkspace(project, members, env);
}

export function linkWorkspace(project: Project, members: readonly NamedMember[], env: Variables): Workspace {
  const links = new Links(project, members, env);
  const packageOf = (member: NamedMember): Package => ({
    name: member.name,
    directory: member.directory,
    scripts: variablesOf(member.manifest.scripts),
    dependencies: links.dependenciesOf(member),
  });
  return {
    root: project.root,
    packages: new Map(members.map((member) => [member.name, packageOf(member)])),
    rootDependencies: links
      .dependenciesOf({ directory: '.', manifest: project.manifest })
      .map(({ name }) => name),
    withBins: (pkg, taskEnv) => prependPath(taskEnv, binFolders(project, pkg.directory)),
    commands: (pkg, script, taskEnv, args = []) =>
      scriptCommands(project, pkg.directory, script, taskEnv, args),
  };
}
