// On a terminal: the running tasks and the count of finished ones, kept below the scrolling log.
import { createLogUpdate } from 'log-update';
import width from 'string-width';
import type { Listener, TimedEvent } from '../report/events';
import { formatDuration, joinParts } from '../system/format';
import { sum } from '../system/lists';
import type { Log } from './log';

const MAX_ROWS = 8;
const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';

export class Progress implements Listener {
  private readonly view: ReturnType<typeof createLogUpdate>;
  /** When each running task started. */
  private readonly running = new Map<string, number>();
  private total = 0;
  private done = 0;
  private failed = 0;
  private frame = 0;
  private text = '';

  /** @param timeLeft an estimate, if there is one */
  constructor(
    private readonly log: Log,
    private readonly timeLeft: (nowMs: number) => number | undefined,
  ) {
    // With the cursor left alone, there is nothing to restore if we are killed.
    this.view = createLogUpdate(log.stream, { showCursor: true });
    log.sink.wrapWrite = (write) => {
      this.view.clear();
      write();
      // Drawing it would erase a line that is still open.
      if (this.text !== '' && !log.sink.midLine) this.view(this.text);
    };
  }

  onEvent(event: TimedEvent): void {
    if (event.type === 'run-started') this.total = event.tasks.length;
    else if (event.type === 'task-started') this.running.set(event.id, event.atMs);
    else if (event.type === 'task-retrying') this.running.delete(event.id);
    else if (event.type === 'task-finished') {
      this.running.delete(event.id);
      this.done++;
      if (event.status === 'failure') this.failed++;
    } else if (event.type === 'run-finished') {
      this.text = '';
      this.view.clear();
    }
  }

  tick(nowMs: number): void {
    const { log } = this;
    const spinner = log.paint('cyan', SPINNER.charAt(this.frame++ % SPINNER.length));
    const rows = [...this.running]
      .slice(0, MAX_ROWS)
      .map(
        ([id, startMs]) => `${spinner} ${log.safe(id)} ${log.paint('dim', formatDuration(nowMs - startMs))}`,
      );
    const left = this.timeLeft(nowMs);
    const counts = joinParts([
      `${this.done} of ${this.total} done`,
      `${this.running.size} running`,
      this.failed > 0 && log.paint('red', `${this.failed} failed`),
      left !== undefined && `about ${formatDuration(Math.ceil(left / 1000) * 1000)} left`,
    ]);
    // What scrolls out of the window can no longer be erased.
    while (rows.length > 0 && this.heightOf([...rows, counts]) > (log.stream.rows || 24) / 2) rows.pop();
    this.text = [...rows, counts].join('\n');
    if (!log.sink.midLine) this.view(this.text);
  }

  private heightOf(lines: readonly string[]): number {
    return sum(lines, (line) => Math.ceil(width(line) / (this.log.stream.columns || 80)));
  }
}
