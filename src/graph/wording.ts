// Phrases that error messages share.
import { distance } from 'fastest-levenshtein';
import { listSome } from '../system/format';

/** Users' text inside a message: on one line, and of a readable length. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > 100 ? `${text.slice(0, 100)}…` : text);
}

/** `a, b and c`, cut short where the list is long. */
export function listed(items: readonly string[], conjunction = 'and'): string {
  if (items.length > 8) return listSome(items, 7, String);
  return [items.slice(0, -1).join(', '), items.at(-1)].filter(Boolean).join(` ${conjunction} `);
}

/** A sentence to append that offers the nearest name, or nothing when none is near. */
export function didYouMean(typed: string, names: Iterable<string>): string {
  const wanted = normalize(typed);
  let best: string | undefined;
  let least = Math.min(wanted.length, Math.max(2, Math.floor(wanted.length / 3) + 1));
  for (const name of names) {
    // A package's scope is easily left out.
    if (name.startsWith('@') && name.endsWith(`/${typed}`)) return ` Did you mean ${quoted(name)}?`;
    if (Math.abs(name.length - typed.length) >= least) continue;
    const edits = editDistance(wanted, normalize(name));
    if (edits < least) [best, least] = [name, edits];
  }
  return best === undefined ? '' : ` Did you mean ${quoted(best)}?`;
}

function normalize(name: string): string {
  return name.normalize('NFKC').toLowerCase();
}

/** The edit distance, but with two swapped letters as one edit. */
function editDistance(typed: string, name: string): number {
  const letters = (text: string): string => text.split('').sort().join('');
  const edits = distance(typed, name);
  return edits === 2 && letters(typed) === letters(name) ? 1 : edits;
}

const NOT_REPLACED = '${{ }} is not replaced here.';

/** What to write in place of the first `${{ }}` in a text. */
export function placeholderAdvice(text: string, field?: string): string {
  if (field === 'name') return `${NOT_REPLACED} A name is plain text, so leave the value out.`;
  const inner = /\$\{\{(.{0,500}?)\}\}/.exec(text)?.[1]?.trim() ?? 'github.sha';
  const key = /^matrix\.([\w-]+)$/.exec(inner)?.[1];
  if (key !== undefined) {
    return `${NOT_REPLACED} Write "$${matrixVariable(key)}". If the matrix is the job's, set that variable in the "env" of the workflow step.`;
  }
  const name = variableName(/[\w-]+$/.exec(inner)?.[0] ?? 'value');
  const { write, from } = howToPass(inner, name);
  return `${NOT_REPLACED} ${write} env: { ${name}: ${from} } and use "$${name}" in the script.`;
}

/** For a variable whose whole value is one `${{ }}`. It keeps its name, which programs may depend on. */
export function variableAdvice(name: string, text: string): string | undefined {
  const inner = /^\$\{\{([^{}\n]{1,500})\}\}$/.exec(text)?.[1]?.trim();
  if (inner === undefined) return undefined;
  const { write, from } = howToPass(inner, name);
  return `${NOT_REPLACED} ${write} ${name}: ${from}.`;
}

/** Secrets, inputs and the like are visible only to the workflow, so they must come through a variable of its step. */
function howToPass(expression: string, name: string): { write: string; from: string } {
  if (/^((secrets|vars|inputs|steps)\.[\w.-]+|github\.token)$/.test(expression))
    return {
      write: `Set ${name} in the "env" of the workflow step, then write`,
      from: `{ from: env.${name} }`,
    };
  const value = /^[\w.-]+$/.test(expression) ? expression : JSON.stringify(expression);
  return { write: 'Write', from: `{ from: ${value} }` };
}

export function matrixVariable(key: string): string {
  return `MATRIX_${variableName(key)}`;
}

function variableName(key: string): string {
  return key.toUpperCase().replace(/[^\p{L}\p{N}]/gu, '_');
}
