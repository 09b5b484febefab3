// The run's events as JSON Lines, written as they happen.
import fs from 'node:fs';
import path from 'node:path';
import type { Listener, TimedEvent } from '../report/events';
import type { Log } from '../log/log';
import { messageOf } from '../system/errors';

export function journalFile(runFolder: string): string {
  return path.join(runFolder, 'events.jsonl');
}

export class Journal implements Listener {
  private fd?: number;
  private lines = '';
  private broken = false;

  constructor(
    private readonly file: string,
    private readonly log: Log,
  ) {}

  /** Events that come together share one write, which is done before any task that they start can read it. */
  onEvent(event: TimedEvent): void {
    if (this.broken) return;
    if (this.lines === '') queueMicrotask(() => this.write());
    this.lines += `${JSON.stringify(this.log.masks.applyTo(event))}\n`;
  }

  private write(): void {
    try {
      this.fd ??= this.open();
      fs.writeFileSync(this.fd, this.lines);
      this.lines = '';
    } catch (error) {
      this.broken = true;
      this.log.annotate('warning', `The event journal cannot be written: ${messageOf(error)}`);
    }
  }

  private open(): number {
    fs.mkdirSync(path.dirname(this.file), { recursive: true });
    return fs.openSync(this.file, 'a');
  }
}
