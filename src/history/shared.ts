// Histories in the Actions cache. A key is `dagrun-history-<format>-<ref>-<series>-<run>`.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import type { Remote } from '../github/cache/model';
import { FORMAT_VERSION, HistoryFile } from './file';
import type { Timings } from '../report/timings';

export interface Found {
  /** The newest history of this ref, or else of the nearest ref that it inherits from. */
  readonly current: Promise<Timings>;
  /** That of the nearest inherited ref; on the default branch, its own. */
  readonly base: Promise<Timings>;
}

/** Asks for all of them at once. An earlier series wins, on whichever ref. A series may be given by its start. */
export function findHistory(remote: Remote, series: readonly string[]): Found {
  const bySeries = series.map((name) => remote.refs.map((ref) => download(remote, prefixOf(ref, name))));
  const firstBase = remote.refs.length > 1 ? 1 : 0;
  return {
    current: firstFilled(bySeries.flat()),
    base: firstFilled(bySeries.flatMap((byRef) => byRef.slice(firstBase))),
  };
}

export async function shareHistory(remote: Remote, series: string, text: string): Promise<void> {
  await withScratchFile(async (file) => {
    fs.writeFileSync(file, text);
    await remote.upload(prefixOf(remote.refs[0], series) + remote.run, file);
  });
}

function prefixOf(ref: string, series: string): string {
  return `dagrun-history-${FORMAT_VERSION}-${ref}-${series}-`;
}

function download(remote: Remote, prefix: string): Promise<Timings> {
  return withScratchFile(async (file) => {
    await remote.download(prefix, file);
    return new HistoryFile(file).read();
  }).catch(() => new Map());
}

async function firstFilled(candidates: readonly Promise<Timings>[]): Promise<Timings> {
  for (const candidate of candidates) if ((await candidate).size > 0) return candidate;
  return new Map();
}

/** Outside the state folder, which a plan must leave alone and a task may delete. */
async function withScratchFile<T>(use: (file: string) => Promise<T>): Promise<T> {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'dagrun-history-'));
  try {
    return await use(path.join(folder, 'history.json'));
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}
