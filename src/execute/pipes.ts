// Real pipes. Node's own are sockets, on which `> /dev/stderr` fails, and it has no call that makes a pipe.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { pipeline, type Readable } from 'node:stream';

/** A promise asks for a pause until it settles. */
export type OnData = (bytes: Buffer) => void | Promise<void>;

/** Our end of what a process writes to. */
export interface Output {
  /** Settles once every writer has gone. */
  readonly closed: Promise<void>;
  /** Whether anything has been read since the last call, or the reader has asked for a pause. */
  stirred(): boolean;
  /** Reads what is there now. True if no writer is left, and so nothing more can come. */
  drain(): boolean;
}

const buffer = Buffer.allocUnsafe(64 * 1024);
/** More than any pipe holds, so that a background process that never stops writing cannot keep us reading. */
const MAX_DRAIN_BYTES = 2 ** 20 + buffer.length;
const MAX_BATCH = 128;
/** Each costs a second file descriptor. */
const MAX_KEPT = 32;
const { O_RDONLY, O_WRONLY, O_NONBLOCK } = fs.constants;
const LATE_READER_MS = 20;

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

  /** The command that makes the next batch. If it fails or is never run, `take` makes another. */
  order(): [string, ...string[]] {
    const length = Math.min(MAX_BATCH, this.count + 4);
    const names = Array.from({ length }, () => path.join(this.scratch, `pipe-${++this.count}`));
    this.spare.push(...names);
    return ['mkfifo', ...names];
  }

  private make(): void {
    const [program, ...args] = this.order();
    fs.mkdirSync(this.scratch, { recursive: true, mode: 0o700 });
    const env = { PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}` };
    execFileSync(program, args, { stdio: ['ignore', 'ignore', 'pipe'], env });
  }
}

/** Opening a pipe and its socket is a large part of a short task, so some are kept for the next one. */
export class OutputPipes {
  private readonly spare: OutputPipe[] = [];
  private kept = 0;

  constructor(private readonly fifos: Fifos) {}

  take(onData: OnData): OutputPipe {
    let pipe = this.spare.pop();
    while (pipe && !fs.existsSync(pipe.fifo)) pipe = this.spare.pop();
    pipe ??= this.open();
    pipe.onData = onData;
    return pipe;
  }

  private open(): OutputPipe {
    const pipe = new OutputPipe(this.fifos);
    if (this.kept === MAX_KEPT) return pipe;
    this.kept++;
    void pipe.closed.then(() => this.kept--);
    pipe.keep(() => this.spare.push(pipe));
    return pipe;
  }
}

export class OutputPipe implements Output {
  readonly fifo: string;
  readonly closed: Promise<void>;
  onData: OnData = () => undefined;
  private readonly fd: number;
  private readonly socket: net.Socket;
  /** A writing end of our own, which keeps the socket from seeing the end of a task's output. */
  private keeper?: { readonly fd: number; readonly free: () => void };
  private active = false;
  private paused = false;

  constructor(fifos: Fifos) {
    this.fifo = fifos.take();
    this.fd = fs.openSync(this.fifo, O_RDONLY | O_NONBLOCK);
    const options: net.SocketConstructorOpts & net.ConnectOpts = {
      fd: this.fd,
      readable: true,
      writable: false,
      onread: { buffer, callback: (length) => this.pass(length) },
    };
    this.socket = new net.Socket(options);
    this.closed = new Promise((resolve) => {
      this.socket.once('close', () => {
        fifos.giveBack(this.fifo);
        resolve();
      });
    });
  }

  /** @param free called when a `drain` has found no writer left, and the pipe can serve another task */
  keep(free: () => void): boolean {
    try {
      this.keeper = { fd: fs.openSync(this.fifo, O_WRONLY | O_NONBLOCK), free };
      return true;
    } catch {
      return false;
    }
  }

  stirred(): boolean {
    const { active } = this;
    this.active = false;
    return active || this.paused;
  }

  drain(): boolean {
    const { keeper } = this;
    this.keeper = undefined;
    if (keeper) fs.closeSync(keeper.fd);
    for (let total = 0; !this.socket.destroyed && total < MAX_DRAIN_BYTES;) {
      const length = this.readNow();
      if (length === undefined) return false;
      if (length === 0) {
        if (keeper && !this.paused && this.keep(keeper.free)) keeper.free();
        else this.socket.destroy();
        return true;
      }
      this.pass(length);
      total += length;
    }
    return this.socket.destroyed;
  }

  /** Whether to go on reading. */
  private pass(length: number): boolean {
    this.active = true;
    const pause = this.onData(Buffer.from(buffer.subarray(0, length)));
    if (!pause) return true;
    this.paused = true;
    void pause.then(() => {
      this.paused = false;
      this.socket.resume();
    });
    return false;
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

/** Gives the reading end of a pipe that the stream flows into. The stream is destroyed when that end is closed. */
export function inputPipe(fifos: Fifos, source: Readable): number {
  const fifo = fifos.take();
  const reader = fs.openSync(fifo, O_RDONLY | O_NONBLOCK);
  const writer = new net.Socket({
    fd: fs.openSync(fifo, O_WRONLY | O_NONBLOCK),
    readable: false,
    writable: true,
  });
  pipeline(source, writer, () => {
    writer.destroy();
    releaseLateReaders(fifo);
  });
  return reader;
}

/** Opening a named pipe waits for a writer, so `cat /dev/stdin` would hang once the stream has ended. */
function releaseLateReaders(fifo: string): void {
  try {
    fs.closeSync(fs.openSync(fifo, O_WRONLY | O_NONBLOCK));
    setTimeout(() => releaseLateReaders(fifo), LATE_READER_MS);
  } catch {
    // No reader is left.
  }
}

/** A pipe that Node made, where there are no others. */
export function streamOutput(stream: Readable, onData: OnData): Output {
  let active = false;
  stream.on('data', (bytes: Buffer) => {
    active = true;
    const pause = onData(bytes);
    if (!pause) return;
    stream.pause();
    void pause.then(() => stream.resume());
  });
  return {
    closed: new Promise((resolve) => stream.once('close', resolve)),
    drain: () => stream.closed,
    stirred() {
      const was = active;
      active = false;
      return was || stream.isPaused();
    },
  };
}
