// The run's events as JSON Lines, written as they happen.
import fs from 'node:fs';
import path from 'node:path';
import type { Listener, RunEvent } from '../events';
import type { Log } from '../log/log';
import { messageOf } from '../refusal';

export class Journal implements Listener {
  private fd?: number;
  private broken = false;

  constructor(
    private readonly file: string,
    private readonly log: Log,
  ) {}

  hear(event: RunEvent): void {
    if (this.broken) return;
    try {
      this.fd ??= this.open();
      fs.writeFileSync(this.fd, `${JSON.stringify(this.log.masks.applyTo(event))}\n`);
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
