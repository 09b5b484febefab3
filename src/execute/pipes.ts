// Real pipes. Node's own are sockets, on which `> /dev/stderr` fails, and it has no call that makes a pipe.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';

/** Lent only for the length of the call. */
export type OnData = (bytes: Buffer) => void;

const buffer = Buffer.allocUnsafe(64 * 1024);
/** More than any pipe holds, so that a background process that never stops writing cannot keep us reading. */
const MAX_DRAIN_BYTES = 2 ** 20 + buffer.length;
const MAX_BATCH = 128;

/** Named pipes, made in batches because each batch costs a process. */
export class Fifos {
  private readonly spare: string[] = [];
  private count = 0;

  constructor(private readonly scratch: string) {}

  take(): string {
    for (;;) {
      if (this.spare.length === 0) this.make();
      const fifo = this.spare.pop();
      // A task may have emptied the temporary folder.
      if (fifo !== undefined && fs.existsSync(fifo)) return fifo;
    }
  }

  /** Only for a pipe that nobody has open. */
  giveBack(fifo: string): void {
    this.spare.push(fifo);
  }

  private make(): void {
    const length = Math.min(MAX_BATCH, this.count + 8);
    const names = Array.from({ length }, () => path.join(this.scratch, `pipe-${++this.count}`));
    fs.mkdirSync(this.scratch, { recursive: true, mode: 0o700 });
    const env = { PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}` };
    execFileSync('mkfifo', names, { stdio: ['ignore', 'ignore', 'pipe'], env });
    this.spare.push(...names);
  }
}

/** Our end of the pipe that a process writes its output to. */
export class OutputPipe {
  readonly fifo: string;
  /** Settles once every writer has gone. */
  readonly closed: Promise<void>;
  private readonly fd: number;
  private readonly socket: net.Socket;

  constructor(
    fifos: Fifos,
    private readonly onData: OnData,
  ) {
    this.fifo = fifos.take();
    this.fd = fs.openSync(this.fifo, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    const callback = (length: number): boolean => {
      onData(buffer.subarray(0, length));
      return true;
    };
    const options: net.SocketConstructorOpts & net.ConnectOpts = {
      fd: this.fd,
      readable: true,
      writable: false,
      onread: { buffer, callback },
    };
    this.socket = new net.Socket(options);
    this.closed = new Promise((resolve) => {
      this.socket.once('close', () => {
        fifos.giveBack(this.fifo);
        resolve();
      });
    });
  }

  /** Reads what is in the pipe now. True if no writer is left, and so nothing more can come. */
  drain(): boolean {
    for (let total = 0; !this.socket.destroyed && total < MAX_DRAIN_BYTES;) {
      const length = this.readNow();
      if (length === undefined) return false;
      if (length === 0) this.socket.destroy();
      else this.onData(buffer.subarray(0, length));
      total += length;
    }
    return this.socket.destroyed;
  }

  private readNow(): number | undefined {
    try {
      return fs.readSync(this.fd, buffer);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EAGAIN') return undefined;
      throw error;
    }
  }
}
