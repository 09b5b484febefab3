// Keeps one marked comment in a pull request's thread. GitHub has no upsert and no conditional write.
import { ApiError, type Api } from './api';

/** Which comment, and the run that wrote it. */
export interface Mark {
  readonly tag: string;
  readonly run: number;
  readonly attempt: number;
}

interface Comment {
  readonly id: number;
  readonly body?: string;
  readonly user: { readonly login: string; readonly type: string } | null;
}

type Marked = Comment & Mark;

const MAX_LENGTH = 65_535;
const CUT_NOTE = '\n\n… (cut short: the job summary has the rest)';

/** Safe to repeat after any failure, since it starts from what the thread holds. */
export async function keepComment(
  api: Api,
  where: { repository: string; pullRequest: number },
  mark: Mark,
  text: string,
): Promise<void> {
  const issues = `/repos/${where.repository}/issues`;
  const thread = `${issues}/${where.pullRequest}/comments`;
  const body = withMarker(mark, text);

  let ours = await findOurs(api, thread, mark.tag);
  if (ours.length === 0) {
    await api.call('POST', thread, { body });
    // Another run may have done the same at the same moment.
    ours = await findOurs(api, thread, mark.tag);
  }
  // Racing runs agree on this order, so they all keep the same one.
  const [kept, ...duplicates] = ours.sort((a, b) => compareRuns(b, a) || a.id - b.id);
  if (kept && kept.body !== body && compareRuns(kept, mark) <= 0) {
    // Paging takes a while, in which a newer run may have written.
    const route = `${issues}/comments/${kept.id}`;
    const latest = markOf(await api.call<Comment>('GET', route));
    if (!latest || compareRuns(latest, mark) <= 0) await api.call('PATCH', route, { body });
  }
  for (const { id } of duplicates)
    await api.call('DELETE', `${issues}/comments/${id}`).catch((error: unknown) => {
      if (!(error instanceof ApiError && error.status === 404)) throw error;
    });
}

function withMarker({ tag, run, attempt }: Mark, text: string): string {
  const body = `<!-- dagrun ${tag} run ${run} attempt ${attempt} -->\n\n${text.trimEnd()}`;
  if (body.length <= MAX_LENGTH) return body;
  // At a line end, which splits no character and no escape.
  return body.slice(0, body.lastIndexOf('\n', MAX_LENGTH - CUT_NOTE.length)) + CUT_NOTE;
}

/** Only at the very start, so that a reply that quotes the comment is not taken for it. */
function markOf(comment: Comment): Marked | undefined {
  const [, tag, run, attempt] =
    /^<!-- dagrun (\w+) run (\d+) attempt (\d+) -->/.exec(comment.body ?? '') ?? [];
  return tag === undefined ? undefined : { ...comment, tag, run: Number(run), attempt: Number(attempt) };
}

/** Run ids only grow, and a re-run keeps its id: re-running an old commit does not make it new. */
function compareRuns(a: Mark, b: Mark): number {
  return a.run - b.run || a.attempt - b.attempt;
}

async function findOurs(api: Api, thread: string, tag: string): Promise<Marked[]> {
  const marked = (await api.list<Comment>(thread))
    .map(markOf)
    .filter((found): found is Marked => found?.tag === tag);
  if (marked.length === 0) return marked;
  const login = await ownLogin(api);
  return marked.filter(({ user }) => (login === undefined ? user?.type === 'Bot' : user?.login === login));
}

/** Undefined for the default token and an app's: they write as a bot, and may not ask which. */
async function ownLogin(api: Api): Promise<string | undefined> {
  try {
    return (await api.call<{ login: string }>('GET', '/user')).login;
  } catch (error) {
    if (error instanceof ApiError && error.isDenial) return undefined;
    throw error;
  }
}
