// Scripts that only start one program. Such a program cannot tell which shell started it, so a resident may stand
// in for a new one.
import fs from 'node:fs';
import type { Variables } from '../system/variables';
import { findProgram, isProgram } from '../system/programs';

export interface Plain {
  readonly line: string;
  /** What the new shell would have added to the environment. */
  readonly added: Variables;
}

/** One program and its arguments, with nothing for a shell to expand, redirect or chain. */
const PLAIN_COMMAND = /^([\w./-]+)(?: +(?:[\w./:=@%+,-]|'[^'\n]*'|"[^"$`\\\n]*")+)*[ \n]*$/;
/** The words that bash or dash act on themselves. */
const BUILT_IN = new Set(
  `. alias bg bind break builtin caller case cd chdir command compgen complete compopt continue coproc declare dirs
  disown do done echo elif else enable esac eval exec exit export false fc fg fi for function getopts hash help history
  if in jobs kill let local logout mapfile popd printf pushd pwd read readarray readonly return select set shift shopt
  source suspend test then time times trap true type typeset ulimit umask unalias unset until wait while`.split(
    /\s+/,
  ),
);
/** Built-in commands that every shell carries out alike. They differ over options and backslashes. */
const PORTABLE = /^(true|false|echo(?! +['"]*-)( [^\\]*)?)$/;
/** A shell would search a relative folder, or one with dash's `%` marks, in a way that `findProgram` does not. */
const ODD_PATH = /(^|:)(?!\/)|%/;

/** Variables that change what bash does, or that it does not pass on as they are. */
export const BASH_OWN =
  /^(BASH|COMP_|EPOCH|FUNC|HIST|PS\d$|(SHELLOPTS|POSIXLY_CORRECT|EXECIGNORE|OPTERR|E?UID|GROUPS|S?RANDOM|SECONDS|DIRSTACK|PIPESTATUS)$)/;

/** The program that a shell would start for this word, where that is certain. */
export function programNamed(word: string, env: Variables, directory: string): string | undefined {
  const certain = word.includes('/') || !(BUILT_IN.has(word) || ODD_PATH.test(env.PATH ?? ''));
  return certain ? findProgram(word, env, directory) : undefined;
}

export function plainCommand(
  script: string,
  shell: 'bash' | 'dash',
  env: Variables,
  directory: string,
): Plain | undefined {
  const word = PLAIN_COMMAND.exec(script)?.[1];
  if (word === undefined) return undefined;
  const line = script.trimEnd();
  if (PORTABLE.test(line)) return { line, added: {} };
  const program = programNamed(word, env, directory);
  if (program === undefined || !systemCanStart(program)) return undefined;
  if (shell === 'dash') return { line, added: {} };
  const { SHLVL: level = '0' } = env;
  if (!/^\d\d?$/.test(level)) return undefined;
  return { line, added: { SHLVL: String(Number(level) + 1), _: word.includes('/') ? word : program } };
}

const header = Buffer.allocUnsafe(128);

/** With any other file it matters which shell tries: each reads it as a script of its own, or explains the failure. */
function systemCanStart(file: string): boolean {
  try {
    const fd = fs.openSync(file, 'r');
    const text = header.toString('latin1', 0, fs.readSync(fd, header));
    fs.closeSync(fd);
    return text.startsWith('\x7fELF') || isProgram(/^#! *(\/[^ \t\n]+)/.exec(text)?.[1] ?? '');
  } catch {
    return false;
  }
}
