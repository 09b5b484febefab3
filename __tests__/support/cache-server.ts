// The Actions cache service on loopback, in both protocols, with GitHub's rules for scopes and keys.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { listen, reply } from './loopback';
import { temporaryFolder } from './project';

const TWIRP = '/twirp/github.actions.results.api.v1.CacheService/';
const V1 = '/_apis/artifactcache/';
const TAKEN = 'Cache already exists.';

/** What a request does, in the words that `calls` and `fail` use. */
function stepOf(method, route) {
  if (route.startsWith('/blob/')) return method === 'PUT' ? 'upload' : 'download';
  if (route === `${V1}cache` || route === `${TWIRP}GetCacheEntryDownloadURL`) return 'lookup';
  if (route === `${V1}caches` || route === `${TWIRP}CreateCacheEntry`) return 'reserve';
  return method === 'PATCH' ? 'upload' : 'commit';
}

export class CacheServer {
  /** Oldest first: `{ key, version, ref, data, committed }`. `data` is the archive, and may be changed. */
  entries = [];
  /** Every request: `{ step, key }`. The steps are lookup, download, reserve, upload and commit. */
  calls = [];
  faults = [];
  runs = 0;

  /** It closes when the test file ends. */
  static async start(protocol: 'v1' | 'v2' = 'v2') {
    const server = new CacheServer();
    const { url, close } = await listen((...args) => server.handle(...args));
    return Object.assign(server, { protocol, url, close });
  }

  /**
   * The variables of a new run. `pullRequest` is a number, and `base` its base branch; otherwise it is a push
   * to `branch`. `deny` is `read` or `write`: the service refuses that, with no hint in the variables.
   */
  env({ branch = 'main', pullRequest, base = 'main', job = 'build', workflow = 'ci', event, deny } = {}) {
    const ref = pullRequest ? `refs/pull/${pullRequest}/merge` : `refs/heads/${branch}`;
    const reads = [ref, ...(pullRequest ? [`refs/heads/${base}`] : []), 'refs/heads/main'];
    const eventFile = path.join(temporaryFolder(), 'event.json');
    const payload = { repository: { default_branch: 'main' } };
    if (pullRequest) payload.pull_request = { number: pullRequest, base: { ref: base } };
    fs.writeFileSync(eventFile, JSON.stringify(payload));
    return {
      ACTIONS_RUNTIME_TOKEN: Buffer.from(JSON.stringify({ reads, deny })).toString('base64url'),
      ...(this.protocol === 'v2'
        ? { ACTIONS_CACHE_SERVICE_V2: 'True', ACTIONS_RESULTS_URL: `${this.url}/` }
        : { ACTIONS_CACHE_URL: `${this.url}/` }),
      GITHUB_BASE_REF: pullRequest ? base : '',
      GITHUB_EVENT_NAME: event ?? (pullRequest ? 'pull_request' : 'push'),
      GITHUB_EVENT_PATH: eventFile,
      GITHUB_JOB: job,
      GITHUB_REF: ref,
      GITHUB_REPOSITORY: 'octo/repo',
      GITHUB_RUN_ATTEMPT: '1',
      GITHUB_RUN_ID: String(1000 + ++this.runs),
      GITHUB_WORKFLOW: workflow,
      GITHUB_WORKFLOW_REF: `octo/repo/.github/workflows/${workflow}.yml@${ref}`,
    };
  }

  /**
   * Answers with a fault: an HTTP status, `hang`, `reset`, or `{ slowMs }`, which spreads a download over that
   * time. It applies to one `step` or to all, `times` times or until `heal`.
   */
  fail(fault, { step, times = Infinity } = {}) {
    this.faults.push({ fault, step, times });
  }

  heal() {
    this.faults = [];
  }

  /** How many requests took this step, for a key that holds `text`. */
  count(step, text = '') {
    return this.calls.filter((call) => call.step === step && call.key.includes(text)).length;
  }

  async handle(request, response, { url, body }) {
    const step = stepOf(request.method, url.pathname);
    const isJson = request.method === 'POST';
    const fields = isJson ? JSON.parse(body) : Object.fromEntries(url.searchParams);
    const numbered = this.entries[/\/(\d+)$/.exec(url.pathname)?.[1] - 1];
    const keys = fields.keys?.split(',') ?? [fields.key ?? numbered.key, ...(fields.restore_keys ?? [])];
    this.calls.push({ step, key: keys[0] });

    const planned = this.faults.find((one) => (one.step ?? step) === step && one.times-- > 0)?.fault;
    if (planned === 'hang') return;
    if (planned === 'reset') return request.socket.destroy();
    if (typeof planned === 'number')
      return refuse(response, planned, `Fault ${planned}`, planned === 429 ? { 'retry-after': '60' } : {});
    if (step === 'download') return sendSlowly(response, numbered.data, planned?.slowMs ?? 0);
    if (step === 'upload') return store(request, response, numbered, fields, body);

    const token = request.headers.authorization?.replace('Bearer ', '');
    if (!token) return refuse(response, 401, 'No token');
    const rights = JSON.parse(Buffer.from(token, 'base64url'));
    this[step](response, { ...fields, ...rights, keys, numbered, v2: url.pathname.startsWith(TWIRP) });
  }

  lookup(response, { keys, version, reads, deny, v2 }) {
    if (deny === 'read') return refuse(response, 403, 'cache read denied: not for this token');
    const [found] = reads.flatMap((ref) => {
      const visible = this.entries.filter((e) => e.committed && e.ref === ref && e.version === version);
      return keys.flatMap(
        (key) => visible.find((e) => e.key === key) ?? visible.findLast((e) => e.key.startsWith(key)) ?? [],
      );
    });
    if (!found) return v2 ? reply(response, 200, { ok: false }) : reply(response, 204);
    const address = this.addressOf(found);
    if (v2) reply(response, 200, { ok: true, signed_download_url: address, matched_key: found.key });
    else reply(response, 200, { cacheKey: found.key, archiveLocation: address });
  }

  reserve(response, { key, version, reads: [ref], deny, v2 }) {
    const message = 'cache write denied: the token is read-only';
    if (deny === 'write')
      return v2 ? reply(response, 200, { ok: false, message }) : refuse(response, 403, message);
    if (key.length > 512 || key.includes(',')) return refuse(response, 400, 'Bad key');
    if (this.entryOf(key, version, ref)) return refuse(response, 409, TAKEN);
    const entry = { key, version, ref, data: Buffer.alloc(0), parts: new Map(), committed: false };
    const cacheId = this.entries.push(entry);
    reply(response, 200, v2 ? { ok: true, signed_upload_url: this.addressOf(entry) } : { cacheId });
  }

  commit(response, { key, version, reads: [ref], numbered, size, size_bytes, v2 }) {
    const entry = numbered ?? this.entryOf(key, version, ref);
    if (entry.data.length !== Number(size ?? size_bytes)) return refuse(response, 400, 'Wrong size');
    entry.committed = true;
    if (v2) reply(response, 200, { ok: true, entry_id: String(this.entries.indexOf(entry) + 1) });
    else reply(response, 204);
  }

  entryOf(key, version, ref) {
    return this.entries.find((entry) => entry.key === key && entry.version === version && entry.ref === ref);
  }

  addressOf(entry) {
    return `${this.url}/blob/cache/${this.entries.indexOf(entry) + 1}?sig=signed-secret`;
  }
}

/** v1 has the text in `message`, and v2 in `msg`. */
function refuse(response, status, message, headers) {
  reply(response, status, { message, msg: message }, headers);
}

/** A v1 chunk, or an Azure blob, block or list of blocks. */
function store(request, response, entry, { comp, blockid }, body) {
  if (entry.committed) return refuse(response, 409, TAKEN);
  const joined = (names) => Buffer.concat(names.map((name) => entry.parts.get(name)));
  if (request.method === 'PATCH') {
    entry.parts.set(Number(/\d+/.exec(request.headers['content-range'])[0]), body);
    entry.data = joined([...entry.parts.keys()].sort((a, b) => a - b));
  } else if (comp === 'block') entry.parts.set(blockid, body);
  else if (comp === 'blocklist')
    entry.data = joined([...`${body}`.matchAll(/<Latest>(.*?)</g)].map((m) => m[1]));
  else entry.data = body;
  reply(response, request.method === 'PATCH' ? 204 : 201);
}

async function sendSlowly(response, data, ms) {
  const pieces = Math.ceil(ms / 250) || 1;
  const size = Math.ceil(data.length / pieces);
  response.writeHead(200, { 'content-length': data.length });
  for (let start = 0; start < data.length && !response.destroyed; start += size) {
    if (ms) await sleep(ms / pieces);
    response.write(data.subarray(start, start + size));
  }
  response.end();
}
