// Two runs in one checkout do not wait for each other. Each logs where its tasks write, so that neither stores
// a mixture or deletes what the other is building. The log is not in the state folder, which runs need not share.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import type { Task } from '../../graph/model';
import { entriesOf, ifThere, readText, realPathOf, removeFile, statOf } from '../../system/files';
import { Globs } from '../../system/globs';
import { slashed, within } from '../../system/paths';
import { isAlive } from '../../system/processes';
import { digestOf } from '../key/node';
import type { CacheSetup } from '../model';

/** A task's start, with where it may write, or its end. */
type LogLine = readonly [task: string, atMs: number, folders?: readonly string[]];

/** After this long, a log's process id belongs to some other program. */
const MAX_AGE_MS = 24 * 3_600_000;

export class OtherRuns {
  private readonly root: string;
  private readonly folder: string;
  private readonly ownLog: string;

  constructor({ root, runId }: Pick<CacheSetup, 'root' | 'runId'>) {
    this.root = realPathOf(root) ?? slashed(root);
    this.folder = path.join(os.tmpdir(), `dagrun-${digestOf(`${process.getuid?.() ?? ''} ${this.root}`)}`);
    this.ownLog = `${process.pid}-${runId}`;
  }

  /** Logs that a task with `cache` or `outputs` starts to run or to be restored. Gives the way to log its end. */
  announce({ id, cache, directory, outputs = [] }: Task): () => void {
    const folder = slashed(path.resolve(this.root, directory));
    const real = realPathOf(folder) ?? folder;
    const { bases } = new Globs(real, outputs, this.root);
    if (!cache && bases.length === 0) return () => undefined;
    this.log([id, Date.now(), bases.length > 0 ? bases : [real]]);
    return () => this.log([id, Date.now()]);
  }

  /** Whether another run may have written one of these files since that moment. */
  mayHaveWritten(files: readonly string[], sinceMs: number): boolean {
    const folders = this.otherLogs().flatMap(({ file, isLive }) => {
      const open = new Map<string, readonly string[]>();
      const recent: string[] = [];
      // The last line counts only once it has its end.
      for (const line of (readText(file) ?? '').split('\n').slice(0, -1)) {
        const [task, atMs, places] = JSON.parse(line) as LogLine;
        if (atMs >= sinceMs) recent.push(...(places ?? open.get(task) ?? []));
        if (places) open.set(task, places);
        else open.delete(task);
      }
      return isLive ? [...recent, ...[...open.values()].flat()] : recent;
    });
    return [...new Set(folders)].some((folder) => files.some((file) => within(folder, file)));
  }

  /** A run that is still going needs the others' logs, so the last one to end removes them all. */
  close(): void {
    const others = this.otherLogs();
    if (others.some(({ isLive }) => isLive)) return;
    for (const { file } of [...others, { file: path.join(this.folder, this.ownLog) }]) removeFile(file);
    if (entriesOf(this.folder).length === 0) ifThere(() => fs.rmdirSync(this.folder));
  }

  private log(line: LogLine): void {
    fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    if (this.isOurs()) fs.appendFileSync(path.join(this.folder, this.ownLog), `${JSON.stringify(line)}\n`);
  }

  /** Another user could have put a folder or a link of this name into the shared temporary folder. */
  private isOurs(): boolean {
    const stats = statOf(this.folder);
    return stats?.isDirectory() === true && stats.uid === (process.getuid?.() ?? stats.uid);
  }

  private otherLogs(): { file: string; isLive: boolean }[] {
    const names = this.isOurs() ? entriesOf(this.folder).map(({ name }) => name) : [];
    return names
      .filter((name) => name !== this.ownLog)
      .map((name) => {
        const file = path.join(this.folder, name);
        const isRecent = Date.now() - (statOf(file)?.mtimeMs ?? 0) < MAX_AGE_MS;
        return { file, isLive: isRecent && isAlive(parseInt(name)) };
      });
  }
}
