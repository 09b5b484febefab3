// Which of a project's scripts become tasks, and why each of the others does not.
import type { Package } from '../../graph/workspace';
import { append } from '../../system/lists';
import {
  fullText,
  callsRunner,
  checkKind,
  runnerTargets,
  neverEnds,
  onlyDelegates,
  PUBLISHES,
  sideEffect,
} from './script-kinds';
import { familyOf, INSTALL } from './starter';
import type { Runner, RunnerTask } from './task-runners';

/** The owner of the root's scripts, as in Turborepo's `//#lint`. */
export const ROOT = '//';

export interface Script {
  /** A package's name, or ROOT. */
  readonly owner: string;
  readonly name: string;
  /** With the text of its hooks, and of the scripts that it runs. */
  readonly text: string;
  /** What Turborepo or Nx says of it. */
  readonly settings?: RunnerTask;
}

export interface ScriptChoice {
  readonly chosen: readonly Script[];
  /** By the reason, a phrase that follows "they". */
  readonly leftOut: ReadonlyMap<string, readonly Script[]>;
  /** The names that the root's `build`, `test` and other main scripts hand to the task runner. */
  readonly delegated: ReadonlySet<string>;
}

export const MAIN_SCRIPTS = ['build', 'compile', 'lint', 'typecheck', 'type-check', 'check-types', 'test'];
const NOT_A_CHECK = 'are not a build or a check, going by their names';
export const HOOKS = 'run with another script, or the install';
export const DELEGATES = 'only call the task runner';

/** Good both as an id and as a word in a shell. */
const PLAIN_NAME = /^[\p{L}\w][\p{L}\w:.@/+-]*$/u;

export function chooseScripts(
  rootScripts: Package['scripts'],
  packages: readonly Package[],
  runner: Runner,
): ScriptChoice {
  const { tasks, hasOwnTargets } = runner;
  const owners = new Map([
    ...packages.map(({ name, scripts }) => [name, scripts] as const),
    [ROOT, rootScripts],
  ]);
  const scripts = [...owners].flatMap(([owner, own]) =>
    Object.keys(own).map((name): Script => {
      // Without packages, a task runner's plain ids are the root's scripts.
      const shared = owner !== ROOT || packages.length === 0 ? tasks.get(name) : undefined;
      return { owner, name, text: fullText(name, own), settings: tasks.get(`${owner}#${name}`) ?? shared };
    }),
  );
  const needed = new Set([...tasks.values()].flatMap(({ dependsOn = [] }) => dependsOn.map(familyOf)));
  const known = new Set([...tasks.keys(), ...packages.flatMap((pkg) => Object.keys(pkg.scripts))]);
  const targetsOf = (names: readonly string[]): Set<string> =>
    new Set(names.flatMap((name) => runnerTargets(fullText(name, rootScripts))));
  // The root's `test` may be `pnpm -r run unit`, which makes `unit` a check.
  const calledByChecks = targetsOf(Object.keys(rootScripts).filter(checkKind));
  const startsNx = (text = ''): boolean => hasOwnTargets && /\bnx /.test(text);

  const reasonToLeaveOut = ({ owner, name, text, settings }: Script): string | undefined => {
    const siblings = owners.get(owner) ?? {};
    const listed =
      settings !== undefined || (owner !== ROOT && (needed.has(name) || calledByChecks.has(name)));
    const hooked = /^(?:pre|post)(.+)/.exec(name)?.[1] ?? '';
    if (name === INSTALL || (!listed && (hooked === INSTALL || hooked in siblings))) return HOOKS;
    if (!listed && checkKind(name) === undefined) return NOT_A_CHECK;
    if (text.trim() === '' || text.includes('no test specified')) return 'are placeholders';
    if (/(^|\s)dagrun(\s|$)/.test(text)) return DELEGATES;
    if (settings?.persistent === true || (neverEnds(name, text) && !needed.has(name)))
      return 'never end (see "service" in the manual)';
    if (!PLAIN_NAME.test(name)) return 'have a name that cannot be an id';
    if (owner !== ROOT && (startsNx(rootScripts[name]) || startsNx(text)))
      return 'are run by Nx, together with targets that are not scripts';
    if (
      owner === ROOT &&
      !startsNx(text) &&
      callsRunner(text) &&
      onlyDelegates(siblings[name] ?? '', Object.keys(siblings)) &&
      runnerTargets(text).some((word) => known.has(word))
    )
      return DELEGATES;
    // A runner's `deploy` or `format` is kept, to run only when named. A `build` that deploys would run with the rest.
    const effect = sideEffect(name, text);
    return listed && (effect !== PUBLISHES || checkKind(name) === undefined) ? undefined : effect;
  };

  const chosen: Script[] = [];
  const leftOut = new Map<string, Script[]>();
  for (const script of scripts) {
    const reason = reasonToLeaveOut(script);
    if (reason === undefined) chosen.push(script);
    else append(leftOut, reason, script);
  }

  return { chosen, leftOut, delegated: targetsOf(MAIN_SCRIPTS) };
}
