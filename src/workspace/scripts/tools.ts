// The Node and the package manager on a task's PATH, found without starting either.
import fs from 'node:fs';
import path from 'node:path';
import type { Variables } from '../../system/variables';
import { readJson, textOf, variablesOf } from '../files';
import { programOf, type Project } from '../project';
import { findProgram } from '../../system/programs';

export interface Tools {
  readonly node?: string;
  /** The package manager's program, with links and shims followed. */
  readonly program?: string;
  readonly version?: string;
  /** Infinity where the version is unknown: such a package manager is taken to be a current one. */
  readonly major: number;
}

export function findTools(project: Project, env: Variables): Tools {
  const [node, found] = ['node', programOf(project.manager)].map((name) => {
    const file = findProgram(name, env);
    return file && fs.realpathSync.native(file);
  });
  const installed = found ? installedPackage(project, found) : undefined;
  // pnpm and Yarn switch to the version that the project pins, and npm does not.
  const { pinned } = project;
  const version = project.manager === 'npm' ? (installed?.version ?? pinned) : (pinned ?? installed?.version);
  // Scripts run `node $npm_execpath`, so on Windows it has to be the script behind `npm.cmd`.
  const program = found && /\.(cmd|bat)$/i.test(found) ? (installed?.script ?? found) : found;
  return { node, program, version, major: version ? parseInt(version) : Infinity };
}

/** The program lies in its package or one folder down, or is a shim in a `.bin` folder or beside `node_modules`. */
export function installedPackage(
  { manager }: Pick<Project, 'manager'>,
  program: string,
): { version?: string; script?: string } | undefined {
  const name = manager === 'berry' ? '@yarnpkg/cli-dist' : manager;
  for (const place of ['.', '..', `../${name}`, `node_modules/${name}`]) {
    const folder = path.join(program, '..', place);
    const manifest = readJson('.', path.join(folder, 'package.json'));
    if (manifest?.name !== name) continue;
    const script = variablesOf(manifest.bin)[programOf(manager)];
    return { version: textOf(manifest.version), script: script && path.join(folder, script) };
  }
  return undefined;
}
