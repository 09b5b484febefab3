// Programs on a task's PATH.
import fs from 'node:fs';
import path from 'node:path';
import type { Variables } from './variables';
import { programFiles, variableName, WINDOWS } from './windows';

/** The program's path. Only absolute folders of PATH count, so that the answer holds in any directory. */
export function findProgram(name: string, env: Variables, directory = '.'): string | undefined {
  if (path.basename(name) !== name) return programFiles(path.resolve(directory, name), env).find(isProgram);
  for (const folder of (env[variableName(env, 'PATH')] ?? '').split(path.delimiter)) {
    const found = path.isAbsolute(folder) && programFiles(path.join(folder, name), env).find(isProgram);
    if (found) return found;
  }
  return undefined;
}

/** False also for a file in a folder that may not be entered. */
function isProgram(file: string): boolean {
  const stat = fs.existsSync(file) ? fs.statSync(file, { throwIfNoEntry: false }) : undefined;
  return stat !== undefined && stat.isFile() && (WINDOWS || (stat.mode & 0o111) !== 0);
}
