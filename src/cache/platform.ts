import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import type { Variables } from '../system/variables';
import { isProgram } from '../system/programs';
import { WINDOWS } from '../system/windows';
import { readText } from './disk';
import { digestOf } from './part';

/** The system, its release and the processor. On Linux the distribution counts, and the kernel does not. */
export function platform(): string {
  const release = process.platform === 'linux' ? readText('/etc/os-release') : os.release().split('.')[0];
  return digestOf(`${process.platform} ${process.arch} ${release ?? ''}`);
}

const NODE = WINDOWS ? 'node.exe' : 'node';
const NODE_BYTES = 40 * 2 ** 20;

function findNode(directory: string, searchPath: string): string | undefined {
  // Unlike `findProgram`, a task also searches the relative folders.
  const files = searchPath.split(path.delimiter).map((folder) => path.resolve(directory, folder, NODE));
  const found = files.find(isProgram);
  return found && fs.realpathSync(found);
}

/** Finds out which Node a task would start. */
export class NodeVersions {
  private readonly found = new Map<string, string | undefined>();
  private readonly versions = new Map([[process.execPath, process.version]]);

  /** A task may have put another Node on the PATH. */
  forgetPaths(): void {
    this.found.clear();
  }

  of(directory: string, env: Variables): string {
    const searchPath = env.PATH ?? env.Path ?? '';
    const relative = searchPath.split(path.delimiter).some((folder) => !path.isAbsolute(folder));
    const search = relative ? `${directory}\0${searchPath}` : searchPath;
    if (!this.found.has(search)) this.found.set(search, findNode(directory, searchPath));
    const node = this.found.get(search);
    if (node === undefined) return 'none';

    const here = `${node}\0${directory}`;
    const known = this.versions.get(node) ?? this.versions.get(here);
    if (known !== undefined) return known;
    // Node itself tells its version at once, without starting its engine. A shim is small, or has another name.
    const isNode = path.basename(node) === NODE && fs.statSync(node).size > NODE_BYTES;
    const question = isNode ? ['--version'] : ['-p', 'process.version + "\\n" + process.execPath'];
    const { stdout, error } = spawnSync(NODE, question, {
      cwd: fs.existsSync(directory) ? directory : undefined,
      // A preloaded module may not be installed yet.
      env: { ...env, NODE_OPTIONS: '' },
      encoding: 'utf8',
      timeout: 30_000,
    });
    if (error) throw new Error(`the version of ${node} is unknown: ${error.message}`);
    const [version = '', program] = stdout.trim().split('\n');
    // A version manager's shim picks a Node by the folder that it starts in.
    this.versions.set(isNode || program === node ? node : here, version);
    return version;
  }
}
