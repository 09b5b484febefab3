// The command line with which a `run:` step would start a script.
import { scriptWithArguments } from '../system/arguments';
import type { Variables } from '../system/variables';
import type { ScriptCommand } from '../graph/workspace';
import type { AttemptFiles } from './attempt-files';
import { defaultShells, scriptPath, scriptText } from '../system/windows';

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

/**
 * Writes the script to a file, and returns the command that runs it.
 * @param line the task's `shell`, if it has one
 */
export function scriptCommand(
  written: string,
  line: string | undefined,
  files: AttemptFiles,
  env: Variables,
  isInstalled: (program: string) => boolean,
  taskArgs: readonly string[] = [],
): ScriptCommand {
  const [preferred, fallback] = defaultShells();
  const [program = isInstalled(preferred) ? preferred : fallback, ...custom] = words(line ?? '');
  const name = program.toLowerCase();
  const shell = SHELLS.get(name);
  const { script, argv } = scriptWithArguments(written, name, taskArgs);
  // As on the runner, bash gets `pipefail` only where it is asked for by name.
  const usual = name === 'bash' && line === undefined ? ['-e', '{0}'] : (shell?.args ?? []);
  const args = custom.length > 0 ? custom : usual;

  const text = scriptText(`${shell?.before ?? ''}${script}${shell?.after ?? ''}`);
  const file = scriptPath(files.write(`script${shell?.extension ?? ''}`, text, 0o700), name);
  const quoted = shell === POWERSHELL && custom.length === 0 ? file.replaceAll("'", "''") : file;
  return {
    argv: [program, ...args.map((arg) => arg.replaceAll('{0}', () => quoted)), ...argv],
    env,
    verbatim: name === 'cmd' && custom.length === 0,
  };
}

/** As the runner splits a shell line: on white space, except inside double quotes. */
function words(line: string): string[] {
  return (line.match(/(?:\\"|"(?:\\"|[^"])*"|\S)+/g) ?? []).map((word) => word.replace(/\\(")|"/g, '$1'));
}
