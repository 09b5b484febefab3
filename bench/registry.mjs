// Serves generated tarballs on loopback. A catalog of version ranges cannot name tarballs by their paths.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { run, temporaryFolder, writeFiles } from './support.mjs';

/** Old enough for pnpm's `minimumReleaseAge`. */
const PUBLISHED = '2020-01-01T00:00:00.000Z';

/** Gives its `url`, and `publish`, which takes a package's files. */
export async function startRegistry() {
  const documents = new Map();
  const tarballs = new Map();
  const server = http.createServer((request, response) => {
    const name = request.url.slice(1);
    const body = tarballs.get(name) ?? JSON.stringify(documents.get(name));
    response.writeHead(body ? 200 : 404).end(body);
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const url = `http://127.0.0.1:${server.address().port}/`;

  async function publish(files) {
    const manifest = files['package.json'];
    const { name, version } = manifest;
    const cwd = temporaryFolder();
    writeFiles(path.join(cwd, 'package'), files);
    await run({ argv: ['tar', '-czf', 'package.tgz', 'package'], cwd });
    const bytes = fs.readFileSync(path.join(cwd, 'package.tgz'));
    const address = `${name}/-/${name}-${version}.tgz`;
    tarballs.set(address, bytes);

    const integrity = `sha512-${createHash('sha512').update(bytes).digest('base64')}`;
    const { versions, time } = documents.get(name) ?? {};
    documents.set(name, {
      name,
      'dist-tags': { latest: version },
      versions: { ...versions, [version]: { ...manifest, dist: { tarball: url + address, integrity } } },
      time: { ...time, [version]: PUBLISHED },
    });
  }
  return { url, publish };
}
