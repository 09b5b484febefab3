// All that is particular to Windows.
import { execFile } from 'node:child_process';
import type { Variables } from './variables';

export const WINDOWS = process.platform === 'win32';

/** Without them, nothing tells what an ended process left behind, and its id soon goes to a stranger. */
export const HAS_PROCESS_GROUPS = !WINDOWS;

/** The name under which `env` holds a variable. Windows ignores case, so `Path` and `PATH` are one. */
export function variableName(env: Variables, name: string, windows = WINDOWS): string {
  if (!windows) return name;
  return Object.keys(env).find((known) => known.toUpperCase() === name.toUpperCase()) ?? name;
}

/** The files that a program's name may stand for. */
export function programFiles(name: string, env: Variables, windows = WINDOWS): string[] {
  if (!windows || /\.\w+$/.test(name)) return [name];
  const extensions = env[variableName(env, 'PATHEXT', windows)] ?? '.COM;.EXE;.BAT;.CMD';
  return extensions.split(';').map((extension) => name + extension.toLowerCase());
}

/** The shells that a `run:` step tries when none is named. */
export function defaultShells(windows = WINDOWS): readonly [string, string] {
  return windows ? ['pwsh', 'powershell'] : ['bash', 'sh'];
}

/** cmd misreads a script with bare line feeds. */
export function scriptText(text: string, windows = WINDOWS): string {
  return windows ? text.replace(/\r?\n/g, '\r\n') : text;
}

/** A script's path as bash on Windows can read it, and every other shell too. */
export function scriptPath(file: string, shell: string, windows = WINDOWS): string {
  return windows && shell !== 'cmd' ? file.replaceAll('\\', '/') : file;
}

/** The lines of a file command's file. CR ends a line only on Windows, where PowerShell 5 writes UTF-16. */
export function commandFileText(bytes: Buffer, windows = WINDOWS): string {
  const text = new TextDecoder(windows && bytes[0] === 0xff ? 'utf-16le' : 'utf-8').decode(bytes);
  return windows ? text.replaceAll('\r\n', '\n') : text;
}

/** Windows has neither process groups nor a signal that asks a process to stop. */
export function killTree(pid: number): Promise<void> {
  return new Promise((resolve) => execFile('taskkill', ['/PID', String(pid), '/T', '/F'], () => resolve()));
}

/** What the runner sends after Ctrl+C on Windows, and what Ctrl+\ sends elsewhere. */
export const EXTRA_CANCEL_SIGNALS: readonly NodeJS.Signals[] = WINDOWS ? ['SIGBREAK'] : ['SIGQUIT'];
