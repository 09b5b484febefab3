// Programs on a task's PATH.
import fs from 'node:fs';
import path from 'node:path';
import type { Variables } from './variables';
import { programFiles, variableName, WINDOWS } from './windows';

/** By PATH. An earlier task may install another interpreter, but nobody swaps the system's shells during a run. */
const FOUND = new Map(['bash', 'sh'].map((name) => [name, new Map<string, string>()]));

/** The program's path. Only absolute folders of PATH count, so that the answer holds in any directory. */
export function findProgram(name: string, env: Variables, directory = '.'): string | undefined {
  const folders = env[variableName(env, 'PATH')] ?? '';
  const known = FOUND.get(name)?.get(folders);
  if (known !== undefined) return known;
  if (path.basename(name) !== name) return programFiles(path.resolve(directory, name), env).find(isProgram);
  for (const folder of folders.split(path.delimiter)) {
    const found = path.isAbsolute(folder) && programFiles(folder + path.sep + name, env).find(isProgram);
    if (!found) continue;
    const file = path.normalize(found);
    FOUND.get(name)?.set(folders, file);
    return file;
  }
  return undefined;
}

export function isProgram(file: string): boolean {
  if (!fs.existsSync(file)) return false;
  const stat = fs.statSync(file);
  return stat.isFile() && (WINDOWS || (stat.mode & 0o111) !== 0);
}
