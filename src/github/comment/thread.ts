// Keeps one marked comment in a pull request's thread. GitHub has no upsert and no conditional write.
import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, type Api } from './api';

/** The hidden first line of our comment: which job it belongs to, and which run wrote it. */
interface Marker {
  readonly tag: string;
  readonly run: number;
  readonly attempt: number;
}

interface Comment {
  readonly id: number;
  readonly body?: string;
  readonly user: { readonly login: string; readonly type: string } | null;
}

type Marked = Comment & Marker;

/** Longer than the two requests in which another run reads the comment and writes it. */
const RECHECK_MS = 2000;
const MOST_WRITES = 4;
const MAX_LENGTH = 65_535;
const CUT_NOTE = '\n\n… (cut short: the job summary has the rest)';

/** Safe to repeat after any failure, since it starts from what the thread holds. */
export async function upsertComment(
  api: Api,
  where: { repository: string; pullRequest: number },
  marker: Marker,
  text: string,
): Promise<void> {
  const issues = `/repos/${where.repository}/issues`;
  const thread = `${issues}/${where.pullRequest}/comments`;
  const body = withMarker(marker, text);

  let ours = await findOurs(api, thread, marker.tag);
  if (ours.length === 0) {
    await api.call('POST', thread, { body });
    // Another run may have done the same at the same moment.
    ours = await findOurs(api, thread, marker.tag);
  }
  // Racing runs agree on this order, so they all keep the same one.
  const [kept, ...duplicates] = ours.sort((a, b) => compareRuns(b, a) || a.id - b.id);
  for (const { id } of duplicates)
    await api.call('DELETE', `${issues}/comments/${id}`).catch((error: unknown) => {
      if (!(error instanceof ApiError && error.status === 404)) throw error;
    });
  if (kept && kept.body !== body && compareRuns(kept, marker) <= 0)
    await update(api, `${issues}/comments/${kept.id}`, marker, body);
}

/**
 * An older run can read the comment just before we write, and write just after. It cannot tell that it did, so
 * the newer run looks again a moment later and repairs the comment.
 */
async function update(api: Api, route: string, marker: Marker, body: string): Promise<void> {
  for (let writes = 0; writes < MOST_WRITES; writes++) {
    if (writes > 0) await sleep(RECHECK_MS, undefined, { signal: api.signal });
    const latest = readMarker(await api.call<Comment>('GET', route));
    const order = latest ? compareRuns(latest, marker) : -1;
    if (order > 0 || (order === 0 && writes > 0)) return;
    await api.call('PATCH', route, { body });
  }
}

function withMarker({ tag, run, attempt }: Marker, text: string): string {
  const body = `<!-- dagrun ${tag} run ${run} attempt ${attempt} -->\n\n${text.trimEnd()}`;
  if (body.length <= MAX_LENGTH) return body;
  // At a line end, which splits no character and no escape.
  return body.slice(0, body.lastIndexOf('\n', MAX_LENGTH - CUT_NOTE.length)) + CUT_NOTE;
}

/** Only at the very start, so that a reply that quotes the comment is not taken for it. */
function readMarker(comment: Comment): Marked | undefined {
  const [, tag, run, attempt] =
    /^<!-- dagrun (\w+) run (\d+) attempt (\d+) -->/.exec(comment.body ?? '') ?? [];
  return tag === undefined ? undefined : { ...comment, tag, run: Number(run), attempt: Number(attempt) };
}

/** Run ids only grow, and a re-run keeps its id: re-running an old commit does not make it new. */
function compareRuns(a: Marker, b: Marker): number {
  return a.run - b.run || a.attempt - b.attempt;
}

async function findOurs(api: Api, thread: string, tag: string): Promise<Marked[]> {
  const marked = (await api.list<Comment>(thread))
    .map(readMarker)
    .filter((found): found is Marked => found?.tag === tag);
  if (marked.length === 0) return marked;
  const login = await ownLogin(api);
  return marked.filter(({ user }) => (login === undefined ? user?.type === 'Bot' : user?.login === login));
}

/** Undefined for the default token and an app's token: they write as a bot, and may not call `/user`. */
async function ownLogin(api: Api): Promise<string | undefined> {
  try {
    return (await api.call<{ login: string }>('GET', '/user')).login;
  } catch (error) {
    if (error instanceof ApiError && error.isDenial) return undefined;
    throw error;
  }
}
