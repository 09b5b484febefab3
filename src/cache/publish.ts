// Uploads a run's new results to the Actions cache: a few packs, then the index that leads to them.
import fs from 'node:fs';
import { copySpan, spanHolds, withFile, type Span } from './disk';
import { bundleName, bundleSize, encode, textsOf, type Stored } from './entry';
import { mergeKeys, withoutSealedFields } from './explain';
import { digestOf, type Part } from './part';
import {
  indexPrefix,
  PREFIX,
  shorten,
  type Index,
  type Place,
  type SharedIndex,
  type SharedResult,
} from './shared-index';

/** A result that this run stored or restored. */
export interface Used extends Stored {
  readonly key: Part;
  readonly isNew: boolean;
  /** Whether the task has `values: true`. */
  readonly sharesValues: boolean;
}

export interface Publishing {
  readonly shared: SharedIndex;
  readonly holdsSecret: (text: string) => boolean;
  readonly keepBack: (task: string, reason: string) => void;
}

const MIB = 2 ** 20;
const PACK_BYTES = 32 * MIB;
/** Packs grow beyond their usual size to stay near this number. A repository gets 200 uploads a minute. */
const MOST_PACKS = 12;
/** Each run with a change adds a pack. Once a run needs this many that give it little, it joins them. */
const MOST_SMALL_PACKS = 6;
const SMALL_BYTES = 4 * MIB;
const RESULTS_PER_TASK = 4;
const RESULT_LIFE_MS = 30 * 24 * 3_600_000;
const MOST_JOBS = 64;

function objection({ entry, key, sharesValues }: Used, { holdsSecret }: Publishing): string | undefined {
  const { outputs, env } = entry.values;
  if (key.guessable) return 'its key holds a masked value that could be found by guessing';
  if (textsOf(entry).some(holdsSecret)) return 'its result holds a masked value';
  if (sharesValues || Object.keys({ ...outputs, ...env }).length === 0) return undefined;
  return 'it writes GITHUB_OUTPUT or GITHUB_ENV. If anyone may read those values, set "cache: {values: true}"';
}

/** Where bundles are already, leaving out the packs that should be joined. */
function knownPlaces(used: readonly Used[], shared: SharedIndex): Map<string, Place> {
  const places = new Map<string, Place>();
  for (const { entry, place } of shared.results.values()) {
    if (place && !shared.lost.has(place.pack) && !places.has(bundleName(entry)))
      places.set(bundleName(entry), place);
  }
  const bytes = new Map<string, number>();
  for (const { entry } of used) {
    const pack = places.get(bundleName(entry))?.pack;
    if (pack !== undefined) bytes.set(pack, (bytes.get(pack) ?? 0) + bundleSize(entry));
  }
  const small = new Set([...bytes].filter(([, size]) => size < SMALL_BYTES).map(([pack]) => pack));
  return small.size > MOST_SMALL_PACKS
    ? new Map([...places].filter(([, { pack }]) => !small.has(pack)))
    : places;
}

type Bundle = readonly [name: string, span: Span];

/** A large bundle gets a pack to itself, so that it is not fetched for the sake of a small one. */
function intoPacks(bundles: readonly Bundle[]): Bundle[][] {
  const total = bundles.reduce((sum, [, { size }]) => sum + size, 0);
  const limit = Math.max(PACK_BYTES, total / MOST_PACKS);
  const packs: Bundle[][] = [];
  let room = 0;
  for (const bundle of bundles.toSorted((a, b) => a[1].size - b[1].size)) {
    if (bundle[1].size > room) {
      packs.push([]);
      room = limit;
    }
    packs.at(-1)?.push(bundle);
    room -= bundle[1].size;
  }
  return packs;
}

async function uploadPack(
  bundles: readonly Bundle[],
  shared: SharedIndex,
  places: Map<string, Place>,
): Promise<void> {
  // An upload that is cut off locks its key for a day, so the contents alone would not do as one.
  const pack = `${PREFIX}-pack-${digestOf(bundles.map(([name]) => name).join())}-${shared.remote.run}`;
  const file = shared.newFile();
  withFile(file, 'wx', (descriptor) => bundles.forEach(([, span]) => copySpan(span, descriptor)));
  const uploaded = await shared.remote.upload(pack, file);
  fs.rmSync(file, { force: true });
  let offset = 0;
  for (const [name, { size }] of uploaded ? bundles : []) {
    places.set(name, { pack, offset });
    offset += size;
  }
}

/** Gives the results whose bundles are in the Actions cache afterwards. */
async function uploadBundles(used: readonly Used[], publishing: Publishing): Promise<SharedResult[]> {
  const { shared, holdsSecret, keepBack } = publishing;
  const places = knownPlaces(used, shared);
  const missing = used.filter(({ entry }) => bundleSize(entry) > 0 && !places.has(bundleName(entry)));
  const spans = await Promise.all(missing.map((result) => result.bundle()));
  const bundles = new Map<string, Span>();
  missing.forEach(({ entry }, at) => {
    const span = spans[at];
    if (span && spanHolds(span, holdsSecret)) keepBack(entry.task, 'its outputs hold a masked value');
    else if (span) bundles.set(bundleName(entry), span);
  });
  await Promise.all(intoPacks([...bundles]).map((pack) => uploadPack(pack, shared, places)));

  const usedAtMs = Date.now();
  return used
    .map(({ key, entry }) => ({ key: key.digest, entry, place: places.get(bundleName(entry)), usedAtMs }))
    .filter(({ entry, place }) => place !== undefined || bundleSize(entry) === 0);
}

/** Earlier results serve a revert, a re-run, and the tasks that this run left out. */
function withEarlier(results: readonly SharedResult[], earlier: readonly SharedResult[]): SharedResult[] {
  const kept = new Map<string, SharedResult>();
  const counts = new Map<string, number>();
  for (const result of [...results, ...earlier]) {
    const count = counts.get(result.entry.task) ?? 0;
    if (kept.has(result.key) || count >= RESULTS_PER_TASK || Date.now() - result.usedAtMs > RESULT_LIFE_MS)
      continue;
    kept.set(result.key, result);
    counts.set(result.entry.task, count + 1);
  }
  return [...kept.values()];
}

export async function publish(all: readonly Used[], publishing: Publishing): Promise<void> {
  const { shared, keepBack } = publishing;
  const { remote } = shared;
  const used = all.filter((result) => {
    const reason = objection(result, publishing);
    if (reason !== undefined) keepBack(result.entry.task, reason);
    return reason === undefined;
  });
  const [earlier] = await shared.own;
  const news = new Set(
    used.filter(({ key, isNew }) => isNew || !shared.results.has(key.digest)).map(({ key }) => key.digest),
  );
  if (news.size === 0) return;
  const uploaded = await uploadBundles(used, publishing);
  if (!uploaded.some(({ key }) => news.has(key))) return;

  const [ref] = remote.refs;
  const key = indexPrefix(ref, remote.job) + remote.run;
  const results = withEarlier(uploaded, earlier?.results ?? []);
  const latest = withoutSealedFields(
    mergeKeys(earlier?.latest, new Map(used.map(({ entry, key }) => [entry.task, key]))),
  );
  // As late as can be, to hear of the jobs that ended while this one ran.
  const newest = await shared.fetchIndex(indexPrefix(ref));
  const own = { job: remote.job, index: key, keys: results.map((result) => shorten(result.key)) };
  const known = [own, ...(newest?.jobs ?? []), ...(earlier?.jobs ?? [])];
  const jobs = known
    .filter(({ job }, at) => known.findIndex((other) => other.job === job) === at)
    .slice(0, MOST_JOBS);
  const file = shared.newFile();
  fs.writeFileSync(file, encode({ results, jobs, latest } satisfies Index));
  await remote.upload(key, file);
}
