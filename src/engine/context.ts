// What the parts of one run share: its graph, its processes and their variables, its log and its clock.
import { Environments } from '../execute/environment';
import { Executor } from '../execute/executor';
import type { Graph } from '../graph/graph';
import type { Workspace } from '../graph/workspace';
import type { Log } from '../log/log';
import { type LogMode, Printer } from '../log/printer';
import { Spool } from '../log/spool';
import type { Listener, RunEvent } from '../report/events';
import { uptimeMs } from '../system/clock';
import type { Variables } from '../system/variables';
import { Journal, journalFile } from './journal';

interface RunSetup {
  readonly graph: Graph;
  readonly workspace?: Workspace;
  readonly root: string;
  /** What paths in the log are relative to. */
  readonly logRoot: string;
  /** This run's own folder in the state folder. */
  readonly folder: string;
  readonly temporaryFolder: string;
  readonly env: Variables;
  readonly withheld?: Variables;
  readonly secrets: readonly string[];
  readonly shell?: string;
  readonly log: Log;
  readonly logs: LogMode;
}

export class RunContext {
  readonly graph: Graph;
  readonly log: Log;
  readonly environments: Environments;
  readonly executor: Executor;
  readonly spool: Spool;
  readonly printer: Printer;
  readonly listeners: Listener[];
  readonly startedAt = new Date().toISOString();
  private readonly originMs = uptimeMs();

  constructor(setup: RunSetup) {
    const { graph, log, folder, root, shell, workspace, temporaryFolder } = setup;
    this.graph = graph;
    this.log = log;
    const env = { ...setup.env, DAGRUN_EVENTS: journalFile(folder) };
    this.environments = new Environments(graph, env, setup.secrets, setup.withheld);
    this.executor = new Executor({ root, shell, workspace, temporaryFolder, env: this.environments.base });
    this.spool = new Spool(folder);
    this.printer = new Printer(log, setup.logs, this.spool, (task) => ({
      directory: this.executor.directoryOf(task),
      workspace: setup.logRoot,
    }));
    this.listeners = [new Journal(journalFile(folder), log), this.printer];
  }

  /** Milliseconds since the run started. */
  now(): number {
    return uptimeMs() - this.originMs;
  }

  emit(event: RunEvent): void {
    const timed = { ...event, atMs: Math.round(this.now()) };
    for (const listener of this.listeners) listener.onEvent(timed);
  }
}
