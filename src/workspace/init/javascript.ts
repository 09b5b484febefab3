// A starting graph from package scripts, with the order and the outputs that Turborepo or Nx gives them.
import type { Workspace } from '../../graph/workspace';
import { listSome } from '../../system/format';
import { groupBy, type Some } from '../../system/lists';
import { hasAny, variablesOf } from '../files';
import { CONFIG_FILES, LOCKFILES, programOf, type Manager, type Project } from '../project';
import {
  chooseScripts,
  DELEGATES,
  HOOKS,
  MAIN_SCRIPTS,
  ROOT,
  type Script,
  type ScriptChoice,
} from './script-choice';
import { calledScripts, callsRunner, checkKind, isOptional, sideEffect } from './script-kinds';
import { INSTALL, type Starter, type StarterTask } from './starter';
import { readRunner, type Runner, type RunnerTask } from './task-runners';

const FROZEN_INSTALLS: Readonly<Record<Manager, string>> = {
  npm: 'npm ci',
  pnpm: 'pnpm install --frozen-lockfile',
  yarn: 'yarn install --frozen-lockfile',
  berry: 'yarn install --immutable',
  bun: 'bun install --frozen-lockfile',
};

const SETTINGS_FILES: Readonly<Partial<Record<Manager, string>>> = {
  ...CONFIG_FILES,
  yarn: '.yarnrc',
  bun: 'bunfig.toml',
};

/** What a test or a linter really makes. Its other `outputs`, such as snapshots, are files that it checks against. */
const REPORTS = /coverage|cache|report|results/;

export function javascriptStarter(project: Project, workspace: Workspace): Starter {
  const packages = [...workspace.packages.values()];
  const runner = readRunner(project.root, packages);
  const choice = chooseScripts(variablesOf(project.manifest.scripts), packages, runner);
  const { tasks } = new ScriptTasks(project, workspace, runner, choice);

  const label = ({ owner, name }: Script): string => {
    if (owner === ROOT) return packages.length > 0 ? `${name} (root)` : name;
    return tasks.get(name)?.packages ? `${owner}#${name}` : name;
  };
  const notes = [...choice.leftOut].map(
    ([reason, scripts]) => `Left out, as they ${reason}: ${[...new Set(scripts.map(label))].join(', ')}.`,
  );
  const calledByMain = choice.chosen
    .filter(({ name }) => MAIN_SCRIPTS.includes(name))
    .flatMap(({ text }) => calledScripts(text));
  const scriptNames = [...choice.leftOut]
    .flatMap(([reason, scripts]) => (reason === DELEGATES || reason === HOOKS ? [] : scripts))
    .concat(choice.chosen)
    .map(({ name }) => name)
    .filter((name) => !calledByMain.includes(name));
  if (runner.dropped.length > 0)
    notes.push(`Not carried over: ${listSome([...new Set(runner.dropped)], 10, String)}.`);
  return { tasks: new Map([[INSTALL, installTask(project)], ...tasks]), notes, scriptNames };
}

function installTask({ root, manager }: Project): StarterTask {
  const exists = (file: string): boolean => hasAny(root, file);
  const lockfiles = LOCKFILES[manager].filter(exists);
  const patches = ['patches', '.yarn/patches'].filter(exists).map((folder) => `${folder}/**`);
  const settings = [SETTINGS_FILES[manager] ?? [], '.npmrc', patches].flat();
  // A frozen install fails if a manifest asks for anything that the lockfile lacks.
  return lockfiles.length > 0
    ? { run: FROZEN_INSTALLS[manager], inputs: [...lockfiles, ...settings] }
    : { run: `${programOf(manager)} install`, inputs: ['**/package.json', ...settings] };
}

class ScriptTasks {
  readonly tasks = new Map<string, StarterTask>();
  /** By name. Each list becomes one package task. */
  private readonly packageScripts: ReadonlyMap<string, Some<Script>>;
  private readonly rootScripts: ReadonlyMap<string, Script>;

  constructor(
    private readonly project: Project,
    private readonly workspace: Workspace,
    private readonly runner: Runner,
    private readonly choice: ScriptChoice,
  ) {
    this.packageScripts = groupBy(
      choice.chosen.filter(({ owner }) => owner !== ROOT),
      ({ name }) => name,
    );
    this.rootScripts = new Map(
      choice.chosen.filter(({ owner }) => owner === ROOT).map((script) => [script.name, script]),
    );
    for (const scripts of this.packageScripts.values()) this.addPackageTask(scripts);
    for (const script of this.rootScripts.values()) this.addRootTask(script);
    for (const [id, settings] of runner.tasks) this.addJoin(id, settings);
  }

  private addPackageTask(scripts: Some<Script>): void {
    const [{ name }] = scripts;
    const owners = new Set(scripts.map(({ owner }) => owner));
    const excluded = [...this.workspace.packages.values()].filter(
      (pkg) => name in pkg.scripts && !owners.has(pkg.name),
    );
    const packages =
      excluded.length === 0
        ? '*'
        : owners.size <= excluded.length
          ? [...owners]
          : ['*', ...excluded.map((pkg) => `!${pkg.name}`)];
    const settings = this.runner.tasks.get(name);
    const shared = this.keysOf(scripts, settings);
    this.tasks.set(name, {
      packages,
      ...shared,
      'on-demand': !this.runsByDefault(scripts),
    });
    for (const script of scripts.filter((each) => each.settings !== settings)) {
      const own = Object.entries(this.keysOf([script], script.settings));
      const different = own.filter(
        ([key, value]) => String(value) !== String(shared[key as keyof StarterTask]),
      );
      if (different.length > 0) this.tasks.set(`${script.owner}#${name}`, Object.fromEntries(different));
    }
  }

  private addRootTask(script: Script): void {
    this.tasks.set(this.rootId(script.name), {
      run: `${programOf(this.project.manager)} run ${script.name}`,
      ...this.keysOf([script], script.settings),
      'on-demand': this.repeatsPackages(script) || !this.runsByDefault([script]),
    });
  }

  /** A task of the runner that has no script anywhere only groups others. */
  private addJoin(id: string, { dependsOn = [] }: RunnerTask): void {
    const hasScript = [...this.workspace.packages.values()].some(({ scripts }) => id in scripts);
    if (hasScript || this.tasks.has(id) || !/^\w[\w:.-]*$/.test(id) || id === INSTALL) return;
    const needs = this.resolve(id, dependsOn, true);
    if (needs.length > 0)
      this.tasks.set(id, {
        needs,
        'on-demand': checkKind(id) === undefined && !this.choice.delegated.has(id),
      });
  }

  /** The scripts have one name, and belong either to the root or to packages. */
  private keysOf(scripts: Some<Script>, settings: RunnerTask | undefined): StarterTask {
    const [{ owner, name }] = scripts;
    const needs = settings?.dependsOn
      ? this.resolve(name, settings.dependsOn, owner === ROOT)
      : this.usualNeeds(scripts);
    const isReader = checkKind(name) === 'test' || checkKind(name) === 'lint';
    const outputs = (settings?.outputs ?? [])
      .filter((glob) => !isReader || REPORTS.test(glob))
      .map((glob) => (owner === ROOT ? glob.replace(/(\$TURBO_ROOT\$|\{workspaceRoot\})\//, '') : glob));
    const unknown = outputs.filter((glob) =>
      /\$TURBO_ROOT\$|\{(workspaceRoot|project\w+|options\.[\w.]+)\}/.test(glob),
    );
    this.runner.dropped.push(...unknown.map((glob) => `the output ${glob} of ${name}`));
    const makesFiles = checkKind(name) !== undefined || outputs.length > 0;
    const cache =
      settings?.cache !== false &&
      makesFiles &&
      !scripts.some(({ text }) => sideEffect(name, text) ?? callsRunner(text));
    return {
      // Any other task needs the install too. Through `^`, a package without dependencies would need nothing.
      needs: needs.some((need) => !need.startsWith('^')) ? needs : [INSTALL, ...needs],
      outputs: cache && unknown.length === 0 ? outputs : [],
      cache,
    };
  }

  /** Where no task runner gives the order: builds follow their dependencies' builds, and checks follow builds. */
  private usualNeeds(scripts: Some<Script>): string[] {
    const [{ owner, name }] = scripts;
    const kind = checkKind(name);
    const [build] = ['compile', 'build']
      .filter((id) => this.packageScripts.has(id))
      .sort((a, b) => this.countOf(b) - this.countOf(a));
    const rootBuild = this.rootScripts.get('build') ?? this.rootScripts.get('compile');
    const first = rootBuild && !this.repeatsPackages(rootBuild) ? [this.rootId(rootBuild.name)] : [];
    if (owner === ROOT) {
      if (first.includes(this.rootId(name)) || kind === undefined) return [];
      // In a workspace, even a linter may read what the packages build.
      if (this.workspace.packages.size === 0) return kind === 'test' || kind === 'build' ? first : [];
      return build === undefined ? first : [build];
    }
    if (build === undefined) return kind === 'build' ? [...first, `^${name}`] : first;
    if (name === build) return [...first, `^${build}`];
    // A script that builds its package again must not do so while a dependent reads the result.
    if (scripts.some(({ text }) => calledScripts(text).includes(build))) return [build, `^${name}`];
    const readsBuild = kind === 'test' || kind === 'build' || /publint|attw/.test(name);
    return readsBuild ? [build] : [...first, `^${build}`];
  }

  /** Turns `dependsOn` into `needs`. A dependency that runs nothing is replaced by its own dependencies. */
  private resolve(from: string, dependsOn: readonly string[], atRoot: boolean): string[] {
    const needs = new Set<string>();
    const pending = new Set(dependsOn);
    for (const written of pending) {
      const [, caret = '', owner, name = ''] = /^(\^?)(?:(.+)#)?(.*)$/s.exec(written) ?? [];
      const members = this.packageScripts.get(name);
      const inherited = this.runner.tasks.get(written) ?? this.runner.tasks.get(name);
      const local = atRoot && !caret && owner === undefined && from !== name;
      if ((owner === ROOT || local) && this.rootScripts.has(name)) needs.add(this.rootId(name));
      else if (members && owner === undefined) needs.add(atRoot ? name : written);
      else if (members?.some((script) => script.owner === owner)) needs.add(written);
      else if (!inherited) this.runner.dropped.push(`the dependency of ${from} on ${written}`);
      else inherited.dependsOn?.forEach((next) => pending.add(/^\^|#/.test(next) ? next : caret + next));
    }
    return [...needs];
  }

  private runsByDefault(scripts: Some<Script>): boolean {
    const [{ name }] = scripts;
    if (scripts.every(({ text }) => sideEffect(name, text))) return false;
    if (MAIN_SCRIPTS.includes(name) || this.choice.delegated.has(name)) return true;
    return (
      checkKind(name) !== undefined &&
      !isOptional(name) &&
      !scripts.some((script) => this.repeatsSibling(script))
    );
  }

  /** True of a variant such as `test:fast`, and of a script that a main one runs, or that runs a main one. */
  private repeatsSibling({ owner, name, text }: Script): boolean {
    const kind = checkKind(name);
    // `test:code` may be the only script that runs the linter.
    const hasVariants = kind === 'build' || (kind === 'test' && !/^\S*(lint|tsc)\b|\bprettier /.test(text));
    const isVariantOf = (other: Script): boolean =>
      hasVariants && kind === checkKind(other.name) && (name.startsWith(other.name) || other.name === 'test');
    const isLinkedTo = (main: Script): boolean =>
      calledScripts(main.text).includes(name) || calledScripts(text).includes(main.name);
    return this.choice.chosen
      .filter((other) => other.owner === owner && other.name !== name)
      .some((other) => isVariantOf(other) || (MAIN_SCRIPTS.includes(other.name) && isLinkedTo(other)));
  }

  /** Where most packages have the same script, the root's would do their work again, and write the same files. */
  private repeatsPackages({ name }: Script): boolean {
    return checkKind(name) !== 'lint' && this.countOf(name) > this.workspace.packages.size / 2;
  }

  private countOf(name: string): number {
    return this.packageScripts.get(name)?.length ?? 0;
  }

  private rootId(name: string): string {
    return this.packageScripts.has(name) ? `root-${name}` : name;
  }
}
