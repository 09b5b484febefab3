// The arguments after `--` on the command line, added to a script so that no shell reads them as code.

export function quoteForSh(arg: string): string {
  return `'${arg.replaceAll("'", "'\\''")}'`;
}

const QUOTERS = {
  sh: quoteForSh,
  // PowerShell also takes typographic quotes for the end of a string.
  pwsh: (arg: string): string => `'${arg.replace(/['\u2018-\u201b]/g, '$&$&')}'`,
  cmd: (arg: string): string => {
    if (/["%\r\n]/.test(arg))
      throw new Error(`cmd cannot pass on an argument with ", % or a line break: ${arg}`);
    return `"${arg.replace(/\\+$/, '$&$&')}"`;
  },
};

type Syntax = keyof typeof QUOTERS;

const SYNTAXES = new Map<string, Syntax>([
  ['bash', 'sh'],
  ['sh', 'sh'],
  ['pwsh', 'pwsh'],
  ['powershell', 'pwsh'],
  ['cmd', 'cmd'],
]);

/** A second line, a comment, or the end of a block: words after any of these would not reach the script's command. */
const CANNOT_APPEND = /\n|(^|\s)#|([;&]|;\s*(done|fi|esac|\})|^\(.*\))$/;

/** As a package manager does it: at the end of the script's text. */
export function appendArguments(script: string, args: readonly string[], syntax: Syntax): string {
  return [script, ...args.map(QUOTERS[syntax])].join(' ');
}

/**
 * A `run:` script that reads `"$@"` (or `$args` in PowerShell) gets the arguments there, and a script of one line
 * gets them at its end. For an interpreter such as Python, they are left for its command line.
 * Throws rather than let a script ignore them.
 */
export function scriptWithArguments(
  script: string,
  shell: string,
  args: readonly string[],
): { script: string; argv: readonly string[] } {
  const syntax = SYNTAXES.get(shell);
  if (syntax === undefined || args.length === 0) return { script, argv: args };
  // The `$1` in `awk '{print $1}'` is not the shell's.
  const code = script.replace(/("(?:\\.|[^"\\])*")|'[^'\n]*'/g, '$1');
  if (syntax === 'sh' && /\$\{?[@*1-9]/.test(code))
    return { script: `${appendArguments('set --', args, syntax)}; ${script}`, argv: [] };
  if (syntax === 'pwsh' && /[$@]args\b/i.test(code))
    return { script: `$args = @(${args.map(QUOTERS.pwsh).join(', ')}); ${script}`, argv: [] };
  if (CANNOT_APPEND.test(code.trim().replace(/\\\r?\n/g, ' '))) {
    const advice = {
      sh: 'Write "$@" where they belong',
      pwsh: 'Write @args where they belong',
      cmd: 'Make it one line',
    };
    throw new Error(`its script has no place for the arguments after "--". ${advice[syntax]}`);
  }
  // npm keeps the flags before a `--` for itself.
  const separator = /(^|&&|;)\s*npm (run|test|start)\b(?!.*( --( |$)|[;&|]))/.test(script.trim())
    ? ['--']
    : [];
  return { script: appendArguments(script.trimEnd(), [...separator, ...args], syntax), argv: [] };
}
