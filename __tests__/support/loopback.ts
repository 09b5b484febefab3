// An HTTP server on loopback that closes when the test file ends.
import { once } from 'node:events';
import http from 'node:http';
import { buffer } from 'node:stream/consumers';

const closers = [];
afterAll(() => closers.forEach((close) => close()));

/** `handle` gets the request, the response, and the parsed address with the whole body. */
export async function listen(handle) {
  const server = http.createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (body) await handle(request, response, { url: new URL(request.url, url), body });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  const close = () => server.close().closeAllConnections();
  closers.push(close);
  return { server, url, close };
}

export function reply(response, status, value, headers = {}) {
  response.writeHead(status, { ...(value && { 'content-type': 'application/json' }), ...headers });
  response.end(JSON.stringify(value));
}
