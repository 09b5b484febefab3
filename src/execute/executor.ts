// What the attempts of one run share, and the clean-up after the last of them.
import fs from 'node:fs';
import path from 'node:path';
import type { Task } from '../graph/model';
import type { ScriptCommand, Workspace } from '../graph/workspace';
import { findProgram } from '../system/programs';
import type { Variables } from '../system/variables';
import { throughCmd, WINDOWS } from '../system/windows';
import { type AttemptFiles, AttemptFolders } from './attempt-files';
import { Launchers } from './launcher';
import { NamedPipes } from './pipes';
import { sendSignal } from './process-table';
import { scriptCommand } from './shell';
import { spawnCommand, type Spawned, type Stdio } from './spawn';
import { Terminator } from './terminator';
import { UsageSampler } from './usage';

export interface ExecutorSetup {
  readonly root: string;
  /** Not the state folder, which a task may delete. */
  readonly temporaryFolder: string;
  /** What every task sees. Its DAGRUN_EVENTS is unique to the run, and so identifies the run's processes. */
  readonly env: Variables;
  readonly shell?: string;
  readonly workspace?: Workspace;
}

/** Given a command's resolved program and its arguments, returns what to start instead, such as a tracer. */
export type Wrap = (argv: readonly string[]) => readonly string[];

const FORGET_GROUPS_MS = 200;

export class Executor {
  readonly folders: AttemptFolders;
  readonly sampler = new UsageSampler();
  /** The process groups of ended tasks that left something running in the background. */
  readonly backgroundGroups = new Set<number>();
  private readonly terminator = new Terminator();
  private readonly launchers = new Launchers();
  /** Holds the attempts' scripts and file commands. */
  readonly scratch: string;
  private readonly pipes: NamedPipes;
  /** The id of a group that has ended may go to an unrelated process, which must never be signalled. */
  private readonly forgetEndedGroups = setInterval(() => {
    for (const group of this.backgroundGroups)
      if (!sendSignal(-group, 0)) this.backgroundGroups.delete(group);
  }, FORGET_GROUPS_MS);

  constructor(private readonly setup: ExecutorSetup) {
    this.scratch = fs.mkdtempSync(path.resolve(setup.temporaryFolder, 'dagrun-'));
    this.folders = new AttemptFolders(this.scratch);
    this.pipes = new NamedPipes(this.scratch);
  }

  directoryOf({ directory }: Task): string {
    return path.resolve(this.setup.root, directory);
  }

  /** A `run` is one command. A package script is one for the script and one for each of its hooks. */
  commandsOf(task: Task, files: AttemptFiles, env: Variables): readonly ScriptCommand[] {
    const { workspace, shell } = this.setup;
    const pkg = task.package === undefined ? undefined : workspace?.packages.get(task.package);
    if (workspace && pkg && task.run === undefined)
      return workspace.commands(pkg, task.script ?? task.id, env, task.args);
    const full = workspace && pkg ? workspace.withBins(pkg, env) : env;
    const isInstalled = (program: string): boolean => this.find(program, full, task) !== undefined;
    return [scriptCommand(task.run ?? '', task.shell ?? shell, files, full, isInstalled, task.args)];
  }

  /** Throws, in words for the user, if the command cannot start. */
  spawn(task: Task, command: ScriptCommand, stdio: Stdio, wrap: Wrap = (argv) => argv): Promise<Spawned> {
    const directory = this.directoryOf(task);
    if (!fs.statSync(directory, { throwIfNoEntry: false })?.isDirectory()) {
      throw new Error(`its working directory does not exist: ${directory}`);
    }
    const [name, ...args] = command.argv;
    const found = this.find(name, command.env, task);
    if (found === undefined) throw new Error(`"${name}" is not on its PATH`);
    if (WINDOWS && /^(ba)?sh\.exe$/i.test(path.basename(found))) this.terminator.gitBash = found;
    // Under a package manager `$0` is "sh". Without this argument it would be the shell's full path.
    if (name === 'sh' && args.length === 2 && args[0] === '-c') args.push(name);
    const [program = found, ...rest] = wrap([found, ...args]);
    const resolved = { ...command, argv: [program, ...rest] as const, ...throughCmd(program, rest) };
    return spawnCommand(resolved, directory, stdio, { pipes: this.pipes, launchers: this.launchers });
  }

  /** Stops these process groups, and this run's other processes that have all these `NAME=value` variables. */
  terminate(groups: readonly number[], marks: readonly string[]): Promise<void> {
    return this.terminator.stop({
      groups,
      marks: [`DAGRUN_EVENTS=${this.setup.env.DAGRUN_EVENTS ?? ''}`, ...marks],
    });
  }

  /** From now on, whatever is stopped gets SIGKILL at once. */
  endGracePeriods(): void {
    this.terminator.endGracePeriods();
  }

  /** Stops what tasks left running in the background, and removes their files. */
  async close(): Promise<void> {
    this.sampler.close();
    this.launchers.close();
    clearInterval(this.forgetEndedGroups);
    await this.terminate([...this.backgroundGroups], []);
    try {
      fs.rmSync(this.scratch, { recursive: true, force: true, maxRetries: 2 });
    } catch {
      // Something still has a file open. That must not cost the run its report.
    }
  }

  /** As for a step, a task's own PATH need not hold its shell. */
  private find(name: string, env: Variables, task: Task): string | undefined {
    const directory = this.directoryOf(task);
    return findProgram(name, env, directory) ?? findProgram(name, this.setup.env, directory);
  }
}
