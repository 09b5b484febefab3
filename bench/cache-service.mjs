// An Actions cache on loopback (protocol v1), and the two steps of actions/cache, for the peers.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { DOWNLOADS, ROOT, writeFiles } from './support.mjs';

const STEP = path.join(DOWNLOADS, 'cache-step');

/** Bundled as actions/cache is, since loading the library from node_modules would slow the peer down. */
export function bundleCacheStep() {
  if (fs.existsSync(path.join(STEP, 'dist/index.mjs'))) return;
  const library = path.join(ROOT, 'node_modules/@actions/cache/lib/cache.js');
  const source = `import { restoreCache, saveCache } from ${JSON.stringify(library)};
    const [step, folder, key] = process.argv.slice(2);
    await (step === 'save' ? saveCache([folder], 'peer-' + key) : restoreCache([folder], 'peer-' + key, ['peer-']));`;
  writeFiles(STEP, { 'step.mjs': source });
  execFileSync(path.join(ROOT, 'node_modules/.bin/ncc'), ['build', '--quiet', 'step.mjs'], { cwd: STEP });
}

/** @param step `restore` or `save` */
export function cacheStep(step, folder, key, { cwd, env }) {
  return { argv: [process.execPath, path.join(STEP, 'dist/index.mjs'), step, folder, key], cwd, env };
}

/** `entries` is oldest first, and may be replaced. */
export async function startCacheService() {
  const service = { entries: [] };
  const server = http.createServer(async (request, response) => {
    const url = new URL(request.url, service.url);
    const body = await buffer(request);
    const entry = service.entries[/\d+$/.exec(url.pathname)?.[0] - 1];
    const reply = (value) => response.writeHead(value ? 200 : 204).end(JSON.stringify(value));

    if (request.method === 'GET' && entry) {
      const data = Buffer.concat(Object.values(entry.chunks));
      response.writeHead(200, { 'content-length': data.length }).end(data);
    } else if (request.method === 'GET') {
      const keys = url.searchParams.get('keys').split(',');
      const at = service.entries.findLastIndex(
        ({ key, done }) => done && keys.some((start) => key.startsWith(start)),
      );
      reply(
        at < 0
          ? undefined
          : { cacheKey: service.entries[at].key, archiveLocation: `${service.url}${at + 1}` },
      );
    } else if (entry) {
      if (request.method === 'PATCH') entry.chunks[/\d+/.exec(request.headers['content-range'])[0]] = body;
      else entry.done = true;
      reply();
    } else reply({ cacheId: service.entries.push({ key: JSON.parse(body).key, chunks: {} }) });
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return Object.assign(service, { url: `http://127.0.0.1:${server.address().port}/` });
}
