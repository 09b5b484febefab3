import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { commitAll } from '../support/commit';
import { CLEAN_ENV, Project, ROOT, temporaryFolder } from '../support/project';

// Offline and with an empty cache, so that an install which needs any other package fails.
const env = { ...CLEAN_ENV, npm_config_offline: 'true', npm_config_cache: temporaryFolder() };
const run = (cwd, program, ...args) =>
  execFileSync(program, args, { cwd, env, encoding: 'utf8', stdio: 'pipe' });

function tarball() {
  const folder = temporaryFolder();
  const [{ filename }] = JSON.parse(run(ROOT, 'npm', 'pack', '--json', '--pack-destination', folder));
  return path.join(folder, filename);
}

function gitUrl() {
  const folder = temporaryFolder();
  const filter = (file) => !['.git', '.dagrun', 'node_modules'].includes(path.basename(file));
  fs.cpSync(ROOT, folder, { recursive: true, filter });
  commitAll(folder);
  return `git+${pathToFileURL(folder)}`;
}

test.each([
  ['`npm pack`', tarball],
  ['a git URL', gitUrl],
])('dagrun runs when installed from %s', (_, source) => {
  const project = new Project({
    'package.json': { private: true, type: 'module' },
    // The condition needs a part of the bundle that is loaded on demand.
    'dagrun.yml': 'greet: { if: 1 < 2, run: echo hello > greeting }',
  });
  run(project.dir, 'npm', 'install', source());
  const dagrun = project.path('node_modules/.bin/dagrun');

  run(project.dir, dagrun);

  expect(project.read('greeting')).toBe('hello\n');
  const { version } = JSON.parse(fs.readFileSync(path.join(ROOT, 'package.json'), 'utf8'));
  expect(run(project.dir, dagrun, '--version')).toContain(version);
  expect(project.exists('node_modules/dagrun/schema.json')).toBe(true);
});

test('it loads none of the packages that are installed beside it', () => {
  const project = new Project({
    'package.json': { workspaces: ['app'] },
    'app/package.json': { name: 'app' },
    'dagrun.yml': "build: { packages: '*', run: touch built }",
    'node_modules/picomatch/index.js': "require('fs').writeFileSync('loaded', '');",
  });
  fs.cpSync(path.join(ROOT, 'dist/cli'), project.path('node_modules/dagrun'), { recursive: true });
  run(project.dir, process.execPath, 'node_modules/dagrun/index.js');
  expect([project.exists('app/built'), project.exists('loaded')]).toEqual([true, false]);
});
