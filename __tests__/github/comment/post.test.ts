import { postComment } from '../../../src/github/comment/post';
import { BOT, GitHubServer, PERSON } from '../../support/github-server';
import { listen, reply } from '../../support/loopback';

// Pauses before a retry or a second look take no time. A rate limit of a minute lasts until it is cancelled.
jest.mock('node:timers/promises', () => ({
  setTimeout: (ms, ...rest) =>
    jest.requireActual('node:timers/promises').setTimeout(ms < 60_000 ? 0 : ms, ...rest),
}));

let github;
let warnings;
beforeEach(async () => {
  github = await GitHubServer.start();
  warnings = [];
});

function post(body, run = {}, options = {}) {
  return postComment({
    body,
    token: 'job-token',
    title: 'build',
    matrix: 'null',
    env: github.env(run),
    signal: new AbortController().signal,
    warn: (message) => warnings.push(message),
    ...options,
  });
}

/** What a reader of the thread sees. */
function expectThread(...texts) {
  expect(warnings).toEqual([]);
  expect(github.comments.map(({ body }) => body.replace(/^<!--.*-->\n\n/, ''))).toEqual(texts);
}

test('each workflow, job, leg and title has one comment, updated in place beyond the first page', async () => {
  const owners = [
    [{}, {}],
    [{ GITHUB_WORKFLOW_REF: 'octo/repo/.github/workflows/other.yml@refs/heads/topic' }, {}],
    [{ GITHUB_JOB: 'test' }, {}],
    [{}, { matrix: '{"os":"macos"}' }],
    [{}, { title: '--> @everyone' }],
  ];
  for (let count = 0; count < 101; count++) github.add('chat');
  for (const run of [1, 2])
    for (const [index, [env, options]] of owners.entries())
      await post(`${index}/${run}`, { run, ...env }, options);
  expectThread(...Array(101).fill('chat'), '0/2', '1/2', '2/2', '3/2', '4/2');
  expect(github.lastId).toBe(106);
});

describe('order', () => {
  test('an older run, even re-run, never overwrites a newer one', async () => {
    await post('first try', { run: 10 });
    await post('second try', { run: 10, attempt: 2 });
    await post('first try, late', { run: 10 });
    await post('old commit', { run: 9, attempt: 3 });
    expectThread('second try');
  });

  test.each([
    ['while it pages', /GET \/user/, undefined],
    ['while it waits out a rate limit', /PATCH/, [429, {}, { 'retry-after': '0' }]],
  ])('nor one that wrote %s', async (_, pattern, answer) => {
    await post('first', { run: 1 });
    github.before(pattern, () => post('third', { run: 3 }).then(() => answer));
    await post('second', { run: 2 });
    expectThread('third');
  });

  test('a newer run repairs the comment if an older one wrote just after it', async () => {
    await post('first', { run: 1 });
    let newer;
    // The older run has read the comment. Its write is held until the newer run has written and looks again.
    const older = post('second', { run: 2 });
    github.before(
      /PATCH/,
      () =>
        new Promise((release) => {
          github.before(/PATCH/, () => void github.before(/GET/, () => (release(), older)));
          newer = post('third', { run: 3 });
        }),
    );
    await older;
    await newer;
    expect(github.requests.filter((line) => line.startsWith('PATCH'))).toHaveLength(3);
    expectThread('third');
  });

  test.each([[[1, 2, 3]], [[3, 2, 1]]])('runs %j that all create one leave only the newest', async (runs) => {
    const held = [];
    const holdForAll = () =>
      new Promise((resolve) => held.push(resolve) === runs.length && held.forEach((release) => release()));
    github.before(/POST/, holdForAll, runs.length);
    await Promise.all(runs.map((run) => post(`run ${run}`, { run })));
    expect(github.lastId).toBe(3);
    expectThread('run 3');
  });

  test('a comment that is deleted meanwhile is made anew', async () => {
    await post('first', { run: 1 });
    github.before(/PATCH/, () => void github.comments.pop());
    await post('second', { run: 2 });
    expectThread('second');
  });
});

test.each([
  ['job-token', PERSON],
  ['personal-token', BOT],
  ['personal-token', { login: 'hubot', type: 'User' }],
  ['job-token', null],
])('with the %s, a copy by %j is not ours', async (token, author) => {
  await post('copy', { run: 999 }, { token });
  github.comments[0].user = author;
  await post('first', { run: 1 }, { token });
  await post('second', { run: 2 }, { token });
  expectThread('copy', 'second');
});

test('a comment that only quotes ours is left alone', async () => {
  await post('first', { run: 1 });
  const quote = github.add(`> ${github.comments[0].body}`, BOT).body;
  await post('second', { run: 2 });
  expectThread('second', quote);
});

describe('the pull request', () => {
  const pull = (number, more) => ({
    number,
    state: 'open',
    head: { sha: 'abc123' },
    base: { repo: { id: 1, full_name: 'octo/repo' } },
    ...more,
  });
  const upstream = pull(1, { base: { repo: { id: 2, full_name: 'upstream/repo' } } });

  test.each([
    ['a pull request or review', { event: { pull_request: { number: 3 } } }, [3]],
    ['a comment on one', { event: { issue: { number: 4, pull_request: {} } } }, [4]],
    ['a comment on an issue', { event: { issue: { number: 4 } } }, []],
    ['a workflow run', { event: { workflow_run: { pull_requests: [upstream, pull(5)] } } }, [5]],
    ["a fork's workflow run", { event: { workflow_run: { pull_requests: [] } } }, []],
    ['a merge queue', { event: { merge_group: { head_ref: 'refs/heads/queue/pr-1-x/pr-6-0a1b' } } }, [6]],
    ['a push', { event: {} }, [9]],
    ['a push to the default branch', { event: {}, GITHUB_REF: 'refs/heads/main' }, []],
    ['a push that none ends in', { event: {}, GITHUB_SHA: 'def456' }, []],
  ])('of %s', async (_, run, issues) => {
    github.pulls = [upstream, pull(2, { state: 'closed' }), pull(8, { head: { sha: 'later' } }), pull(9)];
    await post('text', run);
    expect(github.comments.map(({ issue }) => issue)).toEqual(issues);
    expect(warnings).toEqual([]);
  });
});

test('too long a body is cut at a line end', async () => {
  await post('🙂🙂🙂\n'.repeat(20_000));
  expect(github.comments[0].body).toMatch(/\n🙂🙂🙂\n\n… \(cut short.*\)$/u);
  expect(github.comments[0].body.length).toBeGreaterThan(65_000);
});

describe('trouble', () => {
  const inAnHour = String(Math.floor(Date.now() / 1000) + 3600);

  test('a 500 after the comment was made does not make a second', async () => {
    github.before(/POST/, ({ body }) => github.add(body, BOT) && [500]);
    await post('text');
    expect(github.lastId).toBe(1);
    expectThread('text');
  });

  test.each([
    [429, { 'retry-after': '1' }],
    [403, { 'retry-after': '0' }],
    [403, { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '1' }],
  ])('a short limit, %i with %j, is waited out', async (status, headers) => {
    github.before(/POST/, () => [status, {}, headers]);
    await post('text');
    expectThread('text');
  });

  test.each([
    [429, { 'retry-after': '600' }, 1, /rate limit lasts another 600 s/],
    [
      403,
      { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': inAnHour },
      1,
      /rate limit lasts another 3\d{3} s/,
    ],
    [429, { 'retry-after': '0' }, 3, /answered 429/],
    [500, {}, 3, /answered 500/],
    [401, {}, 1, /answered 401 \(Sorry\)\.$/],
  ])('a lasting %i with %j is one warning after %i tries', async (status, headers, tries, warning) => {
    github.before(/./, () => [status, { message: 'Sorry' }, headers], Infinity);
    await post('text');
    expect(github.requests).toHaveLength(tries);
    expect(warnings).toEqual([expect.stringMatching(warning)]);
  });

  test.each([
    ['a request', () => new Promise(() => {})],
    ['a rate limit', () => [429, {}]],
  ])('cancelling ends the wait for %s', async (_, answer) => {
    const cancel = new AbortController();
    github.before(/GET/, () => setTimeout(() => cancel.abort(), 50) && answer());
    await post('text', {}, { signal: cancel.signal });
    expectThread();
  });

  test.each(['', 'two\nlines'])('the token %j is refused, and not shown', async (token) => {
    await post('text', {}, { token });
    expect(warnings).toEqual([
      'The pull request comment was not posted: the `token` input is empty, or is not a token.',
    ]);
  });

  test('neither a link nor a redirect takes the token elsewhere', async () => {
    const visited = jest.fn((_, response) => reply(response, 200, []));
    github.linkBase = (await listen(visited)).url;
    for (let count = 0; count < 101; count++) github.add('chat');
    await post('text');
    expect(github.comments).toHaveLength(102);
    github.before(/GET/, () => [307, {}, { location: github.linkBase }]);
    await post('text');
    expect(visited).not.toHaveBeenCalled();
    expect(warnings).toEqual([expect.stringContaining('answered 307')]);
  });
});
