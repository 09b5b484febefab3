// What a package script is for, as far as its name and its text tell.
import type { Variables } from '../../system/variables';

type CheckKind = 'build' | 'test' | 'types' | 'lint';

/** The first match decides. */
const KINDS: readonly (readonly [CheckKind, RegExp])[] = [
  ['build', /^(build|compile)\b/],
  ['types', /\b(typecheck|types?|tsc)\b/],
  ['lint', /^check\b|\b(\w*lint|format|fmt|prettier|biome|knip|spell(check|ing)?|cspell|attw)\b/],
  ['test', /\b(tests?|e2e|jest|vitest)\b/],
  ['build', /\b(build|compile)\b/],
  ['lint', /\b(checks?|verify|validate|ci)\b/],
];

/** Checks that tend to need a browser, a server or a long time, or that repeat another one. */
const OPTIONAL =
  /\b(e2e|browser|integration|bench|benchmark|coverage|cov|storybook|docs?|site|website|verify|validate)\b|^ci\b/;

const RUNNER_CALL =
  /\b(turbo|nx|lerna|dagrun) |^(pnpm|npm|yarn|bun)\b.* (-r|--recursive|-F|--filter|-ws|--workspaces?|workspaces?)[ =]/;

/** The name in lower case, with a space between its words. */
function wordsOf(name: string): string {
  return name
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .replace(/[\W_]+/g, ' ')
    .toLowerCase();
}

/** Undefined for a script that is not a build, test, lint, type or format check. */
export function checkKind(name: string): CheckKind | undefined {
  const words = wordsOf(name);
  return /\b((re)?generate|gen)\b/.test(words)
    ? undefined
    : KINDS.find(([, pattern]) => pattern.test(words))?.[0];
}

/** Also true where the name only mentions a check, as `fixme:test` and `_build` do. */
export function isOptional(name: string): boolean {
  const words = wordsOf(name);
  const startsAsCheck = checkKind(words.split(' ')[0] ?? '') !== undefined;
  return OPTIONAL.test(words) || !(startsAsCheck || /\w (check|lint)$/.test(words));
}

export function neverEnds(name: string, text: string): boolean {
  return (
    /\b(watch|dev|serve|start|preview|debug)\b|\btest ui\b/.test(wordsOf(name)) ||
    /--watch(All)?(?![\w=-])/.test(text)
  );
}

export const PUBLISHES = 'publish or deploy';

/** Why the script must not run on every change, or be cached. The phrase follows "they". */
export function sideEffect(name: string, text: string): string | undefined {
  const words = wordsOf(name);
  const publishes = /\b(publish|deploy|release)\b/.test(words) && !words.startsWith('build');
  if (publishes || /(^|\s)(publish|deploy)(\s|$)(?!.*--dry-run)/.test(text)) return PUBLISHES;
  const formats =
    /^(format|fmt|prettier)\b/.test(words) &&
    !/check|\blint|list-different| -[cl]\b/.test(`${words} ${text}`);
  // A build or a test may well format the code that it generates.
  const fixes =
    !['build', 'test'].includes(checkKind(name) ?? '') && /--(write|fix|apply)\b(?![=-])/.test(text);
  const named = /\b(fix|write|update|prune|setup)\b|^(clean|version)\b|\bclean$/.test(words);
  return formats || fixes || named ? 'change files' : undefined;
}

export function callsRunner(text: string): boolean {
  return commandsOf(text).some((command) => RUNNER_CALL.test(`${command} `));
}

/** Whether the script only starts a task runner, or other scripts. */
export function onlyDelegates(text: string, scripts: readonly string[]): boolean {
  const delegates = (command: string): boolean =>
    callsRunner(command) || scripts.includes(scriptCalledBy(command) ?? '');
  return commandsOf(text).every(delegates);
}

/** The scripts of the same package that the text runs, as `npm run lint` does. */
export function calledScripts(text: string): string[] {
  return commandsOf(text).flatMap((command) => scriptCalledBy(command) ?? []);
}

/** Every word that could be a task's name, as in `turbo run lint test` or `nx affected -t=lint,test`. */
export function runnerTargets(text: string): string[] {
  return commandsOf(text)
    .filter(callsRunner)
    .flatMap((command) => command.split(/[\s,="']+/));
}

/** The script's text, with that of its hooks and of every script that it runs. */
export function fullText(name: string, scripts: Variables): string {
  const names = new Set([name, `pre${name}`, `post${name}`]);
  for (const each of names) calledScripts(scripts[each] ?? '').forEach((called) => names.add(called));
  return [...names].flatMap((each) => scripts[each] ?? []).join(' && ');
}

function commandsOf(text: string): string[] {
  return text.split(/&&|\|\||;/).map((command) => command.trim());
}

function scriptCalledBy(command: string): string | undefined {
  // `bun test` is Bun's own test runner.
  return /\b(?:(?:npm|pnpm|yarn)(?: run)?|bun run) ([^\s-]\S*)/.exec(command)?.[1];
}
