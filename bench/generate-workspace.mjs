// A workspace of small packages in layers, with the same work described to dagrun and Turborepo.
import { run, temporaryFolder } from './support.mjs';

const LAYERS = 6;

// Like nearly every real script, each starts Node. A build reads its dependencies' builds, so a wrong order fails.
const SCRIPTS = { build: 'node build.js', test: 'node test.js' };
const BUILD = `const fs = require('node:fs');
const { name, dependencies } = require('./package.json');
const linked = Object.keys(dependencies).map((each) => fs.readFileSync('../' + each + '/dist/name'));
fs.mkdirSync('dist', { recursive: true });
fs.writeFileSync('dist/name', '// ' + name + '\\n');
fs.writeFileSync('dist/index.js', linked.join('') + fs.readFileSync('src/index.js'));
`;
const TEST = `require('node:assert').equal(require('./dist').name, require('./package.json').name);\n`;

function manifestOf(name, dependencies, manager) {
  const range = manager === 'pnpm' ? 'workspace:*' : '*';
  return {
    name,
    version: '1.0.0',
    scripts: SCRIPTS,
    dependencies: Object.fromEntries(dependencies.map((dependency) => [dependency, range])),
  };
}

/**
 * The files, by path. Package `pN` lies in `packages/pN`, and depends on up to three of the layer before.
 *
 * @param options.manager `npm` or `pnpm`, as `name@version`, which Turborepo wants in the manifest
 * @param options.cache whether the tasks are cached, in dagrun.yml and turbo.json alike
 */
export function workspaceFiles({ size, manager = 'npm@11.0.0', cache = false }) {
  const program = manager.split('@')[0];
  const files = {
    '.gitignore': 'node_modules\ndist\n.turbo\n.nx\n',
    'package.json': {
      name: 'root',
      private: true,
      packageManager: manager,
      ...(program === 'npm' && { workspaces: ['packages/*'] }),
    },
    ...(program === 'pnpm' && { 'pnpm-workspace.yaml': 'packages: [packages/*]\npmOnFail: ignore\n' }),
    'turbo.json': {
      tasks: {
        build: { dependsOn: ['^build'], outputs: ['dist/**'], cache },
        test: { dependsOn: ['build'], cache },
      },
    },
    'dagrun.yml': [
      `build: { packages: '*', needs: ^build, outputs: dist/**, cache: ${cache} }`,
      `test: { packages: '*', needs: build, cache: ${cache} }\n`,
    ].join('\n'),
  };
  const width = Math.ceil(size / LAYERS);
  for (let index = 0; index < size; index++) {
    const name = `p${index}`;
    const layerBefore = index - (index % width) - width;
    const picks =
      layerBefore < 0 ? [] : [0, 1, 7].map((step) => `p${layerBefore + ((index + step) % width)}`);
    files[`packages/${name}/package.json`] = manifestOf(name, picks, program);
    files[`packages/${name}/src/index.js`] = `exports.name = '${name}';\n`;
    files[`packages/${name}/build.js`] = BUILD;
    files[`packages/${name}/test.js`] = TEST;
  }
  return files;
}

/**
 * Writes a workspace to a temporary folder, installs it and commits it. Gives the folder.
 *
 * @param options.program the package manager, `npm` or the path of `pnpm`
 * @param options.files more files, or replacements
 */
export async function generateWorkspace({ size, program = 'npm', cache, files }) {
  const version = (await run({ argv: [program, '--version'], cwd: temporaryFolder() })).output().trim();
  const manager = `${program === 'npm' ? 'npm' : 'pnpm'}@${version}`;
  const cwd = temporaryFolder({ ...workspaceFiles({ size, manager, cache }), ...files });
  await run({ argv: [program, 'install', '--offline'], cwd });
  return commitAll(cwd);
}

/** Commits a folder's files, making it a repository first if it is none. Gives the folder. */
export async function commitAll(cwd, message = 'Start') {
  // A collection in the background would compete with what is timed.
  const settings = ['user.name=bench', 'user.email=bench@example.com', 'gc.auto=0', 'maintenance.auto=false'];
  const git = ['git', ...settings.flatMap((setting) => ['-c', setting])];
  for (const args of [['init'], ['add', '.'], ['commit', '--quiet', `--message=${message}`]])
    await run({ argv: [...git, ...args], cwd });
  return cwd;
}
