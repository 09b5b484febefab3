// Programs on a task's PATH.
import fs from 'node:fs';
import path from 'node:path';
import type { Variables } from './graph/model';
import { programFiles, variableName, WINDOWS } from './windows';

/**
 * What each folder holds by these names. An earlier task may install another interpreter, but nobody swaps the
 * system's shells during a run.
 */
const SHELLS = new Map(['bash', 'sh'].map((name) => [name, new Map<string, string | false>()]));

/** The program's path. Only absolute folders of PATH count, so that the answer holds in any directory. */
export function findProgram(name: string, env: Variables, directory = '.'): string | undefined {
  if (path.basename(name) !== name) return programFiles(path.resolve(directory, name), env).find(isProgram);
  const known = SHELLS.get(name);
  for (const folder of (env[variableName(env, 'PATH')] ?? '').split(path.delimiter)) {
    const found = known?.get(folder) ?? programIn(folder, name, env);
    known?.set(folder, found);
    if (found) return found;
  }
  // A missing shell may yet be installed.
  known?.clear();
  return undefined;
}

function programIn(folder: string, name: string, env: Variables): string | false {
  const found = path.isAbsolute(folder) && programFiles(folder + path.sep + name, env).find(isProgram);
  return found ? path.normalize(found) : false;
}

export function isProgram(file: string): boolean {
  if (!fs.existsSync(file)) return false;
  const stat = fs.statSync(file);
  return stat.isFile() && (WINDOWS || (stat.mode & 0o111) !== 0);
}
