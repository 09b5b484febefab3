// Decides when each task's output is printed. Tasks never interleave: a quick one is printed whole when it ends,
// and one slow task at a time has the floor, and is printed as it runs.
import type { Listener, TimedEvent } from '../report/events';
import type { Task } from '../graph/model';
import { formatDuration, listSome, plural } from '../system/format';
import type { TaskReport } from '../report/model';
import { headline, label, STYLES } from './headline';
import type { Log } from './log';
import { type Inlet, TaskOutput } from './output';
import { quoted } from './recap';
import type { Spool } from './spool';
import { type Place, Translator } from './translator';

export type LogMode = 'grouped' | 'live' | 'failures';

/** A task that has run this long may take the floor. */
const SLOW_MS = 1000;
/** A task that has been silent this long gives the floor to one that has something to say. */
const SILENT_MS = 10_000;
/** The pause before we say who is running. It doubles while nothing else is printed. */
const FIRST_HEARTBEAT_MS = 3000;
const LAST_HEARTBEAT_MS = 60_000;

export interface FailedOutput {
  readonly excerpt: string;
  /** Where the task ran, and so where the paths in its output start. */
  readonly directory: string;
}

interface Speaker {
  readonly task: Task;
  readonly output: TaskOutput;
  readonly translator: Translator;
  readonly inlets: Set<Inlet>;
  readonly outputs: [name: string, value: string][];
  startMs: number;
  /** Whether some of its output has been printed in a group. */
  shown: boolean;
}

export class Printer implements Listener {
  private readonly speakers = new Map<string, Speaker>();
  private readonly running = new Set<Speaker>();
  private readonly failedOutputs = new Map<string, FailedOutput>();
  private floor?: Speaker;
  /** What waits for the floor to be free. */
  private backlog: (() => void)[] = [];
  /** On-demand tasks that never ran. There can be hundreds, so they share one line. */
  private readonly dormant: string[] = [];
  private nowMs = 0;
  private lastSpokeMs = 0;
  private lastHeartbeatMs = 0;

  constructor(
    private readonly log: Log,
    private readonly mode: LogMode,
    private readonly spool: Spool,
    private readonly placeOf: (task: Task) => Place,
  ) {}

  /** By the id of the failed task. Not yet masked. */
  get failures(): ReadonlyMap<string, FailedOutput> {
    return this.failedOutputs;
  }

  /** A way in for one process's output. */
  inlet(task: Task): Inlet {
    const { output, inlets } = this.speakers.get(task.id) ?? this.addSpeaker(task);
    const inlet = output.inlet();
    const write = (bytes: Buffer): void => {
      inlets.add(inlet);
      inlet.write(bytes);
    };
    const flush = (): void => {
      inlet.flush();
      inlets.delete(inlet);
    };
    return { write, flush };
  }

  /** What the task has set with `::set-output` since the last call. */
  takeOutputs(id: string): Speaker['outputs'] {
    return this.speakers.get(id)?.outputs.splice(0) ?? [];
  }

  onEvent(event: TimedEvent): void {
    this.nowMs = event.atMs;
    const speaker = 'id' in event ? this.speakers.get(event.id) : undefined;
    if (event.type === 'task-finished') this.finished(event, speaker);
    else if (event.type === 'run-finished') {
      this.printLeftovers();
      this.printDormant();
    } else if (event.type === 'task-started' && speaker) {
      speaker.startMs = event.atMs;
      this.running.add(speaker);
    } else if (event.type === 'task-retrying' && speaker) {
      speaker.output.takeExcerpt();
      speaker.output.note(`↻ Attempt ${event.attempt} failed: ${event.reason}. Trying again.`);
    } else if (event.type === 'task-ready' && speaker) {
      // It may run to the end, and would keep everyone else from the floor.
      this.running.delete(speaker);
      if (this.floor === speaker) this.freeFloor();
      this.inTurn(() => this.log.line(`● ${label(speaker.task)} is ready`, 'cyan'));
    }
  }

  /** Called a few times a second. */
  tick(nowMs: number): void {
    this.nowMs = nowMs;
    if (this.mode === 'grouped') this.passFloor();
    const pause = Math.min(
      LAST_HEARTBEAT_MS,
      Math.max(FIRST_HEARTBEAT_MS, 2 * (this.lastHeartbeatMs - this.lastSpokeMs)),
    );
    if (
      this.log.terminal ||
      this.running.size === 0 ||
      nowMs < Math.max(this.lastSpokeMs, this.lastHeartbeatMs) + pause
    )
      return;
    this.lastHeartbeatMs = nowMs;
    const describe = ({ task, startMs }: Speaker): string =>
      `${task.id} (${formatDuration(nowMs - startMs)})`;
    this.log.line(`… still running: ${listSome([...this.running], 20, describe)}`, 'dim');
  }

  private addSpeaker(task: Task): Speaker {
    const translator = new Translator(this.log, this.placeOf(task));
    if (this.mode === 'live') translator.prefix = this.log.paint('cyan', this.log.safe(`[${task.id}] `));
    const output = new TaskOutput({
      masks: this.log.masks,
      spool: this.spool,
      arrived: () => {
        if (this.mode === 'live' || this.floor === speaker) this.print(speaker);
      },
      setOutput: (name, value) => speaker.outputs.push([name, value]),
    });
    const speaker: Speaker = {
      task,
      output,
      translator,
      inlets: new Set(),
      outputs: [],
      startMs: 0,
      shown: false,
    };
    this.speakers.set(task.id, speaker);
    return speaker;
  }

  private print({ output, translator }: Speaker, commandsOnly = false): void {
    this.lastSpokeMs = this.nowMs;
    for (const piece of output.take()) {
      this.log.sink.add(() => translator.translate(this.spool.take(piece), commandsOnly), translator);
    }
  }

  private inTurn(print: () => void): void {
    if (this.floor) this.backlog.push(print);
    else print();
  }

  private passFloor(): void {
    if (this.floor && this.nowMs - this.lastSpokeMs < SILENT_MS) return;
    const next = [...this.running].find(
      ({ output, startMs }) => output.pending && this.nowMs - startMs >= SLOW_MS,
    );
    if (next || this.backlog.length > 0) this.freeFloor();
    if (!next) return;
    this.log.startGroup(`▶ ${label(next.task)}${next.shown ? ' (continued)' : ''}`, 'bold');
    next.shown = true;
    this.floor = next;
    this.print(next);
  }

  /** @param first printed ahead of what has been waiting */
  private freeFloor(first?: () => void): void {
    if (this.floor) this.log.endGroup();
    this.floor = undefined;
    first?.();
    for (const print of this.backlog.splice(0)) print();
  }

  private finished(report: TaskReport, speaker: Speaker | undefined): void {
    if (report.excused === 'on-demand') return void this.dormant.push(report.id);
    const announce = (): void => this.log.line(headline(report), STYLES[report.status]);
    if (!speaker) return report.status === 'failure' ? this.freeFloor(announce) : this.inTurn(announce);
    this.running.delete(speaker);
    const excerpt = speaker.output.takeExcerpt();
    if (report.status === 'failure') return this.failed(report, speaker, excerpt);
    if (this.floor === speaker) return this.freeFloor(announce);

    this.inTurn(() => {
      // What a cancelled task last said is often why the run had to be cancelled.
      const grouped = this.mode === 'grouped' || (this.mode === 'failures' && report.status === 'cancelled');
      if (grouped && (speaker.output.pending || !speaker.shown))
        this.printGroup(headline(report), speaker, report);
      else {
        this.print(speaker, true);
        announce();
      }
    });
  }

  /** At once and unfolded, even if another task has to be interrupted. */
  private failed(report: TaskReport, speaker: Speaker, excerpt: string): void {
    this.failedOutputs.set(report.id, { excerpt, directory: this.placeOf(speaker.task).directory });
    this.freeFloor(() => {
      this.log.line(headline(report), 'red');
      if (speaker.output.pending) this.print(speaker);
      // All of it is in a folded group by now.
      else if (speaker.shown && this.log.github && excerpt !== '') this.log.line(quoted(excerpt));
    });
  }

  private printGroup(title: string, speaker: Speaker, report?: TaskReport): void {
    this.log.startGroup(title, report && STYLES[report.status]);
    this.print(speaker);
    this.log.endGroup();
  }

  private printDormant(): void {
    if (this.dormant.length === 0) return;
    const ids = listSome(this.dormant, 5, String);
    this.log.line(`- ${plural(this.dormant.length, 'on-demand task')} not needed: ${ids}`, 'dim');
  }

  /** What background processes wrote after their tasks had ended. */
  private printLeftovers(): void {
    for (const speaker of this.speakers.values()) {
      for (const inlet of speaker.inlets) inlet.flush();
      if (!speaker.output.pending) continue;
      if (this.mode === 'grouped') this.printGroup(`${label(speaker.task)} (in the background)`, speaker);
      else this.print(speaker, true);
    }
  }
}
