// The bundle script, on a tiny source tree of its own.
import fs from 'node:fs';
import path from 'node:path';
import { Project, ROOT, start } from '../support/project';

const bundle = (project, ...args) =>
  start([process.execPath, project.path('scripts/bundle.mjs'), ...args]).done;

function sourceTree() {
  const project = new Project({
    'package.json': { name: 'tiny' },
    'tsconfig.json': {
      compilerOptions: { module: 'ESNext', moduleResolution: 'Bundler', target: 'ES2025', rootDir: '.' },
    },
    'src/action/main.ts':
      "import ini from 'ini';\nvoid import('tinyqueue').then((queue) => console.log(ini, queue));",
    'src/cache/thread/main.ts': "console.log('the cache');",
    'src/github/cache/main.ts': "console.log('the transfers');",
    'src/cli/main.ts':
      "#!/usr/bin/env node\nvoid import('./lazy').then((lazy) => console.log(lazy.manifest));",
    'src/cli/lazy.ts':
      "import path from 'node:path';\nexport const manifest: string = path.resolve('package.json');",
  });
  fs.cpSync(path.join(ROOT, 'scripts'), project.path('scripts'), { recursive: true });
  fs.symlinkSync(path.join(ROOT, 'node_modules'), project.path('node_modules'));
  return project;
}

const built = sourceTree();
beforeAll(async () => expect(await bundle(built)).toMatchObject({ code: 0 }));

function copyOfBuilt() {
  const project = sourceTree();
  fs.cpSync(built.path('dist'), project.path('dist'), { recursive: true });
  return project;
}

test("the command line is executable, loads its chunks, and resolves paths in the user's folder", async () => {
  const user = new Project();
  const { stdout } = await start([built.path('dist/cli/index.js')], { cwd: user.dir }).done;
  expect(stdout).toBe(`${user.path('package.json')}\n`);
});

test('the licences are those of the libraries in every chunk', () => {
  expect(built.read('dist/action/licenses.txt')).toMatch(
    /^ini\nISC\n[^]*Copyright[^]*\ntinyqueue\nISC\n[^]*Copyright/,
  );
});

test('the build fails once a library no longer has the file that is picked for it', async () => {
  const project = sourceTree();
  project.write({ 'scripts/bundle-paths.json': { compilerOptions: { paths: { yaml: ['../gone.js'] } } } });
  expect(await bundle(project)).toMatchObject({ code: 1, stderr: expect.stringContaining('which is gone') });
});

test('--check passes on a bundle that was built in another folder', async () => {
  expect(await bundle(copyOfBuilt(), '--check')).toMatchObject({ code: 0, stderr: '' });
});

test('--check names each difference and changes nothing', async () => {
  const project = copyOfBuilt();
  const chunk = fs.readdirSync(project.path('dist/cli')).find((file) => file.endsWith('.index.js'));
  project.write({ 'dist/action/index.js': 'old', 'dist/cli/left-over.js': '' });
  fs.rmSync(project.path(`dist/cli/${chunk}`));
  fs.chmodSync(project.path('dist/cli/index.js'), 0o644);

  const { code, stderr } = await bundle(project, '--check');

  expect(code).toBe(1);
  expect(stderr.match(/^dist.*/gm).sort()).toEqual([
    'dist/action/index.js is stale.',
    `dist/cli/${chunk} is missing.`,
    'dist/cli/index.js is not executable.',
    'dist/cli/left-over.js is extra.',
  ]);
  expect(project.read('dist/action/index.js')).toBe('old');
  expect(project.exists('dist/cli/left-over.js')).toBe(true);
});
