// Whether a task talked to another process of this machine, which may have read files for it.
import os from 'node:os';
import path from 'node:path';
import { type Call, stringOf, UnreadableLine } from './lines';

/** These look up hosts and users, or take log messages. */
const SYSTEM_SERVICE =
  /^(?:port 53$|\/dev\/log$|\/var\/lib\/sss\/pipes\/|(?:\/var)?\/run\/(?:nscd|avahi-daemon|dbus|systemd\/(?:resolve|userdb|journal))\/)/;
const LOOPBACK = /^(?:127\.|0\.0\.0\.0$|::1?$)/;

export class Sockets {
  private readonly own = new Set<string>();
  /** By address, how many connections were not refused. */
  private readonly connections = new Map<string, number>();
  /** By thread and descriptor, the address of a connection whose outcome is not known yet. */
  private readonly pending = new Map<string, string>();

  /** @param absolute completes the path of a Unix socket. Gives that path, if the call has one. */
  take({ pid, name, args, error }: Call, absolute: (file: string) => string): string | undefined {
    const [socket = '', target = '', , outcome] = args;
    // The C library connects UDP sockets only to choose between addresses.
    if (/^\d+<(?:UDP|NETLINK)/.test(socket)) return undefined;
    const key = `${pid} ${parseInt(socket)}`;
    if (name === 'listen') {
      // Only here does a port that the kernel chose show.
      const port = /^\d+<TCP.*:(\d+)\]>$/.exec(socket)?.[1];
      if (port !== undefined && !error) this.own.add(`port ${port}`);
      return undefined;
    }
    if (name === 'getsockopt') {
      if (args[2] !== 'SO_ERROR') return undefined;
      if (outcome === '[ECONNREFUSED]') this.count(this.pending.get(key), -1);
      this.pending.delete(key);
      return undefined;
    }
    if (!target.startsWith('{') && !error) throw new UnreadableLine();
    const [, abstract, quoted] = /sun_path=(@?)(".*")/.exec(target) ?? [];
    const file = abstract === '' ? absolute(stringOf(quoted)) : undefined;
    const address = file === undefined ? (quoted ?? localPort(target)) : path.normalize(file);
    if (address === undefined) return undefined;
    if (name === 'bind') {
      if (!error) this.own.add(address);
    } else if (!error || /^E(?:INPROGRESS|INTR|RESTART)/.test(error)) {
      this.count(address, 1);
      if (error) this.pending.set(key, address);
      else this.pending.delete(key);
    }
    return file;
  }

  reachedOthers(): boolean {
    return [...this.connections].some(
      ([address, count]) => count > 0 && !this.own.has(address) && !SYSTEM_SERVICE.test(address),
    );
  }

  private count(address: string | undefined, more: number): void {
    if (address !== undefined) this.connections.set(address, (this.connections.get(address) ?? 0) + more);
  }
}

function localPort(target: string): string | undefined {
  const [, port, host] = /_port=htons\((\d+)\).*"(?:::ffff:)?(.+)"/.exec(target) ?? [];
  if (host === undefined) return undefined;
  const isOwn = (): boolean =>
    Object.values(os.networkInterfaces()).some((all) => all?.some(({ address }) => address === host));
  return LOOPBACK.test(host) || isOwn() ? `port ${port}` : undefined;
}
