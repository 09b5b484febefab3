// A ref's directory lists the indexes of all its jobs, since the Actions cache cannot list its keys.
//
// Each change is uploaded under the next serial number. A key goes to its first writer, so of two jobs that end
// together one finds the number taken, reads what the other wrote, and tries the number after it.
import { setTimeout as sleep } from 'node:timers/promises';
import { digestOf } from '../key/node';
import { LIFE_MS } from './entries';
import { verified, withChecksum } from './format';
import type { CacheRecord } from './model';
import { PREFIX, type Transfers } from './transfers';

const MOST_LISTINGS = 128;
const MOST_ATTEMPTS = 10;
const FIRST_WAIT_MS = 200;
const LONGEST_WAIT_MS = 3000;
const HOUR_MS = 3_600_000;

export interface Listing {
  /** The index's key. */
  readonly index: string;
  /** The key of the index whose records it took over. */
  readonly replaces?: string;
  readonly atMs: number;
  /** By `keyTag`, the `recordTag` of each record. */
  readonly records: Readonly<Record<string, readonly string[]>>;
}

interface Directory {
  readonly serial: number;
  /** Newest first. */
  readonly listings: readonly Listing[];
  /** Earlier numbers that were taken, but could not be read yet. */
  readonly unread: readonly number[];
}

export function keyTag(task: string, key: string): string {
  return digestOf(`${key} ${task}`).slice(0, 10);
}

/** Tells apart the records with one `keyTag`. */
export function recordTag({ inputs, installs, root }: CacheRecord): string {
  return digestOf([inputs.digest, root, ...installs.map(({ digest }) => digest)].join()).slice(0, 6);
}

/** Without a number, the prefix of them all. */
function keyOf(ref: string, serial?: number): string {
  return `${PREFIX}-directory-${ref}-${serial === undefined ? '' : `${serial}-`}`;
}

async function read(transfers: Transfers, ref: string, serial?: number): Promise<Directory | undefined> {
  const json = verified((await transfers.downloadText(keyOf(ref, serial)))?.text);
  return json === undefined ? undefined : (JSON.parse(json) as Directory);
}

function merge(listings: readonly Listing[]): Listing[] {
  const current = new Map(listings.map((listing) => [listing.index, listing]));
  for (const { replaces = '' } of listings) current.delete(replaces);
  return [...current.values()]
    .filter(({ atMs }) => Date.now() - atMs < LIFE_MS)
    .sort((a, b) => b.atMs - a.atMs)
    .slice(0, MOST_LISTINGS);
}

/** The newest directory, with the listings that it could not read. */
export async function readDirectory(
  transfers: Transfers,
  ref: string,
): Promise<Omit<Directory, 'unread'> | undefined> {
  const newest = await read(transfers, ref);
  if (!newest) return undefined;
  const late = await Promise.all(newest.unread.map((serial) => read(transfers, ref, serial)));
  return {
    serial: newest.serial,
    listings: merge([newest, ...late].flatMap((each) => each?.listings ?? [])),
  };
}

/** If this fails, the next run of the same job still finds the index. */
export async function addListing(transfers: Transfers, own: Listing): Promise<void> {
  const { remote, signal } = transfers;
  const [ref] = remote.refs;
  const newest = await readDirectory(transfers, ref);
  // Starting from the time avoids the numbers of a directory that was lost. Jobs that can read must start alike.
  let serial = newest?.serial ?? Date.now() - (remote.readable ? Date.now() % HOUR_MS : 0);
  let listings = merge([own, ...(newest?.listings ?? [])]);
  const unread: number[] = [];
  for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
    const directory: Directory = { serial: ++serial, listings, unread };
    const taken = await transfers.upload(keyOf(ref, serial), withChecksum(JSON.stringify(directory)));
    if (!taken || !remote.readable) return;
    // If our upload was slow, another job may have gone on to the next number without it.
    const [winner, next] = await Promise.all([serial, serial + 1].map((each) => read(transfers, ref, each)));
    if ((next ?? winner)?.listings.some(({ index }) => index === own.index)) return;

    await sleep(Math.random() * Math.min(FIRST_WAIT_MS * 2 ** attempt, LONGEST_WAIT_MS), null, { signal });
    const latest = await readDirectory(transfers, ref);
    if (!winner && (latest?.serial ?? 0) < serial) unread.push(serial);
    listings = merge([...listings, ...[winner, next, latest].flatMap((each) => each?.listings ?? [])]);
    serial = Math.max(serial, next?.serial ?? 0, latest?.serial ?? 0);
  }
}
