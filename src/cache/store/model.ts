// What the cache stores, and the interface of a place that stores it.
import type { Values } from '../../execute/values';
import type { Span } from '../files/span';
import { digestOf, type KeyNode } from '../key/node';

export type FileType = 'file' | 'folder' | 'link';

export interface OutputFile {
  /** From the run's root. */
  readonly name: string;
  readonly type: FileType;
  readonly mode: number;
  /** Of a file; otherwise 0. */
  readonly size: number;
  /** A file's hash, or a link's target. */
  readonly content: string;
  /** The task certainly made it from nothing, so it may be deleted before the task runs again. */
  readonly disposable: boolean;
}

/** What a task left. The contents of its files lie end to end in a bundle. */
export interface TaskResult {
  /** Sorted by name. */
  readonly files: readonly OutputFile[];
  /** The names of what was there before the task, and gone after it. */
  readonly removed: readonly string[];
  readonly values: Values;
  readonly durationMs: number;
}

/** When a result may be used. A newer record replaces one with the same task, key and inputs. */
export interface CacheRecord {
  readonly task: string;
  /** The first key: what is known before the task runs. */
  readonly key: KeyNode;
  /** What else has to be as it was, such as the files that the task read. */
  readonly inputs: KeyNode;
  /** The keys of its on-demand ancestors with which `inputs` were seen to hold, newest first. */
  readonly installs: readonly KeyNode[];
  /** Present if the result holds the path of the run's root, and so is right for no other checkout. */
  readonly root?: string;
}

export interface StoredResult {
  readonly record: CacheRecord;
  /** Each gives nothing if the store has lost it. Asking again costs nothing. */
  result(): Promise<TaskResult | undefined>;
  bundle(): Promise<Span | undefined>;
}

/** A result that this run stored or restored. */
export interface UsedResult extends StoredResult {
  /** `stored`: the task ran. `updated`: a hit that added to the record's `installs`. */
  readonly use: 'stored' | 'updated' | 'restored';
  /** The store that a hit came from. */
  readonly source?: ResultStore;
  /** Whether the task has `values: true`. */
  readonly sharesValues: boolean;
}

export interface ResultStore {
  /** The task's results with this first key, newest first. Stop at the one that fits: later ones may cost a download. */
  find(task: string, key: string): AsyncIterable<StoredResult>;
  /** The task's latest records, whatever their keys. */
  recent(task: string): Promise<readonly CacheRecord[]>;
  /** A result from `find` turned out to be damaged, so its bundle is not to be relied on again. */
  reject(stored: StoredResult): void;
  /** Called once, at the end of a run that may write. */
  save(used: readonly UsedResult[]): Promise<void>;
}

export function bundleSize({ files }: Pick<TaskResult, 'files'>): number {
  return files.reduce((sum, { size }) => sum + size, 0);
}

/** Results with the same contents share a bundle. */
export function bundleName({ files }: Pick<TaskResult, 'files'>): string {
  return digestOf(files.map(({ size, content }) => (size > 0 ? content : '')).join(''));
}

/** All the text of a result that came from its task, apart from the bundle. */
export function textsOf({ files, removed, values }: Omit<TaskResult, 'durationMs'>): string[] {
  return [
    ...files.flatMap(({ name, type, content }) => (type === 'link' ? [name, content] : [name])),
    ...removed,
    ...Object.entries(values.outputs).flat(),
    ...Object.entries(values.env).flat(),
    ...values.path,
  ];
}
