// When a service counts as ready. Each test's own server stands in for the service's.
import { once } from 'node:events';
import http from 'node:http';
import { rig } from './support';

const servers = [];
afterEach(() => servers.splice(0).forEach((server) => server.close().closeAllConnections()));

/** The server refuses its first request, which checks that nothing else answers there. */
async function urlProbe(handle) {
  let requests = 0;
  const server = http.createServer((request, response) =>
    requests++ === 0 ? request.socket.destroy() : handle(request, response),
  );
  servers.push(server.listen(0, '127.0.0.1'));
  await once(server, 'listening');
  return { kind: 'url', url: `http://127.0.0.1:${server.address().port}/` };
}

test.each(['text/html', '*/*'])('a server that answers only requests for %s is ready', async (type) => {
  const probe = await urlProbe(({ headers }, response) =>
    response.writeHead(headers.accept?.includes(type) ? 200 : 404).end(),
  );
  expect(await rig().serve('sleep 600', probe)).toBe('ready');
});

test('a slow answer still counts after another request has been sent', async () => {
  let first;
  const probe = await urlProbe((_, response) => (first ? first.end() : (first = response)));
  expect(await rig().serve('sleep 600', probe)).toBe('ready');
});

test.each([
  ['status 404', (_, response) => response.writeHead(404).end()],
  ['no answer yet', () => {}],
])('a timeout says that the last try got %s', async (got, handle) => {
  const probe = await urlProbe(handle);
  expect(await rig().serve('sleep 600', probe, 1000)).toBe(
    `not ready after 1s: still waiting for ${probe.url} (last try: ${got})`,
  );
});

test('or a refused connection, or an exit code', async () => {
  const { port } = new URL((await urlProbe()).url);
  await once(servers.pop().close(), 'close');
  expect(
    await Promise.all([
      rig().serve('sleep 600', { kind: 'port', port: Number(port) }, 1000),
      rig().serve('sleep 600', { kind: 'run', script: 'exit 7' }, 1000),
    ]),
  ).toEqual([
    expect.stringMatching(/\(last try: connection refused\)$/),
    expect.stringMatching(/\(last try: exit code 7\)$/),
  ]);
});
