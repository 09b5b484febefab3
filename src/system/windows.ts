// All that is particular to Windows.
import { execFile } from 'node:child_process';
import type { Variables } from './variables';

export const WINDOWS = process.platform === 'win32';

/** The name under which `env` holds a variable. Windows ignores case, so `Path` and `PATH` are one. */
export function variableName(env: Variables, name: string, windows = WINDOWS): string {
  if (!windows) return name;
  return Object.keys(env).find((known) => known.toUpperCase() === name.toUpperCase()) ?? name;
}

/** The files that a program's name may stand for. */
export function programFiles(name: string, env: Variables, windows = WINDOWS): string[] {
  if (!windows) return [name];
  const listed = env[variableName(env, 'PATHEXT', windows)] ?? '.COM;.EXE;.BAT;.CMD';
  const extensions = listed.toLowerCase().split(';').filter(Boolean);
  // Not just any dot ends the name: `python3.12` stands for `python3.12.exe`.
  if (extensions.some((extension) => name.toLowerCase().endsWith(extension))) return [name];
  return extensions.map((extension) => name + extension);
}

/** Node refuses to start a batch file, such as the `tsx.cmd` that npm installs. Undefined for any other program. */
export function throughCmd(
  program: string,
  args: readonly string[],
  windows = WINDOWS,
): { argv: [string, ...string[]]; verbatim: true } | undefined {
  if (!windows || !/\.(cmd|bat)$/i.test(program)) return undefined;
  // Inside quotes cmd.exe takes `&` and the like as text. Final backslashes are doubled, or they would escape the quote.
  const words = [program, ...args].map((word) => `"${word.replaceAll('"', '""').replace(/\\+$/, '$&$&')}"`);
  return {
    argv: [process.env.ComSpec ?? 'cmd.exe', '/d', '/s', '/c', `"${words.join(' ')}"`],
    verbatim: true,
  };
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

/** The text of GITHUB_OUTPUT or the like. CR ends a line only on Windows, where PowerShell 5 writes UTF-16. */
export function commandFileText(bytes: Buffer, windows = WINDOWS): string {
  const text = new TextDecoder(windows && bytes[0] === 0xff ? 'utf-16le' : 'utf-8').decode(bytes);
  return windows ? text.replaceAll('\r\n', '\n') : text;
}

/** Windows has neither process groups nor a signal that asks a process to stop. */
export function killTree(pid: number): Promise<void> {
  return new Promise((resolve) => execFile('taskkill', ['/PID', String(pid), '/T', '/F'], () => resolve()));
}

const LIST_MARKED_GROUPS = `
for process in "$PROC"/[0-9]*; do
  while IFS= read -r mark; do grep -qszxF -- "$mark" "$process/environ" || continue 2; done <<< "$MARKS"
  groups+=" $(< "$process/pgid") "
done
for process in "$PROC"/[0-9]*; do
  if [[ $groups = *" $(< "$process/pgid") "* ]]; then echo "$(< "$process/winpid")"; fi
done`;

/**
 * When Git Bash runs a shell script such as `npx`, Windows loses track of the parent, and `taskkill /T` misses the
 * server behind it. Git Bash keeps process groups of its own, so it is asked instead.
 * @returns the Windows pids of every group in which some process has all the `NAME=value` variables
 */
export function findGitBashProcesses(
  bash: string,
  marks: readonly string[],
  proc = '/proc',
): Promise<number[]> {
  const env = { SystemRoot: process.env.SystemRoot, PROC: proc, MARKS: marks.join('\n') };
  return new Promise((resolve) => {
    const child = execFile(bash, ['-s'], { env, timeout: 2000 }, (_, stdout) =>
      resolve((stdout.match(/^\d+$/gm) ?? []).map(Number)),
    );
    child.stdin?.on('error', () => undefined).end(`PATH=/usr/bin:/bin${LIST_MARKED_GROUPS}\n`);
  });
}
