// A package script as the processes that its package manager would start.
import path from 'node:path';
import { appendArguments } from '../../system/arguments';
import type { Variables } from '../../system/variables';
import { WINDOWS } from '../../system/windows';
import { readJson, variablesOf } from '../files';
import { needsManager } from './handover';
import type { ScriptCommand } from '../../graph/workspace';
import { programOf, type Manager, type Project } from '../project';
import { prependPath } from './search-path';
import { readNpmrc, readSettings } from '../settings';
import { findTools, type Tools } from './tools';
import { npmrcVariables, packageVariables } from './variables';

export class Scripts {
  private readonly toolsByPath = new Map<string | undefined, Tools>();

  constructor(private readonly project: Project) {}

  commands(directory: string, script: string, env: Variables, args: readonly string[]): ScriptCommand[] {
    const { project } = this;
    // Read afresh, since an earlier task may have set the version.
    const member = { directory, manifest: readJson(project.root, `${directory}/package.json`) ?? {} };
    const tools = this.tools(env);
    const steps = stepsOf(project.manager, variablesOf(member.manifest.scripts), script);
    const bins = this.binFolders(directory);
    const npmrc = readNpmrc(project, env);
    const added = Object.assign(
      npmrcVariables(project, tools, npmrc, env),
      packageVariables(project, member, tools),
    );
    const settings = readSettings(project, env, npmrc);
    const texts = steps.map(({ text }) => text);
    const gone = !steps.some(({ name }) => name === script);
    if (gone || needsManager({ project, member, tools, settings, texts, bins, env, added })) {
      return [throughManager(project.manager, script, args, env)];
    }
    return steps.map(({ name, text }) => {
      const step = { npm_lifecycle_event: name, npm_lifecycle_script: text };
      return inShell(text, name === script ? args : [], Object.assign(prependPath(env, bins), added, step));
    });
  }

  /** npm looks in every folder above the package, and the others only in the package and the root. */
  binFolders(directory: string): string[] {
    const { root, manager } = this.project;
    let folder = path.join(root, directory);
    const folders = [folder];
    if (manager !== 'npm') folders.push(root);
    while (manager === 'npm' && folder !== path.dirname(folder))
      folders.push((folder = path.dirname(folder)));
    return folders.map((each) => path.join(each, 'node_modules', '.bin'));
  }

  private tools(env: Variables): Tools {
    const key = env.PATH ?? env.Path;
    const tools = this.toolsByPath.get(key) ?? findTools(this.project, env);
    // A package manager that is missing now may yet be installed by another task.
    if (tools.program !== undefined) this.toolsByPath.set(key, tools);
    return tools;
  }
}

function stepsOf(manager: Manager, scripts: Variables, script: string): { name: string; text: string }[] {
  const names = manager === 'berry' ? [script] : [`pre${script}`, script, `post${script}`];
  return names.flatMap((name) => {
    const text = scripts[name];
    // pnpm takes a script that mentions its hook to be running that hook itself.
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
