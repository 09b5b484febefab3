// Decides when each task's output is printed. Tasks never interleave: a quick one is printed whole when it ends,
// and one slow task at a time is the live task, which is printed as it runs.
import type { Listener, TimedEvent } from '../report/events';
import type { Task } from '../graph/model';
import { formatDuration, listSome, plural } from '../system/format';
import type { TaskReport } from '../report/model';
import type { Log } from './log';
import { type OutputWriter, TaskOutput } from './output';
import { headline, label, quoted, STATUSES } from './recap';
import type { Spool } from './spool';
import { type TaskPaths, OutputFormatter } from './formatter';

export type LogMode = 'grouped' | 'live' | 'failures';

/** A task that has run this long may become the live task. */
const SLOW_MS = 1000;
/** A live task that has been silent this long is replaced by one that has output. */
const SILENT_MS = 10_000;
/** The pause before a line lists the running tasks. It doubles while nothing else is printed. */
const FIRST_HEARTBEAT_MS = 3000;
const LAST_HEARTBEAT_MS = 60_000;

export interface FailedOutput {
  readonly task: Task;
  readonly excerpt: string;
  /** Where the task ran, and so where the paths in its output start. */
  readonly directory: string;
}

interface TaskLog {
  readonly task: Task;
  readonly output: TaskOutput;
  readonly formatter: OutputFormatter;
  startMs: number;
  /** Whether some of its output has been printed in a group. */
  shown: boolean;
}

export class Printer implements Listener {
  /** By the id of the failed task. Not yet masked. */
  readonly failures = new Map<string, FailedOutput>();
  private readonly taskLogs = new Map<string, TaskLog>();
  private readonly running = new Set<TaskLog>();
  private liveTask?: TaskLog;
  /** What is printed once the live task's group has ended. */
  private backlog: (() => void)[] = [];
  /** On-demand tasks that never ran. There can be hundreds, so they share one line. */
  private readonly dormant: string[] = [];
  private nowMs = 0;
  private lastOutputMs = 0;
  private lastHeartbeatMs = 0;

  constructor(
    private readonly log: Log,
    private readonly mode: LogMode,
    private readonly spool: Spool,
    private readonly pathsOf: (task: Task) => TaskPaths,
  ) {}

  /** Where one of the task's processes writes its output. */
  writerFor(task: Task): OutputWriter {
    return (this.taskLogs.get(task.id) ?? this.addTaskLog(task)).output.writer();
  }

  /** What the task has set with `::set-output` since the last call. */
  takeOutputs(id: string): TaskOutput['outputs'] {
    return this.taskLogs.get(id)?.output.outputs.splice(0) ?? [];
  }

  onEvent(event: TimedEvent): void {
    this.nowMs = event.atMs;
    const taskLog = 'id' in event ? this.taskLogs.get(event.id) : undefined;
    if (event.type === 'task-finished') this.finished(event, taskLog);
    else if (event.type === 'run-finished') {
      this.printBackgroundOutput();
      this.printDormant();
    } else if (event.type === 'task-started' && taskLog) {
      taskLog.startMs = event.atMs;
      this.running.add(taskLog);
    } else if (event.type === 'task-retrying' && taskLog) {
      taskLog.output.takeExcerpt();
      taskLog.output.note(`↻ Attempt ${event.attempt} failed: ${event.reason}. Trying again.`);
    } else if (event.type === 'task-ready' && taskLog) {
      // A service may run to the end, and no other task could become the live one.
      this.running.delete(taskLog);
      if (this.liveTask === taskLog) this.endLiveGroup();
      this.afterLiveTask(() => this.log.line(`● ${label(taskLog.task)} is ready`, 'cyan'));
    }
  }

  /** Called a few times a second. */
  tick(nowMs: number): void {
    this.nowMs = nowMs;
    if (this.mode === 'grouped') this.chooseLiveTask();
    if (this.log.terminal || this.running.size === 0) return;
    const doubledMs = 2 * (this.lastHeartbeatMs - this.lastOutputMs);
    const pauseMs = Math.min(LAST_HEARTBEAT_MS, Math.max(FIRST_HEARTBEAT_MS, doubledMs));
    if (nowMs < Math.max(this.lastOutputMs, this.lastHeartbeatMs) + pauseMs) return;
    this.lastHeartbeatMs = nowMs;
    const describe = ({ task, startMs }: TaskLog): string =>
      `${task.id} (${formatDuration(nowMs - startMs)})`;
    this.log.line(`… still running: ${listSome([...this.running], 20, describe)}`, 'dim');
  }

  private addTaskLog(task: Task): TaskLog {
    const formatter = new OutputFormatter(this.log, this.pathsOf(task));
    if (this.mode === 'live') formatter.prefix = this.log.paint('cyan', this.log.safe(`[${task.id}] `));
    const output = new TaskOutput(this.log.masks, this.spool, () => {
      if (this.mode === 'live' || this.liveTask === taskLog) this.print(taskLog);
    });
    const taskLog: TaskLog = { task, output, formatter, startMs: 0, shown: false };
    this.taskLogs.set(task.id, taskLog);
    return taskLog;
  }

  private print({ output, formatter }: TaskLog, commandsOnly = false): void {
    this.lastOutputMs = this.nowMs;
    for (const chunk of output.take()) {
      this.log.sink.add(() => formatter.format(this.spool.take(chunk), commandsOnly), formatter);
    }
  }

  private afterLiveTask(print: () => void): void {
    if (this.liveTask) this.backlog.push(print);
    else print();
  }

  private chooseLiveTask(): void {
    if (this.liveTask && this.nowMs - this.lastOutputMs < SILENT_MS) return;
    const next = [...this.running].find(
      ({ output, startMs }) => output.pending && this.nowMs - startMs >= SLOW_MS,
    );
    if (next || this.backlog.length > 0) this.endLiveGroup();
    if (!next) return;
    this.log.startGroup(`▶ ${label(next.task)}${next.shown ? ' (continued)' : ''}`, 'bold');
    next.shown = true;
    this.liveTask = next;
    this.print(next);
  }

  /** @param first printed ahead of what has been waiting */
  private endLiveGroup(first?: () => void): void {
    if (this.liveTask) this.log.endGroup();
    this.liveTask = undefined;
    first?.();
    for (const print of this.backlog.splice(0)) print();
  }

  private finished(report: TaskReport, taskLog: TaskLog | undefined): void {
    if (report.excused === 'on-demand') return void this.dormant.push(report.id);
    const printResult = (): void => this.log.line(headline(report), STATUSES[report.status].style);
    if (!taskLog)
      return report.status === 'failure' ? this.endLiveGroup(printResult) : this.afterLiveTask(printResult);
    this.running.delete(taskLog);
    const excerpt = taskLog.output.takeExcerpt();
    if (report.status === 'failure') return this.failed(report, taskLog, excerpt);
    if (this.liveTask === taskLog) return this.endLiveGroup(printResult);

    this.afterLiveTask(() => {
      // A cancelled task's last output often shows why the run had to be cancelled.
      const grouped = this.mode === 'grouped' || (this.mode === 'failures' && report.status === 'cancelled');
      if (grouped && (taskLog.output.pending || !taskLog.shown))
        this.printGroup(headline(report), taskLog, report);
      else {
        this.print(taskLog, true);
        printResult();
      }
    });
  }

  /** A failure is printed at once and outside any group, even if that interrupts the live task. */
  private failed(report: TaskReport, taskLog: TaskLog, excerpt: string): void {
    const { task } = taskLog;
    this.failures.set(task.id, { task, excerpt, directory: this.pathsOf(task).directory });
    this.endLiveGroup(() => {
      this.log.line(headline(report), 'red');
      if (taskLog.output.pending) this.print(taskLog);
      // Its output is already in a collapsed group, where nobody would see it.
      else if (taskLog.shown && this.log.github && excerpt !== '') this.log.line(quoted(excerpt));
    });
  }

  private printGroup(title: string, taskLog: TaskLog, report?: TaskReport): void {
    this.log.startGroup(title, report && STATUSES[report.status].style);
    this.print(taskLog);
    this.log.endGroup();
  }

  private printDormant(): void {
    if (this.dormant.length === 0) return;
    const ids = listSome(this.dormant, 5, String);
    this.log.line(`- ${plural(this.dormant.length, 'on-demand task')} not needed: ${ids}`, 'dim');
  }

  /** What background processes wrote after their tasks had ended. */
  private printBackgroundOutput(): void {
    for (const taskLog of this.taskLogs.values()) {
      taskLog.output.flush();
      if (!taskLog.output.pending) continue;
      if (this.mode === 'grouped') this.printGroup(`${label(taskLog.task)} (in the background)`, taskLog);
      else this.print(taskLog, true);
    }
  }
}
