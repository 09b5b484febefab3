// What the attempts of one run share, and the clean-up after the last of them.
import fs from 'node:fs';
import path from 'node:path';
import type { Task } from '../graph/model';
import type { Variables } from '../system/variables';
import type { Workspace } from '../graph/workspace';
import { type AttemptFiles, AttemptFolders } from './attempt-files';
import { Launcher } from './launcher';
import { Reaper } from './reaper';
import { type Command, scriptCommand } from './shell';
import { UsageSampler } from './usage-sampler';

export interface ExecutorSetup {
  readonly root: string;
  /** Not the state folder, which a task may delete. */
  readonly temporaryFolder: string;
  /** What every task sees. Its DAGRUN_EVENTS is unique to the run, and so marks the run's processes. */
  readonly env: Variables;
  readonly shell?: string;
  readonly workspace?: Workspace;
}

export class Executor {
  readonly desks: AttemptFolders;
  readonly launcher: Launcher;
  readonly reaper = new Reaper();
  readonly watcher: UsageSampler;
  readonly mark: string;
  private readonly scratch: string;
  private readonly directories = new Map<string, string>();

  constructor(private readonly setup: ExecutorSetup) {
    this.scratch = fs.mkdtempSync(path.resolve(setup.temporaryFolder, 'dagrun-'));
    this.desks = new AttemptFolders(this.scratch);
    this.launcher = new Launcher(this.scratch, setup.env);
    this.watcher = new UsageSampler();
    this.mark = `DAGRUN_EVENTS=${setup.env.DAGRUN_EVENTS ?? ''}`;
  }

  directoryOf({ directory }: Task): string {
    const absolute = this.directories.get(directory) ?? path.resolve(this.setup.root, directory);
    this.directories.set(directory, absolute);
    return absolute;
  }

  commandsOf(task: Task, desk: AttemptFiles, env: Variables): readonly Command[] {
    const { workspace, shell } = this.setup;
    const pkg = task.package === undefined ? undefined : workspace?.packages.get(task.package);
    if (workspace && pkg && task.run === undefined)
      return workspace.commands(pkg, task.script ?? task.id, env, task.args);
    const full = workspace && pkg ? workspace.withBins(pkg, env) : env;
    const has = (program: string): boolean =>
      this.launcher.find(program, full, this.directoryOf(task)) !== undefined;
    return [scriptCommand(task.run ?? '', task.shell ?? shell, desk, full, has, task.args)];
  }

  /** Stops what tasks left running in the background. */
  async stop(): Promise<void> {
    this.watcher.close();
    await this.reaper.stop({ groups: [...this.watcher.leftovers], marks: [this.mark] });
  }

  /** Removes the scratch folder. A resident does that while we write the report. */
  async close(): Promise<void> {
    const { residents } = this.launcher;
    if (residents.hasIdle) await residents.errand(['rm', '-rf', this.scratch]);
    residents.close();
    if (!fs.existsSync(this.scratch)) return;
    try {
      fs.rmSync(this.scratch, { recursive: true, force: true, maxRetries: 2 });
    } catch {
      // Something still has a file open. That must not cost the run its report.
    }
  }
}
