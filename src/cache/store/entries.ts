// What both stores do with the entries of their indexes.
import fs from 'node:fs';
import { statOf, withFile } from '../../system/files';
import { groupBy } from '../../system/lists';
import type { Span } from '../files/span';
import { digestOf } from '../key/node';
import { unlessUnreadable, type IndexEntry, type Location } from './format';
import type { CacheRecord, OutputFile, StoredResult, TaskResult } from './model';
import { decodeRows, encodeRows } from './rows';

export const DAY_MS = 24 * 3_600_000;
/** What has not been used for so long is left out of the next index. */
export const LIFE_MS = 30 * DAY_MS;
const MOST_FILES_IN_INDEX = 100;
const LONGEST_RESULT_IN_INDEX = 16_000;

export type EntriesByTask = ReadonlyMap<string, readonly IndexEntry[]>;

/** A record replaces an older one with the same id. */
export function idOf({ task, key, inputs }: CacheRecord): string {
  return `${key.digest} ${inputs.digest} ${task}`;
}

function newestFirst(entries: readonly IndexEntry[]): IndexEntry[] {
  return entries.toSorted((a, b) => b.usedAtMs - a.usedAtMs);
}

/** Each task's list has the newest first. */
export function byTask(entries: readonly IndexEntry[]): EntriesByTask {
  return groupBy(newestFirst(entries), ({ record }) => record.task);
}

export function withKey(entries: EntriesByTask, task: string, key: string): IndexEntry[] {
  return entries.get(task)?.filter(({ record }) => record.key.digest === key) ?? [];
}

export function locationsOf({ result, bundle }: IndexEntry): Location[] {
  return [result, bundle].filter((location) => typeof location === 'object');
}

/** The entries that an index keeps, newest first. Earlier ones serve a revert, a re-run and another branch. */
export function retain(entries: readonly IndexEntry[], perTask: number, perKey = perTask): IndexEntry[] {
  const kept = new Map<string, IndexEntry[]>();
  return newestFirst(entries).filter((entry) => {
    const { task, key, inputs } = entry.record;
    const ofTask = kept.get(task) ?? [];
    const ofKey = withKey(kept, task, key.digest);
    if (ofTask.length >= perTask || ofKey.length >= perKey || Date.now() - entry.usedAtMs > LIFE_MS)
      return false;
    if (ofKey.some(({ record }) => record.inputs.digest === inputs.digest)) return false;
    kept.set(task, [...ofTask, entry]);
    return true;
  });
}

/** The result's JSON if it is small enough for the index, or else the name and contents of a file for it. */
export function encodeResult(result: TaskResult): string | { name: string; data: Buffer } {
  const { files, ...rest } = result;
  const json = files.length <= MOST_FILES_IN_INDEX ? JSON.stringify(result) : undefined;
  if (json !== undefined && json.length <= LONGEST_RESULT_IN_INDEX) return json;
  const data = encodeRows([rest, ...files]);
  return { name: digestOf(data), data };
}

/** Gives nothing if the file is gone or too short. */
export function spanIn(file: string | undefined, { offset, size }: Location): Span | undefined {
  if (file === undefined) return undefined;
  return (unlessUnreadable(() => statOf(file))?.size ?? 0) >= offset + size
    ? { file, offset, size }
    : undefined;
}

function resultIn({ file, offset, size }: Span): TaskResult | undefined {
  const data = Buffer.alloc(size);
  unlessUnreadable(() => withFile(file, 'r', (descriptor) => fs.readSync(descriptor, data, 0, size, offset)));
  const [rest, ...files] = [...decodeRows(data)] as [Omit<TaskResult, 'files'>?, ...OutputFile[]];
  return rest && { ...rest, files };
}

export interface Packs {
  locate(location: Location): Promise<Span | undefined>;
  /** The location's pack is gone or damaged. */
  discard(location: Location): void;
}

export function bundleIn(packs: Packs, bundle: Location | undefined): Promise<Span | undefined> {
  return bundle ? packs.locate(bundle) : Promise.resolve({ file: '', offset: 0, size: 0 });
}

export function storedResultOf({ record, result, bundle }: IndexEntry, packs: Packs): StoredResult {
  async function read(): Promise<TaskResult | undefined> {
    if (typeof result === 'string') return JSON.parse(result) as TaskResult;
    const span = await packs.locate(result);
    const found = span && resultIn(span);
    if (!found) packs.discard(result);
    return found;
  }
  let reading: Promise<TaskResult | undefined> | undefined;
  return { record, result: () => (reading ??= read()), bundle: () => bundleIn(packs, bundle) };
}
