// The part of GitHub's REST API that a comment needs.
import { HttpClient } from '@actions/http-client';

const REQUEST_TIMEOUT_MS = 10_000;
/** What GitHub asks for when a limit comes without a time. */
const DEFAULT_LIMIT_MS = 60_000;
/** A bound on a server that never stops paging. GitHub closes a thread at 2,500 comments. */
const MAX_PAGES = 100;

export class ApiError extends Error {
  constructor(
    readonly status: number,
    detail: string,
    /** Set if this is a rate limit: how long it lasts. */
    readonly limitedMs?: number,
  ) {
    super(`GitHub answered ${status}${detail && ` (${detail})`}`);
  }

  get isDenial(): boolean {
    return this.status === 403 && this.limitedMs === undefined;
  }
}

/** Every address is built from `base`, and no redirect is followed, so the token goes nowhere else. */
export class Api {
  private readonly proxy: unknown;

  constructor(
    private readonly base: string,
    private readonly token: string,
    readonly signal: AbortSignal,
  ) {
    this.proxy = new HttpClient().getAgentDispatcher(base);
  }

  async call<T>(method: string, route: string, body?: object): Promise<T> {
    return (await this.send(method, route, body)).data as T;
  }

  async list<T>(route: string): Promise<T[]> {
    const items: T[] = [];
    for (let page = 1; page <= MAX_PAGES; page++) {
      const { data, headers } = await this.send('GET', `${route}?per_page=100&page=${page}`);
      items.push(...(data as T[]));
      if (!headers.get('link')?.includes('rel="next"')) break;
    }
    return items;
  }

  private async send(
    method: string,
    route: string,
    body?: object,
  ): Promise<{ data: unknown; headers: Headers }> {
    const timeout = new AbortController();
    setTimeout(() => timeout.abort(new Error('GitHub did not answer')), REQUEST_TIMEOUT_MS).unref();
    const response = await fetch(this.base.replace(/\/$/, '') + route, {
      method,
      headers: {
        accept: 'application/vnd.github+json',
        authorization: `Bearer ${this.token}`,
        'content-type': 'application/json',
        'user-agent': 'dagrun',
      },
      body: body && JSON.stringify(body),
      redirect: 'manual',
      signal: AbortSignal.any([this.signal, timeout.signal]),
      dispatcher: this.proxy as RequestInit['dispatcher'],
    });
    const { status, headers } = response;
    const text = await response.text();
    if (response.ok) return { data: text && JSON.parse(text), headers };
    const detail = /"message":\s*"([^"\\]{1,200})/.exec(text)?.[1] ?? '';
    throw new ApiError(status, detail, limitOf(response, detail));
  }
}

function limitOf({ status, headers }: Response, detail: string): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  const retryAfter = parseInt(headers.get('retry-after') ?? '');
  const reset = parseInt(headers.get('x-ratelimit-reset') ?? '');
  if (retryAfter >= 0) return retryAfter * 1000;
  if (headers.get('x-ratelimit-remaining') === '0' && reset > 0)
    return Math.max(0, reset * 1000 - Date.now());
  return status === 429 || /rate limit/i.test(detail) ? DEFAULT_LIMIT_MS : undefined;
}
