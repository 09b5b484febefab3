// The part of GitHub's REST API that a comment needs.
import { once } from 'node:events';
import http, { type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text as readText } from 'node:stream/consumers';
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
  /** It goes through the runner's proxy, if there is one. `fetch` cannot use it. */
  private readonly agent: http.Agent;

  constructor(
    private readonly base: string,
    private readonly token: string,
    readonly signal: AbortSignal,
  ) {
    this.agent = new HttpClient().getAgent(base);
  }

  async call<T>(method: string, route: string, body?: object): Promise<T> {
    return (await this.send(method, route, body)).data as T;
  }

  async list<T>(route: string): Promise<T[]> {
    const items: T[] = [];
    for (let page = 1; page <= MAX_PAGES; page++) {
      const { data, headers } = await this.send('GET', `${route}?per_page=100&page=${page}`);
      items.push(...(data as T[]));
      if (!headers.link?.includes('rel="next"')) break;
    }
    return items;
  }

  private async send(
    method: string,
    route: string,
    body?: object,
  ): Promise<{ data: unknown; headers: IncomingHttpHeaders }> {
    const timeout = new AbortController();
    setTimeout(() => timeout.abort(new Error('GitHub did not answer')), REQUEST_TIMEOUT_MS).unref();
    const signal = AbortSignal.any([this.signal, timeout.signal]);
    const url = new URL(this.base.replace(/\/$/, '') + route);
    const request = (url.protocol === 'https:' ? https : http).request(url, {
      method,
      headers: {
        accept: 'application/vnd.github+json',
        authorization: `Bearer ${this.token}`,
        'content-type': 'application/json',
        'user-agent': 'dagrun',
      },
      agent: this.agent,
      signal,
    });
    // A failure after the response has begun comes again when its text is read.
    request.on('error', () => undefined).end(body && JSON.stringify(body));
    const [response] = (await once(request, 'response', { signal })) as [IncomingMessage];
    const { statusCode: status = 0, headers } = response;
    const text = await readText(response);
    if (status >= 200 && status < 300) return { data: text && JSON.parse(text), headers };
    const detail = /"message":\s*"([^"\\]{1,200})/.exec(text)?.[1] ?? '';
    throw new ApiError(status, detail, limitOf(status, headers, detail));
  }
}

function limitOf(status: number, headers: IncomingHttpHeaders, detail: string): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  const retryAfter = parseInt(headers['retry-after'] ?? '');
  const reset = parseInt(String(headers['x-ratelimit-reset']));
  if (retryAfter >= 0) return retryAfter * 1000;
  if (headers['x-ratelimit-remaining'] === '0' && reset > 0) return Math.max(0, reset * 1000 - Date.now());
  return status === 429 || /rate limit/i.test(detail) ? DEFAULT_LIMIT_MS : undefined;
}
