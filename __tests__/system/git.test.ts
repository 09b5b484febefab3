import fs from 'node:fs';
import { git } from '../../src/system/git';
import { Project, temporaryFolder } from '../support/project';
import { Repository } from '../workspace/fixtures';

const original = process.env;
const withEnv = (variables) => (process.env = { ...original, ...variables });
afterEach(() => (process.env = original));

test("in a worktree's hook, a subfolder lists its own files", async () => {
  const main = new Repository({ 'top.txt': '', 'web/a.txt': '' });
  const worktree = temporaryFolder();
  main.git('worktree', 'add', '--detach', worktree);
  withEnv({
    GIT_DIR: main.git('-C', worktree, 'rev-parse', '--absolute-git-dir'),
    GIT_INDEX_FILE: '.git/index',
    GIT_WORK_TREE: '.',
    GIT_PREFIX: 'elsewhere/',
    GIT_LITERAL_PATHSPECS: '1',
  });
  expect(await git(`${worktree}/web`, ['ls-files', '--full-name', '*.txt'])).toEqual({
    ok: true,
    stdout: 'web/a.txt\n',
    stderr: '',
  });
});

test("another user's repository is trusted only in a job's workspace", async () => {
  const repository = new Repository({ 'web/a.txt': '' });
  const list = (GITHUB_WORKSPACE, GITHUB_ACTIONS = 'true') => {
    withEnv({
      GIT_TEST_ASSUME_DIFFERENT_OWNER: '1',
      GIT_CONFIG_NOSYSTEM: '1',
      HOME: temporaryFolder(),
      GITHUB_ACTIONS,
      GITHUB_WORKSPACE,
    });
    return git(repository.path('web'), ['ls-files']);
  };
  const refused = { ok: false, stderr: expect.stringContaining('safe.directory') };
  expect(await list(repository.dir)).toMatchObject({ ok: true, stdout: 'a.txt\n' });
  expect(await list(repository.path('..'))).toMatchObject({ ok: true });
  expect(await list(repository.path('web'))).toMatchObject(refused);
  expect(await list(temporaryFolder())).toMatchObject(refused);
  expect(await list(repository.dir, '')).toMatchObject(refused);
});

test('without git, the result says so', async () => {
  withEnv({ PATH: temporaryFolder() });
  expect(await git('.', ['status'])).toMatchObject({ ok: false, stderr: 'git is not on PATH' });
});

describe.each([
  ['a plain call', [], undefined],
  ['a -z call', ['-z'], undefined],
  ['a call that can be stopped', [], new AbortController().signal],
])('%s', (_, flags, signal) => {
  test('finds git in any folder, and returns its output', async () => {
    const tools = new Project({ 'my tools/git': '#!/bin/sh\necho "$4"; echo no >&2; exit 1' });
    fs.chmodSync(tools.path('my tools/git'), 0o755);
    withEnv({ PATH: tools.path('my tools'), GITHUB_ACTIONS: '' });
    const text = 'a "b" $c 日本';
    expect(await git('.', ['log', text, ...flags], signal)).toEqual({
      ok: false,
      stdout: `${text}\n`,
      stderr: 'no\n',
    });
  });

  test('fails in a folder that is missing', async () => {
    expect((await git(`${temporaryFolder()}/missing`, ['ls-files', ...flags], signal)).ok).toBe(false);
  });
});
