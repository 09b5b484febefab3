// The state folder. Anything may delete it at any time, so every write makes its folders anew. It lies in the
// checkout, where formatters and linters look, so no file in it may seem to be JSON or a script.
import fs from 'node:fs';
import path from 'node:path';
import { isAlive } from '../system/processes';

const KEPT_RUNS = 10;

export function writeFile(file: string, text: string): void {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text);
}

export function ignoreStateFolder(state: string): void {
  const file = path.join(state, '.gitignore');
  if (!fs.existsSync(file)) writeFile(file, '*\n');
}

/** Oldest first. */
export function runFolders(state: string): string[] {
  const runs = path.join(state, 'runs');
  const names = fs.existsSync(runs) ? fs.readdirSync(runs).filter((name) => /^\d+-\d+$/.test(name)) : [];
  return names.sort().map((name) => path.join(runs, name));
}

export function newRunFolder(state: string): string {
  return path.join(state, 'runs', `${Date.now()}-${process.pid}`);
}

export function removeOldRuns(state: string): void {
  for (const folder of runFolders(state).slice(0, -KEPT_RUNS)) {
    const stillRunning = isAlive(Number(folder.slice(folder.lastIndexOf('-') + 1)));
    if (!stillRunning) fs.rmSync(folder, { recursive: true, force: true });
  }
}
