// @actions/cache has no options for its folder, its output or its tar command, and reports no progress.
// The transfer process runs nothing else, so it patches Node for the library. If a new version of the library gets
// around one of the four patches, actions-cache.test.ts fails: it checks the effect of each on the real bundle.
import { AsyncLocalStorage } from 'node:async_hooks';
import childProcess, { type ChildProcess, type SpawnOptions } from 'node:child_process';
import net from 'node:net';

export interface Confinement {
  /** The library takes this for the workspace. */
  readonly folder: string;
  printed(line: string): void;
}

export interface Library {
  /** Calls may overlap: each has its own folder and output. */
  within<T>(confinement: Confinement, call: () => Promise<T>): Promise<T>;
  bytesMoved(): number;
  isArchiving(): boolean;
}

export function confineLibrary(): Library {
  const current = new AsyncLocalStorage<Confinement>();
  const home = process.cwd();
  process.cwd = () => current.getStore()?.folder ?? home;
  process.stdout.write = (text) => {
    for (const line of Buffer.from(text).toString().split(/\r?\n/)) current.getStore()?.printed(line);
    return true;
  };
  return {
    within: (confinement, call) => current.run(confinement, call),
    bytesMoved: watchSockets(),
    isArchiving: watchPrograms(),
  };
}

function watchPrograms(): () => boolean {
  const running = new Set<ChildProcess>();
  const { spawn } = childProcess;
  Object.assign(childProcess, {
    spawn(program: string, args: readonly string[], options: SpawnOptions) {
      // With -P, tar writes wherever an archive says. Without it, tar stays inside the folder.
      const confined = args.filter((arg) => arg !== '-P');
      const child = spawn(program, confined, options);
      running.add(child);
      return child.on('close', () => running.delete(child));
    },
  });
  return () => running.size > 0;
}

function watchSockets(): () => number {
  const sockets = new Set<net.Socket>();
  const connect = Reflect.get(net.Socket.prototype, 'connect');
  Object.assign(net.Socket.prototype, {
    connect(this: net.Socket, ...args: unknown[]): unknown {
      sockets.add(this);
      return Reflect.apply(connect, this, args);
    },
  });
  return () => [...sockets].reduce((sum, socket) => sum + socket.bytesRead + socket.bytesWritten, 0);
}
