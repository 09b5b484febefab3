// A script as a `run:` step would start it.
import fs from 'node:fs';
import path from 'node:path';
import type { Variables } from '../graph/model';
import type { ScriptCommand } from '../workspace/model';
import type { Desk } from './desk';
import { defaultShells, programFiles, scriptPath, scriptText, variableName, WINDOWS } from '../windows';

export interface Command extends ScriptCommand {
  /** A script that only starts one program, which any bash does in the same way. `argv` works once it is written. */
  readonly plain?: { readonly line: string; writeScript(): void };
}

interface Shell {
  readonly args: readonly string[];
  readonly extension: string;
  readonly before?: string;
  readonly after?: string;
}

const POWERSHELL: Shell = {
  args: ['-command', ". '{0}'"],
  extension: '.ps1',
  before: "$ErrorActionPreference = 'stop'\n",
  after: '\nif ((Test-Path -LiteralPath variable:\\LASTEXITCODE)) { exit $LASTEXITCODE }',
};

const SHELLS = new Map<string, Shell>([
  ['bash', { args: ['--noprofile', '--norc', '-e', '-o', 'pipefail', '{0}'], extension: '.sh' }],
  ['sh', { args: ['-e', '{0}'], extension: '.sh' }],
  ['pwsh', POWERSHELL],
  ['powershell', POWERSHELL],
  [
    'cmd',
    { args: ['/D', '/E:ON', '/V:OFF', '/S', '/C', '"CALL "{0}""'], extension: '.cmd', before: '@echo off\n' },
  ],
  ['python', { args: ['{0}'], extension: '.py' }],
]);

/** One program and its arguments, with nothing for a shell to expand, redirect or chain. */
const PLAIN_COMMAND = /^([\w./-]+)(?: +(?:[\w./:=@%+,-]|'[^'\n]*'|"[^"$`\\\n]*")+)*\s*$/;

/**
 * Writes the script to the desk, and gives the command that runs it.
 * @param has whether a program can be found
 */
export function scriptCommand(
  script: string,
  line: string | undefined,
  desk: Desk,
  env: Variables,
  has: (program: string) => boolean,
): Command {
  const [preferred, fallback] = defaultShells();
  const [program = has(preferred) ? preferred : fallback, ...custom] = words(line ?? '');
  const name = program.toLowerCase();
  const shell = SHELLS.get(name);
  const plainBash = name === 'bash' && custom.length === 0;
  const args =
    custom.length > 0 ? custom : plainBash && line === undefined ? ['-e', '{0}'] : (shell?.args ?? []);

  const text = scriptText(`${shell?.before ?? ''}${script}${shell?.after ?? ''}`);
  const fileName = `script${shell?.extension ?? ''}`;
  const writeScript = (): void => void desk.write(fileName, text);

  // Not a builtin such as `source` or `set`, through which a script could see which bash runs it.
  const first = plainBash ? PLAIN_COMMAND.exec(script)?.[1] : undefined;
  const plain = first !== undefined && has(first) ? { line: script.trimEnd(), writeScript } : undefined;
  if (!plain) writeScript();

  const shown = scriptPath(desk.file(fileName), name);
  const quoted = shell === POWERSHELL && custom.length === 0 ? shown.replaceAll("'", "''") : shown;
  return {
    argv: [program, ...args.map((arg) => arg.replaceAll('{0}', () => quoted))],
    env,
    verbatim: name === 'cmd' && custom.length === 0,
    plain,
  };
}

/** As the runner splits a shell line: on white space, except inside double quotes. */
function words(line: string): string[] {
  return (line.match(/(?:\\"|"(?:\\"|[^"])*"|\S)+/g) ?? []).map((word) => word.replace(/\\(")|"/g, '$1'));
}

/** By PATH. An earlier task may install another interpreter, but nobody swaps the system's shells during a run. */
const FOUND = new Map(['bash', 'sh'].map((name) => [name, new Map<string, string>()]));

/** The program's path. Only absolute folders of PATH count, so that the answer holds in any directory. */
export function findProgram(name: string, env: Variables, directory = '.'): string | undefined {
  const folders = env[variableName(env, 'PATH')] ?? '';
  const known = FOUND.get(name)?.get(folders);
  if (known !== undefined) return known;
  if (path.basename(name) !== name) return programFiles(path.resolve(directory, name), env).find(isProgram);
  const file = folders
    .split(path.delimiter)
    .filter((folder) => path.isAbsolute(folder))
    .flatMap((folder) => programFiles(path.join(folder, name), env))
    .find(isProgram);
  if (file !== undefined) FOUND.get(name)?.set(folders, file);
  return file;
}

function isProgram(file: string): boolean {
  if (!fs.existsSync(file)) return false;
  const stat = fs.statSync(file);
  return stat.isFile() && (WINDOWS || (stat.mode & 0o111) !== 0);
}
