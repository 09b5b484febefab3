// The part of GitHub's REST API that a comment needs, on loopback. The repository is octo/repo.
import fs from 'node:fs';
import path from 'node:path';
import { listen, reply } from './loopback';
import { temporaryFolder } from './project';

export const BOT = { login: 'github-actions[bot]', type: 'Bot' };
export const PERSON = { login: 'octocat', type: 'User' };

/** The tokens that it knows. */
const USERS = { 'job-token': BOT, 'fork-token': BOT, 'personal-token': PERSON };
const DENIED = { message: 'Resource not accessible by integration' };

export class GitHubServer {
  /** Oldest first: `{ id, issue, body, user }`. */
  comments = [];
  /** What any commit is part of. */
  pulls = [];
  /** As `GET /route`, without the query. */
  requests = [];
  hooks = [];
  lastId = 0;

  /** It closes when the test file ends. Its base has a path, as on GitHub Enterprise Server. */
  static async start() {
    const github = new GitHubServer();
    const { url } = await listen((...args) => github.handle(...args));
    return Object.assign(github, { url: `${url}/api/v3`, linkBase: url });
  }

  /** The variables of a run. */
  env({ run = 100, attempt = 1, event = { pull_request: { number: 7 } }, ...more } = {}) {
    const eventFile = path.join(temporaryFolder(), 'event.json');
    fs.writeFileSync(eventFile, JSON.stringify({ repository: { id: 1, default_branch: 'main' }, ...event }));
    return {
      GITHUB_API_URL: this.url,
      GITHUB_EVENT_PATH: eventFile,
      GITHUB_JOB: 'build',
      GITHUB_REF: 'refs/heads/topic',
      GITHUB_REPOSITORY: 'octo/repo',
      GITHUB_RUN_ATTEMPT: String(attempt),
      GITHUB_RUN_ID: String(run),
      GITHUB_SERVER_URL: 'https://github.com',
      GITHUB_SHA: 'abc123',
      GITHUB_WORKFLOW_REF: 'octo/repo/.github/workflows/ci.yml@refs/heads/topic',
      ...more,
    };
  }

  add(body, user = PERSON, issue = 7) {
    this.comments.push({ id: ++this.lastId, issue, body, user });
    return this.comments.at(-1);
  }

  /** Runs `hook` ahead of the next requests that match. If it gives `[status, value, headers]`, that is the answer. */
  before(pattern, hook, times = 1) {
    this.hooks.push({ pattern, hook, times });
  }

  async handle(request, response, { url, body }) {
    const line = `${request.method} ${url.pathname.replace('/api/v3', '')}`;
    this.requests.push(line);
    const fields = JSON.parse(body.toString() || '{}');
    const hooked = await this.hooks.find((one) => one.pattern.test(line) && one.times-- > 0)?.hook(fields);
    const token = request.headers.authorization?.replace('Bearer ', '');
    reply(response, ...(Array.isArray(hooked) ? hooked : this.answer(line, url, token, fields)));
  }

  answer(line, url, token, { body }) {
    const user = USERS[token];
    if (!user) return [401, { message: 'Bad credentials' }];
    if (line === 'GET /user') return user === BOT ? [403, DENIED] : [200, user];
    if (token === 'fork-token' && !line.startsWith('GET')) return [403, DENIED];
    if (body?.length > 65_536) return [422, { message: 'Validation Failed' }];

    const number = Number(/\/(\d+)/.exec(line)?.[1]);
    const route = line.replace('/repos/octo/repo', '').replace(/\/\d+/, '/N');
    if (/^GET \/commits\/\w+\/pulls$/.test(route)) return this.page(url, this.pulls);
    if (route === 'POST /issues/N/comments') return [201, this.add(body, user, number)];
    if (route === 'GET /issues/N/comments')
      return this.page(
        url,
        this.comments.filter(({ issue }) => issue === number),
      );

    const comment = this.comments.find(({ id }) => id === number);
    if (!comment || !route.endsWith(' /issues/comments/N')) return [404, { message: 'Not Found' }];
    if (route.startsWith('PATCH')) comment.body = body;
    if (!route.startsWith('DELETE')) return [200, comment];
    this.comments.splice(this.comments.indexOf(comment), 1);
    return [204];
  }

  page(url, items) {
    const size = Math.min(100, Number(url.searchParams.get('per_page') ?? 30));
    const page = Number(url.searchParams.get('page') ?? 1);
    const link = (to, rel) => `<${this.linkBase}${url.pathname}?per_page=${size}&page=${to}>; rel="${rel}"`;
    const links = [page > 1 && link(page - 1, 'prev'), page * size < items.length && link(page + 1, 'next')];
    return [200, items.slice((page - 1) * size, page * size), { link: links.filter(Boolean).join(', ') }];
  }
}
