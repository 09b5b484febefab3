import { listed, quoted } from '../wording';

export const SHELLS = ['bash', 'sh', 'pwsh', 'powershell', 'cmd', 'python'];

/** Says why a `shell` value cannot work, by the rules of a workflow step. */
export function shellProblem(shell: string): string | undefined {
  if (SHELLS.includes(shell) || /^\S+ .*\{0\}/.test(shell)) return undefined;
  const example = quoted(`${shell.replace('{0}', '').trim() || 'perl'} {0}`);
  return `The shell ${quoted(shell)} is not ${listed(SHELLS, 'or')}. Any other must be a command with {0} where the script's path goes, such as ${example}.`;
}
