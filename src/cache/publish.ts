// Uploads a run's new results to the Actions cache: a few packs, then the index that leads to them.
import type { Remote } from '../github/cache/model';
import { spanHolds, type Span } from './disk';
import { bundleName, bundleSize, encode, textsOf, type Stored } from './entry';
import { mergeKeys, withoutSealedFields } from './explain';
import { knownPieces, uploadPieces } from './packs';
import { digestOf, type Part } from './part';
import {
  indexPrefix,
  shorten,
  type Index,
  type Neighbour,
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

/** An entry that lists more files than this goes into a pack, to keep the index small. */
const MOST_FILES_IN_INDEX = 100;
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

/** A result, and the names of the pieces that it needs in packs. */
interface Parcel {
  readonly result: Used;
  readonly bundle?: string;
  readonly stowed?: string;
}

function parcelOf(result: Used): Parcel {
  const { entry } = result;
  return {
    result,
    bundle: bundleSize(entry) > 0 ? bundleName(entry) : undefined,
    stowed: entry.files.length > MOST_FILES_IN_INDEX ? digestOf(encode(entry)) : undefined,
  };
}

function namesOf({ bundle, stowed }: Parcel): string[] {
  return [bundle, stowed].filter((name) => name !== undefined);
}

/** Gives the results whose pieces are all in the Actions cache afterwards. */
async function uploadResults(used: readonly Used[], publishing: Publishing): Promise<SharedResult[]> {
  const { shared, holdsSecret, keepBack } = publishing;
  const parcels = used.map(parcelOf);
  const pieces = knownPieces(shared, parcels.flatMap(namesOf));
  const bundles = new Map<string, Span>();
  const entries = new Map<string, Span>();

  const gather = async ({ result, bundle, stowed }: Parcel): Promise<void> => {
    if (bundle !== undefined && !pieces.has(bundle)) {
      const span = await result.bundle();
      if (!span) return;
      if (spanHolds(span, holdsSecret)) {
        keepBack(result.entry.task, 'its outputs hold a masked value');
        return;
      }
      bundles.set(bundle, span);
    }
    if (stowed !== undefined && !pieces.has(stowed)) entries.set(stowed, shared.write(result.entry));
  };
  await Promise.all(parcels.map(gather));
  // Apart, so that a plan can read entries without fetching any outputs.
  const uploaded = await Promise.all([bundles, entries].map((spans) => uploadPieces(shared, spans)));
  for (const piece of uploaded.flat()) pieces.set(piece.name, piece);

  return parcels
    .filter((parcel) => namesOf(parcel).every((name) => pieces.has(name)))
    .map(({ result: { key, entry }, bundle = '', stowed = '' }) => ({
      key: key.digest,
      task: entry.task,
      entry: stowed ? undefined : entry,
      stowed: pieces.get(stowed),
      bundle: pieces.get(bundle),
      usedAtMs: Date.now(),
    }));
}

/** Earlier results serve a revert, a re-run, and the tasks that this run left out. */
function withEarlier(results: readonly SharedResult[], earlier: readonly SharedResult[]): SharedResult[] {
  const kept = new Map<string, SharedResult>();
  const counts = new Map<string, number>();
  for (const result of [...results, ...earlier]) {
    const count = counts.get(result.task) ?? 0;
    if (kept.has(result.key) || count >= RESULTS_PER_TASK || Date.now() - result.usedAtMs > RESULT_LIFE_MS)
      continue;
    kept.set(result.key, result);
    counts.set(result.task, count + 1);
  }
  return [...kept.values()];
}

/** A leg is not told how many there are, so it suspects two beyond the last that it knows of. */
function unheardShards(remote: Remote, jobs: readonly Neighbour[], earlier: readonly string[]): string[] {
  const rounds = new Map(jobs.map(({ job, round }) => [job, round]));
  const last = remote.shardJobs.findLastIndex((job) => rounds.has(job));
  return [...new Set([...remote.shardJobs.slice(0, last + 3), ...earlier])]
    .filter((job) => rounds.get(job) !== remote.round)
    .slice(0, MOST_JOBS);
}

export async function publish(all: readonly Used[], publishing: Publishing): Promise<void> {
  const { shared, keepBack } = publishing;
  const { remote } = shared;
  const [earlier] = await shared.own;
  const used = all.filter((result) => {
    // Only the run that made a result knows which values were masked, and it may have kept this one back.
    if (!result.isNew && !shared.results.has(result.key.digest)) return false;
    const reason = objection(result, publishing);
    if (reason !== undefined) keepBack(result.entry.task, reason);
    return reason === undefined;
  });
  const news = new Set(used.filter(({ isNew }) => isNew).map(({ key }) => key.digest));
  if (news.size === 0) return;
  const uploaded = await uploadResults(used, publishing);
  if (!uploaded.some(({ key }) => news.has(key))) return;

  const [ref] = remote.refs;
  const key = indexPrefix(ref, remote.job) + remote.run;
  const results = withEarlier(uploaded, earlier?.results ?? []);
  const latest = withoutSealedFields(
    mergeKeys(earlier?.latest, new Map(used.map(({ entry, key }) => [entry.task, key]))),
  );
  // As late as can be, to hear of the jobs that ended while this one ran.
  const newest = await shared.fetchIndex(indexPrefix(ref));
  const own = {
    job: remote.job,
    round: remote.round,
    index: key,
    keys: results.map((result) => shorten(result.key)),
  };
  const known = [own, ...(newest?.jobs ?? []), ...(earlier?.jobs ?? [])];
  const jobs = known
    .filter(({ job }, at) => known.findIndex((other) => other.job === job) === at)
    .slice(0, MOST_JOBS);
  const unheard = unheardShards(remote, jobs, newest?.unheard ?? []);
  await remote.upload(key, shared.write({ results, jobs, unheard, latest } satisfies Index).file);
}
