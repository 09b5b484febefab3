import net from 'node:net';
import { GitHubServer } from '../../support/github-server';
import { listen } from '../../support/loopback';
import { Project, temporaryFolder } from '../../support/project';

async function run(env, inputs = {}) {
  const result = await new Project().action(
    { tasks: 'first: echo log-text', comment: 'true', token: 'job-token', ...inputs },
    { env },
  );
  return { ...result, warnings: result.stdout.match(/^::warning.*/gm) ?? [] };
}

test.concurrent('each leg has its own comment, with a link to its run and none of the log', async () => {
  const github = await GitHubServer.start();
  await run(github.env({ run: 1 }), { 'matrix-context': '{"os":"macos"}' });
  const failed = await run(github.env({ run: 2 }), {
    'matrix-context': '{"os":"linux"}',
    tasks: 'second: echo log-text; exit 3',
  });
  expect(failed).toMatchObject({ code: 1, warnings: [] });
  expect(github.comments).toMatchObject([
    { body: expect.stringContaining('first') },
    { body: expect.stringContaining('second') },
  ]);
  expect(github.comments[1].body).toContain('https://github.com/octo/repo/actions/runs/2');
  expect(JSON.stringify(github.comments)).not.toContain('log-text');
});

test.concurrent('nothing is sent unless asked for', async () => {
  const github = await GitHubServer.start();
  expect(await run(github.env(), { comment: '' })).toMatchObject({ code: 0, warnings: [] });
  expect(github.requests).toEqual([]);
});

test.concurrent("a fork's 403 names the permission, and the run passes", async () => {
  const github = await GitHubServer.start();
  expect(await run(github.env(), { token: 'fork-token' })).toMatchObject({
    code: 0,
    warnings: [expect.stringContaining('`pull-requests: write`')],
  });
});

test.concurrent("it goes through the runner's proxy", async () => {
  const github = await GitHubServer.start();
  const proxy = await listen(() => {});
  let tunnels = 0;
  proxy.server.on('connect', (_, socket) => {
    tunnels++;
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    const onward = net.connect(new URL(github.url).port, '127.0.0.1');
    socket
      .on('error', () => onward.destroy())
      .pipe(onward)
      .pipe(socket);
  });
  // 127.0.0.1 bypasses a proxy, and this other spelling of it does not.
  const GITHUB_API_URL = github.url.replace('127.0.0.1', '[::ffff:127.0.0.1]');
  const env = github.env({ GITHUB_API_URL, http_proxy: proxy.url, no_proxy: '', NO_PROXY: '' });
  expect(await run(env)).toMatchObject({ code: 0, warnings: [] });
  expect(github.comments).toHaveLength(1);
  expect(tunnels).toBeGreaterThan(0);
});

test.concurrent('the time of a run that passed becomes the usual one', async () => {
  const github = await GitHubServer.start();
  const DAGRUN_DIR = temporaryFolder();
  for (const number of [1, 2]) await run(github.env({ event: { pull_request: { number } }, DAGRUN_DIR }));
  expect(github.comments.map(({ body }) => /⚙️ (.*)/.exec(body)[1].replace(/[\d.]+m?s/g, 'T'))).toEqual([
    '1 task ran and 0 came from the cache, in T.',
    '1 task ran and 0 came from the cache, in T; the base branch usually takes T.',
  ]);
});
