// A package script as the processes that its package manager would start.
import type { ScriptCommand } from '../../graph/workspace';
import { appendArguments } from '../../system/arguments';
import type { Variables } from '../../system/variables';
import { WINDOWS } from '../../system/windows';
import { readJson, variablesOf } from '../files';
import { programOf, type Manager, type Project } from '../project';
import { readNpmrc, readSettings } from '../settings';
import { binFolders, findTools, npmrcVariables, packageVariables, prependPath } from './environment';
import { needsManager } from './needs-manager';

/** Reads the manifest and the settings again on each call, since an earlier task may have changed them. */
export function scriptCommands(
  project: Project,
  directory: string,
  script: string,
  env: Variables,
  args: readonly string[],
): ScriptCommand[] {
  const member = { directory, manifest: readJson(project.root, `${directory}/package.json`) ?? {} };
  const tools = findTools(project, env);
  const steps = stepsOf(project.manager, variablesOf(member.manifest.scripts), script);
  const bins = binFolders(project, directory);
  const npmrc = readNpmrc(project, env);
  const added = {
    ...npmrcVariables(project, tools, npmrc, env),
    ...packageVariables(project, member, tools),
  };
  const settings = readSettings(project, env, npmrc);
  const texts = steps.map(({ text }) => text);
  // The package manager reports a missing script in its usual words.
  const missing = !steps.some(({ name }) => name === script);
  if (missing || needsManager({ project, member, tools, settings, texts, bins, env, added })) {
    return [throughManager(project.manager, script, args, env)];
  }
  return steps.map(({ name, text }) => {
    const step = { npm_lifecycle_event: name, npm_lifecycle_script: text };
    return inShell(text, name === script ? args : [], { ...prependPath(env, bins), ...added, ...step });
  });
}

/** The script, with its `pre` and `post` hooks. */
function stepsOf(manager: Manager, scripts: Variables, script: string): { name: string; text: string }[] {
  const names = manager === 'berry' ? [script] : [`pre${script}`, script, `post${script}`];
  return names.flatMap((name) => {
    const text = scripts[name];
    // pnpm skips a hook whose name appears in the script, assuming that the script runs it.
    const mentioned = manager === 'pnpm' && name !== script && scripts[script]?.includes(name);
    return text === undefined || mentioned ? [] : [{ name, text }];
  });
}

function inShell(script: string, args: readonly string[], env: Variables): ScriptCommand {
  const text = appendArguments(script, args, WINDOWS ? 'cmd' : 'sh');
  if (!WINDOWS) return { argv: ['sh', '-c', text], env };
  return { argv: [process.env.ComSpec ?? 'cmd.exe', '/d', '/s', '/c', `"${text}"`], env, verbatim: true };
}

function throughManager(
  manager: Manager,
  script: string,
  args: readonly string[],
  env: Variables,
): ScriptCommand {
  const program = programOf(manager);
  // npm keeps the flags before a `--` for itself, and the others would pass the `--` on.
  const words = ['run', script, ...(manager === 'npm' && args.length > 0 ? ['--'] : []), ...args];
  // On Windows the program is a batch file, which only cmd.exe can start.
  return WINDOWS ? inShell(program, words, env) : { argv: [program, ...words], env };
}
