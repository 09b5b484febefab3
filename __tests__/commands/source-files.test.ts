import { execFileSync } from 'node:child_process';
import { sourceFiles } from '../../src/commands/source-files';
import { relativeTo } from '../../src/system/paths';
import { Project } from '../support/project';

const NAMES = ['.venv/a.py', 'a/b.py', 'a/node_modules/c.py', 'forced.log', 'other.log'];

function project() {
  return new Project({
    '.gitignore': '.venv\n*.log\n',
    ...Object.fromEntries(NAMES.map((name) => [name, ''])),
  });
}

async function list({ dir }, path = '') {
  const files = await sourceFiles(dir);
  return files
    .list(files.root + path)
    .map((file) => relativeTo(files.root, file))
    .sort();
}

test('leaves out ignored files, node_modules and .git, but no tracked file', async () => {
  const repository = project();
  execFileSync('git', ['init', '-q'], { cwd: repository.dir });
  execFileSync('git', ['add', '-f', 'forced.log'], { cwd: repository.dir });
  expect(await list(repository)).toEqual(['.gitignore', 'a/b.py', 'forced.log']);
});

test('follows .gitignore outside a repository too', async () => {
  expect(await list(project())).toEqual(['.gitignore', 'a/b.py']);
});

test('gives an ignored file only when it is named in full', async () => {
  const folder = project();
  expect([
    await list(folder, '/.venv/a.py'),
    await list(folder, '/.venv'),
    await list(folder, '/missing'),
  ]).toEqual([['.venv/a.py'], [], []]);
});
