// A script as a `run:` step would start it.
import { scriptWithArguments } from '../system/arguments';
import type { Variables } from '../system/variables';
import type { ScriptCommand } from '../graph/workspace';
import type { AttemptFiles } from './attempt-files';
import { defaultShells, scriptPath, scriptText } from '../system/windows';

export interface Command extends ScriptCommand {
  /** `argv` works once this has been called. */
  writeScript?(): void;
  /** The script, if it is for bash with the usual options. */
  readonly bashScript?: string;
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

/**
 * The command that runs a script from the desk.
 * @param has whether a program can be found
 */
export function scriptCommand(
  written: string,
  line: string | undefined,
  desk: AttemptFiles,
  env: Variables,
  has: (program: string) => boolean,
  taskArgs: readonly string[] = [],
): Command {
  const [preferred, fallback] = defaultShells();
  const [program = has(preferred) ? preferred : fallback, ...custom] = words(line ?? '');
  const name = program.toLowerCase();
  const shell = SHELLS.get(name);
  const { script, argv } = scriptWithArguments(written, name, taskArgs);
  const plainBash = name === 'bash' && custom.length === 0;
  const args =
    custom.length > 0 ? custom : plainBash && line === undefined ? ['-e', '{0}'] : (shell?.args ?? []);

  const text = scriptText(`${shell?.before ?? ''}${script}${shell?.after ?? ''}`);
  const fileName = `script${shell?.extension ?? ''}`;
  const shown = scriptPath(desk.file(fileName), name);
  const quoted = shell === POWERSHELL && custom.length === 0 ? shown.replaceAll("'", "''") : shown;
  return {
    argv: [program, ...args.map((arg) => arg.replaceAll('{0}', () => quoted)), ...argv],
    env,
    verbatim: name === 'cmd' && custom.length === 0,
    writeScript: () => void desk.write(fileName, text, 0o700),
    bashScript: plainBash ? script : undefined,
  };
}

/** As the runner splits a shell line: on white space, except inside double quotes. */
function words(line: string): string[] {
  return (line.match(/(?:\\"|"(?:\\"|[^"])*"|\S)+/g) ?? []).map((word) => word.replace(/\\(")|"/g, '$1'));
}
