// The pipes between dagrun and a task's processes.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { pipeline, type Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { comesWithin } from '../system/clock';

/** May return a promise, to pause the reading until it settles. */
export type OnData = (bytes: Buffer) => void | Promise<void>;

const { O_RDONLY, O_WRONLY, O_NONBLOCK } = fs.constants;
/** More than any pipe holds. */
const PIPE_CAPACITY = 2 ** 21;
const MAX_FIFOS_AT_ONCE = 128;
const LATE_READER_POLL_MS = 20;

/** Reads what a process writes to a pipe. */
export class PipeReader {
  /** Every writer has closed the pipe, and all their output has been passed on. */
  ended = false;
  private readonly end: Promise<void>;
  private received = 0;
  private noPauseUntil = 0;

  constructor(
    private readonly stream: Readable,
    onData: OnData,
  ) {
    stream.on('data', (bytes: Buffer) => {
      this.received += bytes.length;
      const pause = onData(bytes);
      if (!pause || this.received < this.noPauseUntil) return;
      stream.pause();
      void pause.then(() => stream.resume());
    });
    this.end = new Promise((resolve) => {
      const finish = (): void => {
        this.ended = true;
        resolve();
      };
      stream.once('end', finish).on('error', finish);
    });
  }

  /** Reads what an exited process left in the pipe without pausing, so that a slow consumer cannot delay its result. */
  drain(): void {
    this.noPauseUntil = this.received + PIPE_CAPACITY;
    this.stream.resume();
  }

  async endsWithin(ms: number): Promise<boolean> {
    if (this.ended || (await comesWithin(ms, this.end))) return true;
    // If dagrun was busy, the timer fired before the pipe was read. One turn reads the data, the next its end.
    await nextTurn();
    await nextTurn();
    return this.ended;
  }

  /** Whether the pipe stays open for this long with nothing to read. */
  async isSilentFor(ms: number): Promise<boolean> {
    const before = this.received;
    const wasPaused = this.stream.isPaused();
    return !(await this.endsWithin(ms)) && this.received === before && !wasPaused;
  }

  close(): void {
    this.stream.destroy();
  }
}

/**
 * Real pipes for Linux. Node's own "pipes" are sockets, which Linux cannot open as `/dev/stderr` or `/dev/stdin`,
 * and Node has no call that makes a real one. Other systems do not need them, and on macOS a named pipe would hang
 * a task that writes over 8 KiB at once.
 *
 * Each method returns undefined if there are no named pipes, and the caller then uses Node's.
 */
export class NamedPipes {
  private readonly unused: string[] = [];
  private count = 0;
  private supported = process.platform === 'linux';

  constructor(private readonly folder: string) {}

  /** A process writes to `file`. Once it has opened that, the caller calls `read`, or else closes `fd`. */
  forOutput(): { file: string; fd: number; read(): Readable } | undefined {
    const file = this.take();
    if (file === undefined) return undefined;
    const fd = fs.openSync(file, O_RDONLY | O_NONBLOCK);
    const read = (): Readable => {
      const stream = new net.Socket({ fd, readable: true, writable: false });
      // After its end no process has it open, so it can be reused.
      return stream.once('close', () => stream.readableEnded && this.unused.push(file));
    };
    return { file, fd, read };
  }

  /**
   * A process reads `source` from `file`. The source is destroyed when the process closes its input.
   * `fd` keeps the pipe open until the process has started, and the caller then closes it.
   */
  forInput(source: Readable): { file: string; fd: number } | undefined {
    const file = this.take();
    if (file === undefined) return undefined;
    const fd = fs.openSync(file, O_RDONLY | O_NONBLOCK);
    const writer = new net.Socket({ fd: fs.openSync(file, O_WRONLY), readable: false, writable: true });
    pipeline(source, writer, () => {
      writer.destroy();
      releaseLateReaders(file);
    });
    return { file, fd };
  }

  private take(): string | undefined {
    if (this.unused.length === 0 && this.supported) this.makeMore();
    const file = this.unused.pop();
    // A task may have emptied the temporary folder.
    return file === undefined || fs.existsSync(file) ? file : this.take();
  }

  /** Several at a time, because each call starts a process. */
  private makeMore(): void {
    const length = Math.min(MAX_FIFOS_AT_ONCE, this.count + 8);
    const files = Array.from({ length }, () => path.join(this.folder, `pipe-${++this.count}`));
    const env = { PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}` };
    const { status, error } = spawnSync('mkfifo', files, { stdio: 'ignore', env });
    if (status === 0) this.unused.push(...files);
    else if (error && 'code' in error && error.code === 'ENOENT') this.supported = false;
  }
}

/** Opening a named pipe waits for a writer, so `cat /dev/stdin` would hang once the stream has ended. */
function releaseLateReaders(file: string): void {
  try {
    fs.closeSync(fs.openSync(file, O_WRONLY | O_NONBLOCK));
    setTimeout(() => releaseLateReaders(file), LATE_READER_POLL_MS).unref();
  } catch {
    // No reader is left.
  }
}
