// The Node and the package manager on a task's PATH, found without starting either.
import fs from 'node:fs';
import path from 'node:path';
import type { Variables } from '../../system/variables';
import { readJson, textOf } from '../files';
import { programOf, type Project } from '../project';
import { findProgram } from '../../system/programs';

export interface Tools {
  readonly node?: string;
  /** The package manager's program, with links followed. */
  readonly program?: string;
  readonly version?: string;
  /** Infinity where the version is unknown: such a package manager is taken to be a current one. */
  readonly major: number;
}

export function findTools(project: Project, env: Variables): Tools {
  const [node, program] = ['node', programOf(project.manager)].map((name) => {
    const file = findProgram(name, env);
    return file && fs.realpathSync.native(file);
  });
  const installed = program && installedVersion(project, program);
  // pnpm and Yarn switch to the version that the project pins, and npm does not.
  const version = project.manager === 'npm' ? (installed ?? project.pinned) : (project.pinned ?? installed);
  return { node, program, version, major: version ? parseInt(version) : Infinity };
}

/** The program lies in its package or one folder down, or is a shim in a `.bin` folder beside it. */
function installedVersion({ manager }: Project, program: string): string | undefined {
  const name = manager === 'berry' ? '@yarnpkg/cli-dist' : manager;
  const manifests = ['.', '..', `../${name}`].map((folder) =>
    path.join(program, '..', folder, 'package.json'),
  );
  return textOf(
    manifests.map((file) => readJson('.', file)).find((manifest) => manifest?.name === name)?.version,
  );
}
